package cluster

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"slipway.dev/slipway/internal/installer/wire"
	"slipway.dev/slipway/internal/mac"
	"slipway.dev/slipway/internal/metal"
	"slipway.dev/slipway/internal/metal/control"
	"slipway.dev/slipway/internal/metal/service"
	"slipway.dev/slipway/internal/netboot/listen"
	"slipway.dev/slipway/internal/spec"
)

// DiscoverOptions are discover's own flags.
type DiscoverOptions struct {
	// Range is FIRST-LAST, the addresses to lend.
	Range  string
	Arches []spec.Arch
	// Count and Timeout end it early, unless they are zero.
	Count   int
	Timeout time.Duration
}

type discovered struct {
	Name     string        `json:"name"`
	MAC      mac.Addr      `json:"mac"`
	Hardware wire.Hardware `json:"hardware"`
}

// Discover netboots machines that are not in the file, and prints an entry for each. It writes no disk.
func Discover(ctx context.Context, e Env, o DiscoverOptions) error {
	c, err := loadBoot(e)
	if err != nil {
		return err
	}
	addresses, err := lendable(c, o.Range)
	if err != nil {
		return err
	}
	arrivals := make(chan discovered, service.MaxStrangers)
	s, stop, err := e.newService(c, func(options *service.Options) {
		options.Discovery = &service.Discovery{Addresses: addresses, Found: func(id mac.Addr, h wire.Hardware) {
			arrivals <- discovered{Name: fmt.Sprintf("m-%x", id[:]), MAC: id, Hardware: h}
		}}
	})
	if err != nil {
		return err
	}
	defer stop()
	requests := []control.Request{{Do: control.Listen}}
	for _, arch := range o.Arches {
		requests = append(requests, control.Request{Do: control.Installer, Arch: arch})
	}
	for _, q := range requests {
		if _, err := s.Do(ctx, q, notes{e}); err != nil {
			return explain(err)
		}
	}
	e.Terminal.Note("Waiting for machines that are not in %s. Switch them on now, and let them netboot; no disk is written. Ctrl-C ends this.", e.File)

	if len(c.Machines) == 0 && !e.JSON {
		fmt.Fprintln(e.Out, "machines:")
	}
	found, err := e.collect(ctx, s, o, arrivals)
	e.seeOff(s)
	if e.JSON {
		err = errors.Join(err, e.writeJSON(struct {
			Machines []discovered `json:"machines"`
		}{found}))
	}
	e.Terminal.Note("Found %s.", english.Plural(len(found), "machine", ""))
	return err
}

func (e Env) collect(ctx context.Context, s *service.Service, o DiscoverOptions, arrivals <-chan discovered) ([]discovered, error) {
	var timeout <-chan time.Time
	if o.Timeout > 0 {
		timeout = time.After(o.Timeout)
	}
	found := []discovered{}
	for o.Count == 0 || len(found) < o.Count {
		select {
		case m := <-arrivals:
			if found = append(found, m); !e.JSON {
				fmt.Fprint(e.Out, metal.Entry(m.Name, m.MAC, m.Hardware))
			}
		case <-timeout:
			if o.Count > 0 {
				return found, fmt.Errorf("only %d of %d machines netbooted within %s", len(found), o.Count, o.Timeout)
			}
			return found, nil
		case <-s.Stopped().Done():
			return found, context.Cause(s.Stopped())
		case <-ctx.Done():
			return found, nil
		}
	}
	return found, nil
}

// seeOff waits a while for the machines that are loading the installer, as only the service can send them away.
func (e Env) seeOff(s *service.Service) {
	left := s.EndDiscovery()
	if len(left) > 0 {
		e.Terminal.Note("Waiting to send away %v, still on the way into the installer.", left)
	}
	for limit := time.Now().Add(3 * time.Minute); len(left) > 0 && time.Now().Before(limit) && s.Stopped().Err() == nil; left = s.EndDiscovery() {
		time.Sleep(200 * time.Millisecond)
	}
	if len(left) > 0 {
		e.Terminal.Note("%v may be left in the installer, and need a restart.", left)
	}
}

// lendable expands a range on the boot service's own subnet, without the addresses that the file uses.
func lendable(c *spec.Cluster, text string) ([]netip.Prefix, error) {
	if text == "" {
		if c.Boot.Mode == spec.BootProxy {
			return nil, nil
		}
		return nil, errors.New("unknown machines need an address: give free ones with --range FIRST-LAST, or set boot.mode: proxy if the network has a DHCP server")
	}
	from, to, _ := strings.Cut(text, "-")
	first, badFirst := netip.ParseAddr(strings.TrimSpace(from))
	last, badLast := netip.ParseAddr(strings.TrimSpace(to))
	if badFirst != nil || badLast != nil || last.Less(first) {
		return nil, fmt.Errorf("--range: %q is not of the form 10.0.0.200-10.0.0.220", text)
	}
	subnet, err := subnetOf(c.Boot.Address)
	if err != nil {
		return nil, fmt.Errorf("boot.address: %w", err)
	}
	if !subnet.Contains(first.Prev()) || !subnet.Contains(last.Next()) {
		return nil, fmt.Errorf("--range: %s is not among the host addresses of %s, the subnet of boot.address", text, subnet)
	}
	api, _ := c.Endpoint.Address.IP()
	taken := map[netip.Addr]bool{c.Boot.Address: true, api: true, c.Endpoint.VIP.Address: true, c.Network.Gateway: true}
	for _, m := range c.Machines {
		ip, _ := m.Address.IP()
		taken[ip], taken[m.Network.Gateway] = true, true
	}
	var free []netip.Prefix
	for ip := first; !last.Less(ip) && len(free) < service.MaxStrangers; ip = ip.Next() {
		if !taken[ip] {
			free = append(free, netip.PrefixFrom(ip, subnet.Bits()))
		}
	}
	if free == nil {
		return nil, fmt.Errorf("--range: the cluster file uses all of %s", text)
	}
	return free, nil
}

func subnetOf(address netip.Addr) (netip.Prefix, error) {
	iface, err := listen.Interface(address)
	if err != nil {
		return netip.Prefix{}, err
	}
	var all []net.Addr
	all, err = iface.Addrs()
	for _, a := range all {
		if p, err := netip.ParsePrefix(a.String()); err == nil && p.Addr() == address {
			return p.Masked(), nil
		}
	}
	return netip.Prefix{}, errors.Join(err, fmt.Errorf("%s no longer has %s", iface.Name, address))
}

// notes reports work outside a plan as plain lines.
type notes struct{ Env }

func (n notes) Waiting(what string) { n.Terminal.Note("Waiting for %s", what) }
func (n notes) Log(line string)     { n.Terminal.Note("%s", line) }
func (notes) Progress(int64, int64) {}
