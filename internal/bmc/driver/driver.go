// Package driver has what package bmc and the protocols below it share.
package driver

import (
	"context"
	"errors"
	"time"
)

// Power is whether a machine is switched on.
type Power string

// The power states.
const (
	On      Power = "on"
	Off     Power = "off"
	Unknown Power = "unknown"
)

// Switch is a change of power.
type Switch string

// The changes of power.
const (
	PowerOn  Switch = "power on"
	PowerOff Switch = "power off"
	SoftOff  Switch = "shut down"
)

// Device is what a machine boots from.
type Device string

// The boot devices.
const (
	Default Device = ""
	Network Device = "network"
	Disk    Device = "disk"
	Media   Device = "media"
)

// Drive is the state of a virtual CD drive.
type Drive struct {
	Inserted bool
	URL      string
}

// The failures that every protocol tells apart.
var (
	ErrNoAnswer = errors.New("no answer")
	ErrLogin    = errors.New("login refused")
	ErrBusy     = errors.New("the BMC is busy")
	ErrNoEffect = errors.New("the BMC accepted the command")
	ErrNoMedia  = errors.New("the BMC has no virtual CD drive")
)

// Await calls done until it reports true. It bears with a BMC that is busy or silent, as many are
// just after a change. When ctx ends it gives that failure if it lasted, and otherwise late.
func Await(ctx context.Context, late error, done func() (bool, error)) error {
	var failure error
	for pause, first := 50*time.Millisecond, true; ; pause, first = min(2*pause, 2*time.Second), false {
		switch ok, err := done(); {
		case err == nil && ok:
			return nil
		case err == nil:
			failure = late
		case !errors.Is(err, ErrNoAnswer) && !errors.Is(err, ErrBusy):
			return err
		case first || !expired(ctx): // A look that ctx cut short says nothing new.
			failure = err
		}
		select {
		case <-ctx.Done():
			return failure
		case <-time.After(pause):
		}
	}
}

// expired does not wait for ctx's timer, which may fire after a socket's with the same deadline.
func expired(ctx context.Context) bool {
	deadline, ok := ctx.Deadline()
	return ctx.Err() != nil || ok && !time.Now().Before(deadline)
}
