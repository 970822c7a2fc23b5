// Package network wires a lab: one bridge in a namespace with no uplink, and a veth pair to each host.
package network

import (
	"net"
	"net/netip"
)

// Station is the number of something on the lab's segment. Station 11 has 10.77.0.11 and fd77::11.
type Station uint8

// The stations that are not hosts.
const (
	Gateway Station = 1   // the bridge, where the lab's services listen
	API     Station = 100 // kept free for the cluster's API address
)

// IPv4 returns the station's IPv4 address.
func (s Station) IPv4() netip.Addr { return netip.AddrFrom4([4]byte{10, 77, 0, byte(s)}) }

// IPv6 returns the station's IPv6 address, which is written with the same digits.
func (s Station) IPv6() netip.Addr {
	return netip.AddrFrom16([16]byte{0: 0xfd, 1: 0x77, 14: byte(s / 100), 15: byte(s/10%10<<4 | s%10)})
}

// Port returns one of the station's IPv4 ports, as "address:port".
func (s Station) Port(port uint16) string { return netip.AddrPortFrom(s.IPv4(), port).String() }

// mac never changes, so neighbours' caches stay right across a power cut.
func (s Station) mac() net.HardwareAddr { return net.HardwareAddr{0x52, 0x54, 0, 0x77, 0, byte(s)} }

func (s Station) networks() []*net.IPNet {
	return []*net.IPNet{
		{IP: s.IPv4().AsSlice(), Mask: net.CIDRMask(24, 32)},
		{IP: s.IPv6().AsSlice(), Mask: net.CIDRMask(64, 128)},
	}
}
