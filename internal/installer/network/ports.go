//go:build linux

package network

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"slipway.dev/slipway/internal/installer/wire"
	"slipway.dev/slipway/internal/mac"
)

// memberPatience is how long a bond waits for all its members. One dead card must not stop an install.
const memberPatience = 20 * time.Second

func (h Host) awaitPorts(ctx context.Context, p wire.Params) (ports []netlink.Link, err error) {
	wanted := []mac.Addr{p.MAC}
	for _, member := range p.Bond {
		if !slices.Contains(wanted, member) {
			wanted = append(wanted, member)
		}
	}
	start := time.Now()
	err = h.await(ctx, func() (string, error) {
		all, err := listPorts()
		if err != nil {
			return "", err
		}
		ports = nil
		var missing []string
		for _, addr := range wanted {
			if i := slices.IndexFunc(all, func(l netlink.Link) bool { return permanent(l) == addr }); i >= 0 {
				ports = append(ports, all[i])
			} else {
				missing = append(missing, addr.String())
			}
		}
		switch {
		case len(missing) == 0:
			return "", nil
		case len(ports) > 0 && time.Since(start) > memberPatience:
			h.logf("the bond goes on without %s", strings.Join(missing, ", "))
			return "", nil
		}
		return fmt.Sprintf("a port with the MAC %s; present: %s%s", strings.Join(missing, ", "), describe(all), h.driverless()), nil
	})
	return ports, err
}

func (h Host) awaitCarrier(ctx context.Context, link netlink.Link, ports []netlink.Link) error {
	return h.await(ctx, func() (string, error) {
		RaiseIdlePorts()
		now, err := netlink.LinkByIndex(link.Attrs().Index)
		if err != nil {
			return "", fmt.Errorf("look at %s: %w", link.Attrs().Name, err)
		}
		if hasCarrier(now) {
			return "", nil
		}
		all, err := listPorts()
		all = slices.DeleteFunc(all, func(l netlink.Link) bool { return !hasCarrier(l) })
		return fmt.Sprintf("a carrier on %s; check the cable and the switch; ports with a carrier: %s", describe(ports), describe(all)), err
	})
}

func listPorts() ([]netlink.Link, error) {
	links, err := netlink.LinkList()
	for errors.Is(err, netlink.ErrDumpInterrupted) { // a driver added one meanwhile
		links, err = netlink.LinkList()
	}
	if err != nil {
		return nil, fmt.Errorf("list the network ports: %w", err)
	}
	return slices.DeleteFunc(links, func(l netlink.Link) bool {
		return l.Attrs().EncapType != "ether" || l.Type() == "bond" || l.Type() == "vlan"
	}), nil
}

// permanent differs from the present address in a bond.
func permanent(l netlink.Link) mac.Addr {
	addr, ok := mac.FromSlice(l.Attrs().PermHWAddr)
	if !ok {
		addr, _ = mac.FromSlice(l.Attrs().HardwareAddr)
	}
	return addr
}

func hasCarrier(l netlink.Link) bool { return l.Attrs().RawFlags&unix.IFF_LOWER_UP != 0 }

func describe(ports []netlink.Link) string {
	var texts []string
	for _, l := range ports {
		texts = append(texts, fmt.Sprintf("%s (%s)", l.Attrs().Name, permanent(l)))
	}
	return cmp.Or(strings.Join(texts, ", "), "none")
}

// driverless is a clause that names the PCI network controllers which nothing drives.
func (h Host) driverless() string {
	devices, _ := filepath.Glob(filepath.Join(h.Sys, "bus/pci/devices/*")) // only a bad pattern is an error
	var texts []string
	for _, dir := range devices {
		read := func(name string) string {
			data, _ := os.ReadFile(filepath.Join(dir, name)) // this is only a hint
			return strings.TrimPrefix(strings.TrimSpace(string(data)), "0x")
		}
		if _, err := os.Lstat(filepath.Join(dir, "driver")); err != nil && strings.HasPrefix(read("class"), "02") {
			texts = append(texts, fmt.Sprintf("%s [%s:%s]", filepath.Base(dir), read("vendor"), read("device")))
		}
	}
	if len(texts) == 0 {
		return ""
	}
	return "; network devices with no driver: " + strings.Join(texts, ", ") + "; build the installer with a kernel and firmware that support them"
}

// RaiseIdlePorts lets the unused ports show whether they have a cable, while they stay silent: no ARP,
// which would answer for the boot address, and no IPv6. A port that fails is shown without a link.
func RaiseIdlePorts() {
	all, _ := listPorts()
	for _, l := range all {
		if l.Type() != "device" || l.Attrs().RawFlags&(unix.IFF_UP|unix.IFF_NOARP) != 0 {
			continue
		}
		err := os.WriteFile("/proc/sys/net/ipv6/conf/"+l.Attrs().Name+"/disable_ipv6", []byte("1"), 0)
		if (err == nil || os.IsNotExist(err)) && netlink.LinkSetARPOff(l) == nil {
			_ = netlink.LinkSetUp(l)
		}
	}
}
