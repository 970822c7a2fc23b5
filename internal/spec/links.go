package spec

import (
	"net/netip"
	"slices"
)

// Links gives all interfaces of a machine that is installed, its first one first. Each has a MAC,
// which on a bond is the first member's, and those with the same MAC share a port or bond. The
// first's Addresses start with the machine's address, unless that comes from DHCP.
func (m *Machine) Links() []Interface {
	first := Interface{MAC: m.MAC, Link: m.Network.Link}
	if p, ok := m.Address.Prefix(); ok {
		first.Addresses = slices.Concat([]netip.Prefix{p}, first.Addresses)
	}
	links := []Interface{first}
	for _, l := range m.Network.Interfaces {
		switch {
		case len(l.Bond.Members) > 0:
			l.MAC = l.Bond.Members[0]
		case l.MAC.IsZero():
			l.MAC, l.Bond = first.MAC, first.Bond
		}
		links = append(links, l)
	}
	return links
}

// BootGateway gives the gateway if it is on the subnet of the machine's address, the only one that
// the firmware and the installer are on. It may be on another of the machine's.
func (m *Machine) BootGateway() netip.Addr {
	if p, _ := m.Address.Prefix(); p.Contains(m.Network.Gateway) {
		return m.Network.Gateway
	}
	return netip.Addr{}
}

// Reaches reports whether ip is on one of the link's subnets.
func (l Link) Reaches(ip netip.Addr) bool {
	return slices.ContainsFunc(l.Addresses, func(p netip.Prefix) bool { return p.Contains(ip) })
}
