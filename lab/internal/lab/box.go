package lab

import (
	"context"

	"golang.org/x/sys/unix"

	"slipway.dev/slipway/lab/internal/network"
)

const boxInterface = "eth0"

// startBox starts a station that is not a host, in a network namespace of its own and any others that are named.
// It returns once ready passes.
func (l *Lab) startBox(ctx context.Context, name string, s network.Station, namespaces uintptr, r role, ready func() error) error {
	c, err := l.spawn(name, l.path(hostsDir, name+".log"), unix.CLONE_NEWNET|namespaces)
	if err != nil {
		return err
	}
	if err := l.onNetwork(func() error { return network.Plug(name, l.PIDs[name], boxInterface, s) }); err != nil {
		return err
	}
	if err := c.assign(r); err != nil {
		return err
	}
	return c.await(ctx, ready)
}
