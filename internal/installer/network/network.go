//go:build linux

// Package network brings up the installer's one interface: a port, or a bond, with or without a VLAN.
package network

import (
	"context"
	"fmt"
	"net/netip"
	"time"

	"github.com/vishvananda/netlink"

	"slipway.dev/slipway/internal/installer/wire"
)

// Host is the machine to configure.
type Host struct {
	// Sys is where sysfs is mounted, and ResolvConf the file to write.
	Sys, ResolvConf string
	// Log may be called from several goroutines.
	Log func(string)
}

// Up returns once the interface has a carrier and an address. It waits for as long as that takes,
// and says what for. A lease is renewed until ctx ends. After an error it can be called again.
func (h Host) Up(ctx context.Context, p wire.Params) error {
	bond, err := bondOf(p)
	if err != nil {
		return err
	}
	if err := removeUpperLinks(); err != nil {
		return err
	}
	if err := raise(&netlink.Device{LinkAttrs: netlink.LinkAttrs{Name: "lo"}}, 0); err != nil {
		return err
	}
	ports, err := h.awaitPorts(ctx, p)
	if err != nil {
		return err
	}
	link, err := stack(ports, bond, p)
	if err != nil {
		return err
	}
	if err := h.awaitCarrier(ctx, link, ports); err != nil {
		return err
	}
	if !p.Address.IsValid() {
		return h.lease(ctx, link, p)
	}
	s := settings{address: p.Address, nameservers: p.Nameservers}
	if p.Gateway.IsValid() {
		s.routes = []route{{netip.PrefixFrom(p.Gateway, 0).Masked(), p.Gateway}}
	}
	return h.apply(link, s)
}

// await calls check until it gives no reason to wait. What is over in a moment goes unsaid.
func (h Host) await(ctx context.Context, check func() (reason string, err error)) error {
	start, said := time.Now(), ""
	for {
		reason, err := check()
		if reason == "" || err != nil {
			return err
		}
		pause := 50 * time.Millisecond
		if time.Since(start) > 3*time.Second {
			pause = 250 * time.Millisecond
			if reason != said {
				h.logf("waiting for %s", reason)
				said = reason
			}
		}
		if err := sleep(ctx, pause); err != nil {
			return err
		}
	}
}

func (h Host) logf(format string, args ...any) { h.Log(fmt.Sprintf(format, args...)) }

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err()
}
