package lab

import (
	"context"
	"errors"
	"fmt"
	"syscall"

	"slipway.dev/slipway/lab/internal/host"
	"slipway.dev/slipway/lab/internal/network"
)

// Power boots a host and waits for its sshd, or cuts its power. A host that is already so stays as it is.
// Nothing waits for a server, which may have nothing to boot.
func (l *Lab) Power(ctx context.Context, name string, on bool) error {
	h, err := l.host(name)
	switch _, isServer := l.server(h); {
	case err != nil:
		return err
	case isServer:
		return l.switchServer(name, on)
	case !on:
		return l.cutPower(h)
	case l.running(name):
		return nil
	}
	// A host that shut itself down has left its cgroups behind.
	if err := l.cutPower(h); err != nil {
		return err
	}
	return l.boot(ctx, h)
}

// Wipe reinstalls a host: it boots with a blank disk, a new machine ID and new host keys.
// A server is left off, with its disks as they were at first.
func (l *Lab) Wipe(ctx context.Context, name string) error {
	h, err := l.host(name)
	if err != nil {
		return err
	}
	if s, ok := l.server(h); ok {
		if err := l.switchServer(name, false); err != nil {
			return err
		}
		return s.Build()
	}
	if err := l.cutPower(h); err != nil {
		return err
	}
	if err := l.install(h); err != nil {
		return err
	}
	return l.boot(ctx, h)
}

// Freeze stops or resumes every process of a host. Its kernel still answers ARP and ping.
func (l *Lab) Freeze(name string, on bool) error {
	if _, _, err := l.requireOn(name); err != nil {
		return err
	}
	return l.group(name).Freeze(on)
}

// Partition drops a host's frames at the bridge, or passes them again.
func (l *Lab) Partition(name string, on bool) error {
	h, _, err := l.requireOn(name)
	if err != nil {
		return err
	}
	return network.Within(l.wiring(h), func() error { return network.Block(name, on) })
}

// boot starts hosts side by side, and waits until each answers on the SSH port.
func (l *Lab) boot(ctx context.Context, hosts ...host.Host) error {
	var children []*child
	for _, h := range hosts {
		c, err := l.spawn(h.Name, l.path(hostsDir, h.Name+".log"), host.Namespaces)
		if err != nil {
			return err
		}
		if err := l.onNetwork(func() error { return network.Plug(h.Name, l.PIDs[h.Name], h.Interface, h.Station) }); err != nil {
			return err
		}
		if err := c.assign(role{Boot: &host.Boot{Host: h, Disk: l.disk(h), Console: c.log, Cgroups: l.Cgroups}}); err != nil {
			return err
		}
		children = append(children, c)
	}
	for i, h := range hosts {
		if err := children[i].await(ctx, l.dial(h.Station.Port(22))); err != nil {
			return err
		}
	}
	return nil
}

// cutPower takes the link first, so that peers hear no FIN or RST from the dying processes.
func (l *Lab) cutPower(h host.Host) error {
	if err := l.onNetwork(func() error { return network.Unplug(h.Name) }); err != nil {
		return err
	}
	return l.kill(h.Name)
}

func (l *Lab) kill(name string) error {
	// systemd goes first, or it would restart what dies before it.
	if l.running(name) {
		if err := syscall.Kill(l.PIDs[name], syscall.SIGKILL); err != nil && !errors.Is(err, syscall.ESRCH) {
			return fmt.Errorf("stop %s: %w", name, err)
		}
	}
	return l.group(name).Remove()
}
