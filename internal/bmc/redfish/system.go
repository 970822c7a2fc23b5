package redfish

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"slipway.dev/slipway/internal/bmc/driver"
)

type system struct {
	Manufacturer, PowerState string
	Boot                     struct {
		override
		Targets []string `json:"BootSourceOverrideTarget@Redfish.AllowableValues"`
	}
	Settings     struct{ SettingsObject link } `json:"@Redfish.Settings"`
	VirtualMedia link
	Links        struct{ ManagedBy []link }
	Actions      struct {
		Reset struct {
			action
			Types []string `json:"ResetType@Redfish.AllowableValues"`
		} `json:"#ComputerSystem.Reset"`
	}
}

type override struct {
	Enabled string `json:"BootSourceOverrideEnabled"`
	Target  string `json:"BootSourceOverrideTarget"`
	Mode    string `json:"BootSourceOverrideMode,omitempty"`
}

// What to ask for, best first.
var (
	resetTypes = map[driver.Switch][]string{
		driver.PowerOn:  {"On", "ForceOn"},
		driver.PowerOff: {"ForceOff"},
		driver.SoftOff:  {"GracefulShutdown", "PushPowerButton"},
	}
	bootTargets = map[driver.Device][]string{
		driver.Network: {"Pxe", "UefiHttp"},
		driver.Disk:    {"Hdd"},
		driver.Media:   {"Cd"},
	}
)

// choose gives the first wish that is allowed, or else the first: the BMC's refusal says more than
// a guess would, and its list is often absent or short.
func choose(wishes, allowed []string) string {
	return wishes[max(0, slices.IndexFunc(wishes, func(w string) bool { return slices.Contains(allowed, w) }))]
}

func (c *Client) readSystem(ctx context.Context) (s system, err error) {
	_, err = c.get(ctx, c.system, &s)
	return s, err
}

// Power reads the power state.
func (c *Client) Power(ctx context.Context) (driver.Power, error) {
	s, err := c.readSystem(ctx)
	if err != nil {
		return driver.Unknown, err
	}
	switch s.PowerState {
	case "Off":
		return driver.Off, nil
	case "On", "PoweringOn", "PoweringOff", "Paused":
		return driver.On, nil
	}
	return driver.Unknown, nil
}

// Switch asks for a change of power.
func (c *Client) Switch(ctx context.Context, how driver.Switch) error {
	s, err := c.readSystem(ctx)
	if err != nil {
		return err
	}
	reset := s.Actions.Reset
	kind := choose(resetTypes[how], reset.Types)
	if kind == "PushPowerButton" && s.PowerState == "Off" {
		return nil // The button would switch it on.
	}
	_, err = c.post(ctx, cmp.Or(reset.Target, c.below("Actions/ComputerSystem.Reset")), struct{ ResetType string }{kind})
	return err
}

// BootOnce sets the device for the next boot, and leaves the choice of UEFI or BIOS as it is.
func (c *Client) BootOnce(ctx context.Context, device driver.Device) error {
	if device == driver.Media && c.quirks.cdByProfile {
		return c.bootVirtualCD(ctx)
	}
	s, err := c.readSystem(ctx)
	if err != nil {
		return err
	}
	return c.quirks.adapt(func() error {
		path := c.system
		if c.quirks.bootOnSettings {
			path = cmp.Or(s.Settings.SettingsObject.Path, c.below("SD"))
		}
		return c.setOverride(ctx, path, choose(bootTargets[device], s.Boot.Targets), s.Boot.Mode)
	})
}

// setOverride sends the mode only to a BMC that has changed it unasked.
func (c *Client) setOverride(ctx context.Context, path, target, mode string) error {
	change := struct{ Boot override }{override{Enabled: "Once", Target: target}}
	if err := c.patch(ctx, path, change); err != nil {
		return err
	}
	var now system
	late := fmt.Errorf("%w, but its boot override is not %s; restart the BMC, or use ipmi://", driver.ErrNoEffect, target)
	err := driver.Await(ctx, late, func() (bool, error) {
		now = system{}
		_, err := c.get(ctx, path, &now)
		return now.Boot.Target == target && now.Boot.Enabled != "Disabled", err
	})
	if err != nil || mode == "" || now.Boot.Mode == "" || now.Boot.Mode == mode {
		return err
	}
	change.Boot.Mode = mode
	return c.patch(ctx, path, change)
}

func (c *Client) below(name string) string { return strings.TrimSuffix(c.system, "/") + "/" + name }
