//go:build linux

package system

import (
	"errors"
	"net"
	"net/netip"

	"github.com/vishvananda/netlink"
)

// Dump repeats a netlink listing that the kernel interrupted because its table changed meanwhile.
func Dump[T any](list func() ([]T, error)) (items []T, err error) {
	for range 10 {
		if items, err = list(); !errors.Is(err, netlink.ErrDumpInterrupted) {
			break
		}
	}
	return items, err
}

// Prefix converts from netlink's type, keeping the host bits.
func Prefix(n *net.IPNet) netip.Prefix {
	addr, _ := netip.AddrFromSlice(n.IP)
	bits, _ := n.Mask.Size()
	return netip.PrefixFrom(addr.Unmap(), bits)
}

// IPNet converts to netlink's type.
func IPNet(p netip.Prefix) *net.IPNet {
	return &net.IPNet{IP: p.Addr().AsSlice(), Mask: net.CIDRMask(p.Bits(), p.Addr().BitLen())}
}
