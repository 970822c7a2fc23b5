package bmc

import (
	"context"
	"errors"
	"fmt"
	"net/url"

	"slipway.dev/slipway/internal/bmc/driver"
)

// HasMedia reports whether the BMC has a virtual CD drive.
func (b *BMC) HasMedia(ctx context.Context) (has bool, err error) {
	err = b.call(ctx, "look for virtual media", func(ctx context.Context) error {
		_, err := b.drive(ctx)
		has = err == nil
		return err
	})
	if errors.Is(err, ErrNoMedia) {
		return false, nil
	}
	return has, err
}

// Eject takes the image at url out of the virtual CD drive. Any other image stays in.
func (b *BMC) Eject(ctx context.Context, url string) error {
	err := b.call(ctx, "", func(ctx context.Context) error {
		drive, err := b.drive(ctx)
		if err != nil || !drive.Inserted || url == "" || drive.URL != url {
			return err
		}
		return b.eject(ctx)
	})
	if errors.Is(err, ErrNoMedia) {
		return nil
	}
	return err
}

func (b *BMC) drive(ctx context.Context) (driver.Drive, error) {
	if b.media == nil {
		return driver.Drive{}, ErrNoMedia
	}
	return b.media.Drive(ctx)
}

// insert replaces even the same URL, whose server may have restarted since the BMC connected to it.
func (b *BMC) insert(ctx context.Context, image string) error {
	drive, err := b.drive(ctx)
	if err != nil {
		return err
	}
	if u, err := url.Parse(image); err != nil || u.Scheme == "" || u.Host == "" {
		return errors.New("booting from media needs the URL of an image")
	}
	if drive.Inserted {
		if err := b.eject(ctx); err != nil {
			return err
		}
	}
	if err = b.media.Insert(ctx, image); err == nil {
		err = b.awaitDrive(ctx, true, "the drive is empty; check that the BMC can reach the image's server")
	}
	if err != nil {
		return fmt.Errorf("insert the image: %w", err)
	}
	return nil
}

func (b *BMC) eject(ctx context.Context) error {
	err := b.media.Eject(ctx)
	if err == nil {
		err = b.awaitDrive(ctx, false, "the image is still in the drive")
	}
	if err != nil {
		return fmt.Errorf("eject the image: %w", err)
	}
	return nil
}

func (b *BMC) awaitDrive(ctx context.Context, inserted bool, otherwise string) error {
	return driver.Await(ctx, fmt.Errorf("%w, but %s", ErrNoEffect, otherwise), func() (bool, error) {
		drive, err := b.drive(ctx)
		return drive.Inserted == inserted, err
	})
}
