// Package wol sends Wake-on-LAN packets.
package wol

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net"
	"net/netip"

	"slipway.dev/slipway/internal/mac"
)

// Target is a machine to wake.
type Target struct {
	MAC mac.Addr
	// From is the local IPv4 address to send from. Default: the kernel's choice.
	From netip.Addr
	// Broadcast defaults to that of From's network, or else to 255.255.255.255.
	Broadcast netip.Addr
	// Port defaults to 9.
	Port uint16
}

// copies is how often the packet goes out, as nothing acknowledges it.
const copies = 3

// Wake sends the magic packet.
func (t Target) Wake(ctx context.Context) error {
	local, err := net.InterfaceAddrs()
	if err != nil {
		return fmt.Errorf("list this host's addresses: %w", err)
	}
	from := cmp.Or(t.From, netip.IPv4Unspecified())
	conn, err := new(net.ListenConfig).ListenPacket(ctx, "udp4", netip.AddrPortFrom(from, 0).String())
	if err != nil {
		return fmt.Errorf("send from %s, which must be an IPv4 address of this host: %w", from, err)
	}
	defer conn.Close()

	packet := append(bytes.Repeat([]byte{0xff}, 6), bytes.Repeat(t.MAC[:], 16)...)
	to := net.UDPAddrFromAddrPort(t.destination(local))
	for range copies {
		if _, err := conn.WriteTo(packet, to); err != nil {
			return fmt.Errorf("send the Wake-on-LAN packet: %w", err)
		}
	}
	return nil
}

func (t Target) destination(local []net.Addr) netip.AddrPort {
	return netip.AddrPortFrom(cmp.Or(t.Broadcast, broadcast(t.From, local)), cmp.Or(t.Port, 9))
}

// broadcast prefers the network's own address: macOS sends 255.255.255.255 by the default route.
func broadcast(from netip.Addr, local []net.Addr) netip.Addr {
	for _, a := range local {
		network, err := netip.ParsePrefix(a.String())
		if err != nil || network.Addr() != from || !from.Is4() || network.Bits() > 30 {
			continue
		}
		ip := from.As4()
		for i, mask := range net.CIDRMask(network.Bits(), 32) {
			ip[i] |= ^mask
		}
		return netip.AddrFrom4(ip)
	}
	return netip.AddrFrom4([4]byte{255, 255, 255, 255})
}
