// Package listen opens the boot service's sockets, with errors that say what stands in the way.
package listen

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"syscall"
)

// buffer holds the requests of racks that are switched on together, or the replies that wait for ARP. The system may grant less.
const buffer = 4 << 20

// UDP listens at addr. What names the service in errors.
func UDP(what string, addr netip.AddrPort) (*net.UDPConn, error) {
	return udp(what, addr, net.ListenConfig{})
}

// TCP listens at addr. What names the service in errors.
func TCP(what string, addr netip.AddrPort) (net.Listener, error) {
	l, err := net.ListenTCP(network("tcp", addr.Addr()), net.TCPAddrFromAddrPort(addr))
	if err != nil {
		return nil, explain(err, what, "tcp", addr)
	}
	return l, nil
}

// DHCP listens for broadcasts and unicasts that arrive on iface, and can broadcast there.
// On Linux, a server that is bound to another interface may have the same port.
func DHCP(what string, iface *net.Interface, port uint16) (*net.UDPConn, error) {
	return onInterface(what, iface, netip.AddrPortFrom(netip.IPv4Unspecified(), port))
}

// Broadcasts is DHCP without the unicasts, so that another socket can have the port at an address of this host.
func Broadcasts(what string, iface *net.Interface, port uint16) (*net.UDPConn, error) {
	return onInterface(what, iface, netip.AddrPortFrom(netip.AddrFrom4([4]byte{255, 255, 255, 255}), port))
}

func onInterface(what string, iface *net.Interface, addr netip.AddrPort) (*net.UDPConn, error) {
	// SO_REUSEADDR stays off: it would hide a second server on the same interface.
	// The net package sets SO_BROADCAST.
	bind := func(_, _ string, raw syscall.RawConn) error {
		var bindErr error
		err := raw.Control(func(fd uintptr) { bindErr = bindToInterface(int(fd), iface) })
		if err = errors.Join(err, bindErr); err != nil {
			return fmt.Errorf("bind to interface %s: %w", iface.Name, err)
		}
		return nil
	}
	return udp(what, addr, net.ListenConfig{Control: bind})
}

func udp(what string, addr netip.AddrPort, config net.ListenConfig) (*net.UDPConn, error) {
	c, err := config.ListenPacket(context.Background(), network("udp", addr.Addr()), net.UDPAddrFromAddrPort(addr).String())
	if err != nil {
		return nil, explain(err, what, "udp", addr)
	}
	conn := c.(*net.UDPConn)
	_, _ = conn.SetReadBuffer(buffer), conn.SetWriteBuffer(buffer) // the defaults work too
	return conn, nil
}

// network keeps 0.0.0.0 from becoming a dual-stack socket.
func network(protocol string, addr netip.Addr) string {
	if addr.Unmap().Is4() {
		return protocol + "4"
	}
	return protocol
}

// Interface finds the interface that has addr. The error lists the addresses that this host has.
func Interface(addr netip.Addr) (*net.Interface, error) {
	ifaces, err := net.Interfaces()
	if err != nil {
		return nil, fmt.Errorf("list this host's interfaces: %w", err)
	}
	var others []string
	for _, iface := range ifaces {
		addrs, err := iface.Addrs()
		if err != nil {
			return nil, fmt.Errorf("list the addresses of %s: %w", iface.Name, err)
		}
		for _, a := range addrs {
			prefix, err := netip.ParsePrefix(a.String())
			switch {
			case err != nil:
			case prefix.Addr() == addr.Unmap().WithZone(""):
				return &iface, nil
			case prefix.Addr().Is4() == addr.Unmap().Is4():
				others = append(others, fmt.Sprintf("%s (%s)", prefix.Addr(), iface.Name))
			}
		}
	}
	if len(others) == 0 {
		others = []string{"none of that family"}
	}
	return nil, fmt.Errorf("%s is not an address of this host, which has %s", addr, strings.Join(others, ", "))
}
