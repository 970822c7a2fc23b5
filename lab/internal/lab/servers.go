package lab

import (
	"context"
	"errors"
	"fmt"

	"slipway.dev/slipway/lab/internal/host"
	"slipway.dev/slipway/lab/internal/network"
	"slipway.dev/slipway/lab/internal/server"
)

// boardGroup names the cgroup of a server's board and BMC. QEMU or the container has the server's own name.
func boardGroup(name string) string { return name + "-board" }

// server returns the host as a server, if it is one.
func (l *Lab) server(h host.Host) (server.Server, bool) {
	options, ok := l.Servers[h.Name]
	return server.Server{Host: h, Options: options, Dir: l.path(hostsDir)}, ok
}

// addServer builds a server, appends it to the cluster file, and returns once its BMC answers.
func (l *Lab) addServer(ctx context.Context, s server.Server) error {
	var fingerprint string
	err := s.Build()
	if err == nil && s.BMC == server.Redfish {
		fingerprint, err = s.Certify()
	}
	if err != nil {
		return fmt.Errorf("build %s: %w", s.Name, err)
	}
	if err := appendLines(l.path(clusterFile), serverLine(s, fingerprint, l.Parts.Metal)); err != nil {
		return err
	}
	var c *child
	// A child is in the namespace of the thread that starts it.
	err = l.onNetwork(func() (err error) {
		c, err = l.spawn(boardGroup(s.Name), l.path(hostsDir, s.Name+".board.log"), 0)
		return err
	})
	if err != nil {
		return err
	}
	board := &server.Board{Server: s, Password: l.BMCPassword, Group: l.group(s.Name), Wiring: l.wiring(s.Host), Parts: l.Parts.Metal}
	if err := c.assign(role{Board: board}); err != nil {
		return err
	}
	return c.await(ctx, func() error { _, err := l.ask(s.Name, server.Look); return err })
}

func (l *Lab) ask(name string, r server.Request) (status server.Status, err error) {
	err = l.onNetwork(func() error { status, err = server.Ask(name, r); return err })
	return status, err
}

func (l *Lab) switchServer(name string, on bool) error {
	request := server.PowerOff
	if on {
		request = server.PowerOn
	}
	_, err := l.ask(name, request)
	return err
}

// SetBMC takes a server's BMC off the network, or puts it back. The server itself goes on as it is.
func (l *Lab) SetBMC(name string, on bool) error {
	h, err := l.host(name)
	if err != nil {
		return err
	}
	if s, ok := l.server(h); !ok || s.BMC == server.Manual {
		return errors.New(name + " has no BMC")
	}
	return l.onNetwork(func() error { return network.Answer(h.Station.BMC(), on) })
}
