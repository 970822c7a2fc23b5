package network

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// Tap makes a port on a station's segment for a guest. The port lasts for as long as the file is open.
func Tap(port string, s Station) (*os.File, error) {
	attrs, err := portAttrs(port, s)
	if err != nil {
		return nil, err
	}
	tap := &netlink.Tuntap{
		LinkAttrs: attrs, Mode: netlink.TUNTAP_MODE_TAP, Flags: netlink.TUNTAP_NO_PI | netlink.TUNTAP_VNET_HDR, Queues: 1, NonPersist: true,
	}
	if err := netlink.LinkAdd(tap); err != nil {
		return nil, fmt.Errorf("create the tap of %s: %w", port, err)
	}
	if err := netlink.LinkSetUp(tap); err != nil {
		return nil, errors.Join(err, tap.Fds[0].Close())
	}
	return tap.Fds[0], nil
}

// Answer makes the lab's namespace answer at a station's IPv4 address, or fall silent there. Sockets that
// are bound to the address outlast its absence.
func Answer(s Station, on bool) error {
	loopback, err := netlink.LinkByName("lo")
	if err != nil {
		return err
	}
	address := &netlink.Addr{IPNet: netlink.NewIPNet(s.IPv4().AsSlice())}
	if on {
		return netlink.AddrReplace(loopback, address)
	}
	if err := netlink.AddrDel(loopback, address); !errors.Is(err, unix.EADDRNOTAVAIL) {
		return err
	}
	return nil
}

// Listening reports whether a process's namespace has a UDP socket on a port of a station, or of all addresses.
func Listening(pid int, s Station, port uint16) bool {
	table, _ := os.ReadFile(fmt.Sprintf("/proc/%d/net/udp", pid))
	ip := s.IPv4().As4()
	return strings.Contains(string(table), fmt.Sprintf(": %02X%02X%02X%02X:%04X ", ip[3], ip[2], ip[1], ip[0], port)) ||
		strings.Contains(string(table), fmt.Sprintf(": 00000000:%04X ", port))
}

// RouteFar has the gateway pass on to [Router] what is bound for the far segment. It has no route to anywhere else.
func RouteFar() error {
	return errors.Join(netlink.RouteAdd(&netlink.Route{Dst: Far.networks()[0], Gw: Router.IPv4().AsSlice()}), Forward(true))
}
