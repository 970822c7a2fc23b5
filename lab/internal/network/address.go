// Package network wires a lab: a bridge in a namespace with no uplink, and a veth pair or a tap to each host.
package network

import (
	"fmt"
	"net"
	"net/netip"
)

// Station is the number of something on the lab's network. Station 11 has 10.77.0.11 and fd77::11,
// and station Far+11 has 10.77.1.11.
type Station uint16

// The stations that are not hosts.
const (
	Gateway Station = 1   // the bridge, where the lab's services listen
	DHCP    Station = 2   // the network's own DHCP server
	Router  Station = 3   // leads to the far segment, where it is the gateway
	Proxy   Station = 4   // the only way to the services behind it
	Peer    Station = 5   // a router that speaks BGP
	API     Station = 100 // kept free for the cluster's API address

	Far Station = 1 << 8 // added to a station, moves it to the second segment
)

// VLAN is the tag with which a switch carries the first segment.
const VLAN = 77

func (s Station) segment() byte { return byte(s >> 8) }

func (s Station) bridge() string { return fmt.Sprint("lab", s.segment()) }

// Beside returns the station with the number of other on the segment of s.
func (s Station) Beside(other Station) Station { return s&Far | other&^Far }

// BMC returns the station of a server's BMC, which is always on the first segment.
func (s Station) BMC() Station { return s&^Far + 100 }

// IPv4 returns the station's IPv4 address.
func (s Station) IPv4() netip.Addr { return netip.AddrFrom4([4]byte{10, 77, s.segment(), byte(s)}) }

// Prefix returns the station's IPv4 address with the length of its network.
func (s Station) Prefix() netip.Prefix { return netip.PrefixFrom(s.IPv4(), 24) }

// IPv6 returns the station's IPv6 address, which is written with the same digits.
func (s Station) IPv6() netip.Addr {
	n := byte(s)
	return netip.AddrFrom16([16]byte{0: 0xfd, 1: 0x77, 7: s.segment(), 14: n / 100, 15: n/10%10<<4 | n%10})
}

// Port returns one of the station's IPv4 ports, as "address:port".
func (s Station) Port(port uint16) string { return netip.AddrPortFrom(s.IPv4(), port).String() }

// MAC never changes, so neighbours' caches stay right across a power cut.
func (s Station) MAC() net.HardwareAddr {
	return net.HardwareAddr{0x52, 0x54, 0, 0x77, s.segment(), byte(s)}
}

// SecondMAC is that of the other port in a bond.
func (s Station) SecondMAC() net.HardwareAddr {
	return net.HardwareAddr{0x52, 0x54, 0, 0x78, s.segment(), byte(s)}
}

func (s Station) networks() []*net.IPNet {
	return []*net.IPNet{
		{IP: s.IPv4().AsSlice(), Mask: net.CIDRMask(s.Prefix().Bits(), 32)},
		{IP: s.IPv6().AsSlice(), Mask: net.CIDRMask(64, 128)},
	}
}
