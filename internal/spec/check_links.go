package spec

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"slipway.dev/slipway/internal/mac"
)

// DefaultMTU is Ethernet's.
const DefaultMTU = 1500

// maxLinkItems bounds a machine's interfaces, addresses and routes, which are checked against each other.
const maxLinkItems = 256

var (
	lacpRates    = []string{"slow", "fast"}
	hashPolicies = []string{"layer2", "layer2+3", "layer3+4", "encap2+3", "encap3+4", "vlan+srcmac"}
)

// checkMachineNetwork checks one level as it was written.
func checkMachineNetwork(r *report, at field, n *MachineNetwork) {
	checkHopForm(r, at.dot("gateway"), n.Gateway)
	for i, ip := range n.Nameservers {
		if ip.IsMulticast() || ip.IsUnspecified() {
			r.reject(at.dot("nameservers").index(i), "%s is %s, which can't be a DNS server's", ip, unusable(ip))
		}
	}
	for i, domain := range n.Search {
		if n.Search[i] = strings.ToLower(strings.TrimSuffix(strings.TrimSpace(domain), ".")); !isDNSName(n.Search[i]) {
			r.reject(at.dot("search").index(i), "%q must be one DNS domain, such as example.com", domain)
		}
	}
	checkLink(r, at, &n.Link)
	items := 0
	for i := range n.Interfaces {
		l, f := &n.Interfaces[i], at.dot("interfaces").index(i)
		items += 1 + l.count()
		checkLink(r, f, &l.Link)
		switch bonded := len(l.Bond.Members) > 0; {
		case bonded && !l.MAC.IsZero():
			r.reject(f.dot("mac"), "can't stand beside bond; list every port in bond.members")
		case !bonded && r.written(f.dot("bond")):
			r.reject(f.dot("bond"), "needs members")
		case !bonded && l.MAC.IsZero() && l.VLAN == 0:
			r.reject(f, "needs a mac, a bond or a vlan")
		}
	}
	if items += n.count(); items > maxLinkItems {
		r.reject(at, "has %d interfaces, ports, addresses and routes, which is more than the limit of %d", items, maxLinkItems)
	}
}

func checkLink(r *report, at field, l *Link) {
	b := &l.Bond
	if b.LACPRate != "" && !slices.Contains(lacpRates, b.LACPRate) {
		r.reject(at.dot("bond.lacpRate"), "unknown value %q; %s", b.LACPRate, choose(b.LACPRate, lacpRates))
	}
	if b.HashPolicy != "" && !slices.Contains(hashPolicies, b.HashPolicy) {
		r.reject(at.dot("bond.hashPolicy"), "unknown value %q; %s", b.HashPolicy, choose(b.HashPolicy, hashPolicies))
	}
	if b.LACPRate != "" && cmp.Or(b.Mode, BondLACP) != BondLACP {
		r.reject(at.dot("bond.lacpRate"), "is only for the mode %s, not %s", BondLACP, b.Mode)
	}
	if b.HashPolicy != "" && !cmp.Or(b.Mode, BondLACP).hashes() {
		r.reject(at.dot("bond.hashPolicy"), "is only for the modes %s, not %s", either(texts(BondLACP, BondXOR, BondTLB)), b.Mode)
	}
	for i, p := range l.Addresses {
		checkHostPrefix(r, at.dot("addresses").index(i), p)
	}
	for i, route := range l.Routes {
		f := at.dot("routes").index(i)
		checkHopForm(r, f.dot("via"), route.Via)
		switch to := route.To; {
		case !r.sound(f):
		case to != to.Masked():
			r.reject(f.dot("to"), "%s is an address within a range; write %s", to, to.Masked())
		case to.Addr().Is4() != route.Via.Is4():
			r.reject(f.dot("via"), "%s is %s, but the route is to %s", route.Via, family(route.Via), family(to.Addr()))
		}
	}
}

// linkLocal6 reports whether ip is on every link, as IPv6 routers' addresses usually are.
func linkLocal6(ip netip.Addr) bool { return ip.Is6() && ip.IsLinkLocalUnicast() }

func checkHopForm(r *report, at field, ip netip.Addr) {
	if why := unusable(ip); why != "" && !ip.IsLinkLocalUnicast() {
		r.reject(at, "%s is %s, which can't be a router's", ip, why)
	}
}

// checkHostPrefix refuses what can't be one host's address on its subnet.
func checkHostPrefix(r *report, at field, p netip.Prefix) {
	ip, roomy := p.Addr(), p.Bits() < p.Addr().BitLen()-1
	switch why := unusable(ip); {
	case !p.IsValid():
	case why != "":
		r.reject(at, "%s is %s, which can't be an interface's", ip, why)
	case p.Bits() == 0:
		r.reject(at, "%s would put every address on its link; write its subnet's prefix length", p)
	case roomy && p == p.Masked():
		r.reject(at, "%s is the subnet itself; write the machine's own address in it", p)
	case roomy && ip.Is4() && !p.Contains(ip.Next()):
		r.reject(at, "%s is the broadcast address of %s", ip, p.Masked())
	}
}

// linkField gives where a field of the nth of the machine's Links was written.
func (m machineView) linkField(n int, name string) field {
	if n == 0 {
		return m.origin("network." + name)
	}
	return m.origin("network.interfaces").index(n - 1).dot(name)
}

// networkSound leaves out the cluster's own fields of the top level's network.
func (m machineView) networkSound() bool {
	return m.sound("network.bond", "network.vlan", "network.mtu", "network.addresses", "network.routes", "network.interfaces")
}

func checkLinks(m machineView) {
	r, machine := m.r, m.machine()
	if at := m.own("network.bond"); len(machine.Network.Bond.Members) == 0 && r.written(at) && !r.written(at.dot("members")) && r.sound(at) {
		r.warn(at, "has no effect without members")
	}
	if !m.networkSound() || !r.sound(m.own("mac")) {
		return
	}
	type tag struct {
		port mac.Addr
		vlan uint16
	}
	links, seen := machine.Links(), map[tag]int{}
	for n, l := range links {
		_, taken := seen[tag{l.MAC, l.VLAN}]
		switch {
		case taken && l.VLAN != 0:
			r.reject(m.linkField(n, "vlan"), "%s has VLAN %d twice on the same port or bond; put both addresses on one interface", m.name(), l.VLAN)
		case taken:
			r.reject(m.linkField(n, "mac").parent(), "%s has the port %s twice with no vlan; put both addresses on one interface", m.name(), l.MAC)
		case l.MTU != 0 && l.MTU < 1280 && slices.ContainsFunc(l.Addresses, func(p netip.Prefix) bool { return p.Addr().Is6() }):
			r.reject(m.linkField(n, "mtu"), "%d is less than the 1280 that IPv6 needs", l.MTU)
		}
		seen[tag{l.MAC, l.VLAN}] = n
	}
	for n, l := range links {
		if parent, ok := seen[tag{l.MAC, 0}]; ok && l.VLAN != 0 && l.MTU > cmp.Or(links[parent].MTU, DefaultMTU) {
			r.reject(m.linkField(n, "mtu"), "%d is more than the %d of the port or bond that carries the VLAN; raise that too",
				l.MTU, cmp.Or(links[parent].MTU, DefaultMTU))
		}
	}
}
