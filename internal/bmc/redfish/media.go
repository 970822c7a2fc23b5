package redfish

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"slipway.dev/slipway/internal/bmc/driver"
)

type slot struct {
	ID         string `json:"Id"`
	MediaTypes []string
	Image      string
	Inserted   bool
	Actions    struct {
		Insert action `json:"#VirtualMedia.InsertMedia"`
		Eject  action `json:"#VirtualMedia.EjectMedia"`
	}
}

// mediaPatch stands in for the actions where a slot has none. A null Image ejects.
type mediaPatch struct {
	Image    *string
	Inserted bool
}

// Drive reads the virtual CD drive. If there is none, the error is driver.ErrNoMedia.
func (c *Client) Drive(ctx context.Context) (driver.Drive, error) {
	s, err := c.readDrive(ctx)
	return driver.Drive{Inserted: s.Inserted, URL: s.Image}, err
}

// Insert puts the image at a URL into the empty drive.
func (c *Client) Insert(ctx context.Context, image string) error {
	s, err := c.readDrive(ctx)
	if err != nil {
		return err
	}
	if s.Actions.Insert.Target == "" {
		return c.patch(ctx, c.drive, mediaPatch{&image, true})
	}
	return c.quirks.adapt(func() error {
		// Inserted and WriteProtected are true by default, and some firmware refuses to be told so.
		parameters := struct {
			Image                string
			TransferProtocolType string `json:",omitempty"`
		}{Image: image}
		if c.quirks.nameProtocol {
			parameters.TransferProtocolType, _, _ = strings.Cut(strings.ToUpper(image), ":")
		}
		_, err := c.post(ctx, s.Actions.Insert.Target, parameters)
		return err
	})
}

// Eject empties the drive.
func (c *Client) Eject(ctx context.Context) error {
	s, err := c.readDrive(ctx)
	if err != nil {
		return err
	}
	if s.Actions.Eject.Target == "" {
		return c.patch(ctx, c.drive, mediaPatch{})
	}
	_, err = c.post(ctx, s.Actions.Eject.Target, struct{}{})
	return err
}

func (c *Client) readDrive(ctx context.Context) (s slot, err error) {
	if c.drive == "" {
		if c.drive, err = c.findDrive(ctx); err != nil {
			return s, err
		}
	}
	_, err = c.get(ctx, c.drive, &s)
	return s, err
}

// findDrive looks under the system, and then under its manager, where older firmware has it.
func (c *Client) findDrive(ctx context.Context) (string, error) {
	for _, owner := range []string{c.system, c.manager} {
		if owner == "" {
			continue
		}
		var resource struct{ VirtualMedia link }
		if _, err := c.get(ctx, owner, &resource); err != nil {
			return "", err
		}
		slots, err := c.members(ctx, resource.VirtualMedia.Path)
		if err != nil && !hasStatus(err, http.StatusNotFound) {
			return "", err
		}
		if path, err := c.pickSlot(ctx, slots); path != "" || err != nil {
			return path, err
		}
	}
	return "", driver.ErrNoMedia
}

func (c *Client) pickSlot(ctx context.Context, slots []link) (string, error) {
	var first string
	for _, l := range slots {
		var s slot
		if _, err := c.get(ctx, l.Path, &s); err != nil {
			return "", err
		}
		switch {
		case !slices.Contains(s.MediaTypes, "CD") && !slices.Contains(s.MediaTypes, "DVD"):
		case strings.HasPrefix(s.ID, c.quirks.slotPrefix):
			return l.Path, nil
		case first == "":
			first = l.Path
		}
	}
	return first, nil
}
