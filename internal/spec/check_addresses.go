package spec

import (
	"fmt"
	"net/netip"
	"slices"
)

// checkAddress checks the address with which a machine is installed.
func checkAddress(m machineView) {
	r, machine, at := m.r, m.machine(), m.own("address")
	ip, isIP := machine.Address.IP()
	p, static := machine.Address.Prefix()
	switch n := &machine.Network; {
	case !r.sound(at):
	case !isIP:
		r.reject(at, "must be an IPv4 address with provision: install, as in 192.0.2.11/24; a name to log in by goes in ssh.host")
	case ip.Is6():
		r.reject(at, "%s is IPv6, and the installer needs IPv4; write that one in network.addresses and nodeIPs", ip)
	case static:
		checkHostPrefix(r, at, p)
	case unusable(ip) != "":
		r.reject(at, "%s is %s, which can't be an interface's", ip, unusable(ip))
	case !m.sound("boot.mode"):
		r.discard(at)
	case machine.Boot.Mode != BootProxy:
		r.reject(at, "needs a prefix length, as in %s/24, since Slipway configures the network in boot mode %s", ip, machine.Boot.Mode)
	case len(n.Bond.Members) > 0 || n.VLAN != 0 || n.Gateway.IsValid():
		r.reject(at, "needs a prefix length, as in %s/24, since a machine with a bond, VLAN or gateway doesn't use DHCP", ip)
	}
}

func checkNextHops(m machineView) {
	r, machine := m.r, m.machine()
	if !r.sound(m.own("address")) || !m.networkSound() {
		return
	}
	links := machine.Links()
	p, static := machine.Address.Prefix()
	check := func(at field, hop netip.Addr) {
		own := func(p netip.Prefix) bool { return p.Addr() == hop }
		switch {
		case slices.ContainsFunc(links, func(l Interface) bool { return slices.ContainsFunc(l.Addresses, own) }):
			r.reject(at, "%s is the address of %s itself; write its router's", hop, m.name())
		case linkLocal6(hop), hop.Is4() && !static: // only DHCP knows the subnet
		case !slices.ContainsFunc(links, func(l Interface) bool { return l.Reaches(hop) }):
			r.reject(at, "%s is on no subnet of %s, whose address is %s", hop, m.name(), p)
		}
	}
	if gateway := machine.Network.Gateway; gateway.IsValid() {
		check(m.origin("network.gateway"), gateway)
	}
	for n, l := range links {
		for i, route := range l.Routes {
			check(m.linkField(n, "routes").index(i).dot("via"), route.Via)
		}
	}
	service := m.c.Boot.Address
	if static && service.IsValid() && !p.Contains(service) && !machine.BootGateway().IsValid() && r.sound(bootAddress) && m.sound("network.gateway") {
		r.reject(m.own("address"), "boot.address, %s, is outside %s, so the installer needs a network.gateway in that subnet", service, p.Masked())
	}
}

// checkAddressOwners finds the clashes that checkNodeIPs can't see.
func checkAddressOwners(r *report, c *Cluster) {
	owners := make(map[netip.Addr]int, len(c.Machines))
	for i := range c.Machines {
		for n, ip := range c.Machines[i].NodeIPs {
			if r.sound(nodeIPAt(r, i, n)) {
				owners[ip] = i
			}
		}
	}
	for i := range c.Machines {
		m, machine := machineView{r, c, i}, &c.Machines[i]
		if machine.Provision != ProvisionInstall {
			continue
		}
		mine := map[netip.Addr]bool{}
		claim := func(at field, ip netip.Addr) {
			switch owner, taken := owners[ip]; {
			case !ip.IsValid() || !r.sound(at):
			case mine[ip]:
				r.reject(at, "%s has %s twice", m.name(), ip)
			case taken && owner != i:
				r.reject(at, "%s and %s both have %s", describe(r, c, owner), m.name(), ip)
			case ip == c.Endpoint.VIP.Address && ip != machine.Address.ip && !slices.Contains(machine.NodeIPs, ip):
				r.reject(at, "%s is the API's address, which moves between the control planes", ip)
			default:
				owners[ip], mine[ip] = i, true
			}
		}
		claim(m.own("address"), machine.Address.ip)
		for n, l := range append([]Interface{{Link: machine.Network.Link}}, machine.Network.Interfaces...) {
			for k, p := range l.Addresses {
				claim(m.linkField(n, "addresses").index(k), p.Addr())
			}
		}
	}

	service := c.Boot.Address
	if !service.IsValid() {
		return
	}
	owner, taken := owners[service]
	if !taken {
		owner = slices.IndexFunc(c.Machines, func(m Machine) bool { return m.Address.ip == service })
	}
	switch {
	case owner >= 0 && c.Machines[owner].Provision == ProvisionInstall:
		r.reject(bootAddress, "%s is the address of %s, which is to be installed; write that of this workstation or boot.host", service, describe(r, c, owner))
	case service == c.Endpoint.VIP.Address:
		r.reject(bootAddress, "%s is the API's address; write that of this workstation or boot.host", service)
	}
}

// warnIsolated gives one warning of each kind, however many machines it is for.
func warnIsolated(installed []machineView) {
	warn := func(setting, result string, lacks func(*Machine) bool) {
		var found []machineView
		for _, m := range installed {
			if _, static := m.machine().Address.Prefix(); static && lacks(m.machine()) {
				found = append(found, m)
			}
		}
		if len(found) == 0 {
			return
		}
		who := found[0].name() + " has"
		if len(found) > 1 {
			who = fmt.Sprintf("%s and %d more have", found[0].name(), len(found)-1)
		}
		found[0].r.warn(machineAt(found[0].i), "%s no network.%s, and so %s", who, setting, result)
	}
	warn("gateway", "no default route", func(m *Machine) bool {
		return !m.Network.Gateway.IsValid() && !slices.ContainsFunc(m.Links(), func(l Interface) bool {
			return slices.ContainsFunc(l.Routes, func(r Route) bool { return r.To.Bits() == 0 })
		})
	})
	warn("nameservers", "can't look up names, such as a registry's", func(m *Machine) bool { return len(m.Network.Nameservers) == 0 })
}
