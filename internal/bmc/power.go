package bmc

import (
	"context"
	"errors"
	"fmt"

	"slipway.dev/slipway/internal/bmc/driver"
)

// Power is whether a machine is switched on. One that is on its way up or down is On.
type Power = driver.Power

// The power states.
const (
	On      = driver.On
	Off     = driver.Off
	Unknown = driver.Unknown
)

// Device is what a machine boots from.
type Device = driver.Device

// The boot devices. Default changes nothing.
const (
	Default = driver.Default
	Network = driver.Network
	Disk    = driver.Disk
	Media   = driver.Media
)

// Boot is how a machine is to start, this once.
type Boot struct {
	Device Device
	// MediaURL is the ISO for Media, at an address that the BMC can reach.
	MediaURL string
}

// Power reads the power state. It is Unknown with an error, and always for wol and none.
func (b *BMC) Power(ctx context.Context) (Power, error) {
	if b.control == nil {
		return Unknown, nil
	}
	power := Unknown
	err := b.call(ctx, "read the power state", func(ctx context.Context) (err error) {
		power, err = b.control.Power(ctx)
		return err
	})
	return power, err
}

// Start sets the boot device and switches the machine on. It never cycles one that is on, but gives
// ErrAlreadyOn. With that, ErrNoMedia and ErrManual, nothing has changed. Wake-on-LAN can neither
// choose a device nor see the result.
func (b *BMC) Start(ctx context.Context, boot Boot) error {
	return b.call(ctx, string(driver.PowerOn), func(ctx context.Context) error {
		switch err := checkDevice(boot.Device); {
		case err != nil:
			return err
		case b.control == nil && b.wake == nil:
			return ErrManual
		case b.wake != nil && boot.Device == Media:
			return ErrNoMedia
		case b.wake != nil:
			return b.wake.Wake(ctx)
		}
		if err := b.mustBeOff(ctx); err != nil {
			return err
		}
		if boot.Device == Media {
			if err := b.insert(ctx, boot.MediaURL); err != nil {
				return err
			}
		}
		if err := b.bootOnce(ctx, boot.Device); err != nil {
			return err
		}
		return b.switchTo(ctx, driver.PowerOn, On)
	})
}

// Stop cuts the power, if it is on. For wol and none it gives ErrManual.
func (b *BMC) Stop(ctx context.Context) error { return b.switchOff(ctx, driver.PowerOff) }

// Shutdown presses the power button and waits for the system to switch itself off. If it does not,
// the error is ErrNoEffect and the power stays on. For wol and none it gives ErrManual.
func (b *BMC) Shutdown(ctx context.Context) error { return b.switchOff(ctx, driver.SoftOff) }

// NextBoot sets the device for the next boot only. For wol and none it does nothing.
func (b *BMC) NextBoot(ctx context.Context, device Device) error {
	return b.call(ctx, "", func(ctx context.Context) error {
		if err := checkDevice(device); err != nil || b.control == nil {
			return err
		}
		if device == Media {
			if _, err := b.drive(ctx); err != nil {
				return err
			}
		}
		return b.bootOnce(ctx, device)
	})
}

func checkDevice(device Device) error {
	switch device {
	case Default, Network, Disk, Media:
		return nil
	}
	return fmt.Errorf("unknown boot device %q; use %s, %s or %s", device, Network, Disk, Media)
}

// mustBeOff does not take an unknown state for off: the machine may be running.
func (b *BMC) mustBeOff(ctx context.Context) error {
	return driver.Await(ctx, errors.New("the BMC does not know whether the machine is on"), func() (bool, error) {
		power, err := b.control.Power(ctx)
		if power == On {
			return false, ErrAlreadyOn
		}
		return power == Off, err
	})
}

func (b *BMC) bootOnce(ctx context.Context, device Device) error {
	if device == Default {
		return nil
	}
	if err := b.control.BootOnce(ctx, device); err != nil {
		return fmt.Errorf("set the next boot to %s: %w", device, err)
	}
	return nil
}

func (b *BMC) switchOff(ctx context.Context, how driver.Switch) error {
	return b.call(ctx, string(how), func(ctx context.Context) error {
		if b.control == nil {
			return ErrManual
		}
		if power, err := b.control.Power(ctx); err != nil || power == Off {
			return err
		}
		return b.switchTo(ctx, how, Off)
	})
}

func (b *BMC) switchTo(ctx context.Context, how driver.Switch, want Power) error {
	reached := func() (bool, error) {
		power, err := b.control.Power(ctx)
		return power == want, err
	}
	if err := b.control.Switch(ctx, how); err != nil {
		// The reply may have been lost, or the machine may have got there by itself.
		if ok, _ := reached(); !ok {
			return err
		}
		return nil
	}
	hint := "look at the BMC's event log, or restart the BMC"
	if how == driver.SoftOff {
		hint = "its system may be slow to stop, or may ignore the power button"
	}
	return driver.Await(ctx, fmt.Errorf("%w, but the machine is not %s; %s", ErrNoEffect, want, hint), reached)
}
