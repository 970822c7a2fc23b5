package spec

import (
	"fmt"
	"net/netip"
	"slices"
)

const (
	balancerField    field = "loadBalancer"
	balancerProvider field = "loadBalancer.provider"
	poolsField       field = "loadBalancer.pools"
)

var (
	allocators       = []BalancerProvider{BalancerMetalLB, BalancerKubeVIP, BalancerCilium}
	chartedBalancers = []BalancerProvider{BalancerMetalLB, BalancerKubeVIP}
	balancerOptions  = map[string][]BalancerProvider{
		"pools": allocators, "bgp": allocators,
		"version": chartedBalancers, "chart": chartedBalancers, "values": chartedBalancers, "interfaces": chartedBalancers,
		"backend": {BalancerMetalLB}, "classOnly": {BalancerKubeVIP}, "exportPodRanges": {BalancerCilium},
	}
)

func checkBalancer(r *report, c *Cluster) {
	if !r.sound(balancerProvider, distributionField) {
		return
	}
	b := &c.LoadBalancer
	checkOptions(r, balancerField, b.Provider, balancerOptions)
	switch b.Provider {
	case BalancerNone:
		return
	case BalancerServiceLB:
		if !c.isK3s() {
			r.reject(balancerProvider, "servicelb is part of k3s; use metallb or kube-vip, or set %s to k3s", distributionField)
		} else if i := slices.Index(c.K3s.Disable, K3sServiceLB); i >= 0 {
			r.reject(field("k3s.disable").index(i), "servicelb is the %s; remove it here, or choose another there", balancerProvider)
		}
		return
	case BalancerCilium:
		if c.Network.CNI.Provider != CNICilium && r.sound(cniField.dot("provider")) {
			r.reject(balancerProvider, "cilium's addresses come from its CNI, and that is %s; set network.cni to cilium, or use metallb", c.Network.CNI.Provider)
		}
		if !r.written(balancerBGP) {
			r.reject(balancerBGP, "is needed with cilium, which announces addresses only to routers; for layer 2, use metallb or kube-vip")
		}
	case BalancerKubeVIP:
		if len(b.Interfaces) > 1 {
			r.reject(balancerField.dot("interfaces"), "kube-vip announces on one interface; name only one, or use metallb")
		}
		if vip := &c.Endpoint.VIP; vip.Provider == VIPKubeVIP && vip.Version != b.Version && r.sound("endpoint.vip.version") {
			r.reject(balancerField.dot("version"), "%s differs from endpoint.vip.version, %s, and a cluster runs one version of kube-vip; give only one", b.Version, vip.Version)
		}
	}
	for i, name := range b.Interfaces {
		checkInterface(r, balancerField.dot("interfaces").index(i), name)
	}
	if len(b.Interfaces) > 0 && !b.BGP.IsZero() {
		r.reject(balancerField.dot("interfaces"), "is for layer 2, and has no use with bgp; remove one of them")
	}
	checkPools(r, c)
	checkBGP(r, c, balancerBGP, b.BGP, b.Provider == BalancerKubeVIP)
	checkNativeBGP(r, b)
	checkSpeakers(r, c)
}

func checkPools(r *report, c *Cluster) {
	b := &c.LoadBalancer
	if len(b.Pools) == 0 {
		r.reject(poolsField, "%s needs addresses to give out, as in pools: [{addresses: [192.0.2.200-192.0.2.220]}]", b.Provider)
	}
	names, taken := map[string]field{}, takenAddresses(r, c)
	for i, pool := range b.Pools {
		at := poolsField.index(i)
		switch name := at.dot("name"); {
		case pool.Name == "":
			r.reject(name, "is needed, as there are several pools")
		case !isDNSLabel(pool.Name):
			r.reject(name, "%q must be a DNS label: %s", pool.Name, nameRule)
		default:
			checkUnique(r, names, name, pool.Name)
		}
		if f := at.dot("autoAssign"); r.written(f) && b.Provider != BalancerMetalLB {
			r.reject(f, "is for metallb, and the provider is %s; remove it", b.Provider)
		}
		for n, namespace := range pool.Namespaces {
			checkNamespace(r, at.dot("namespaces").index(n), namespace)
		}
		if len(pool.Addresses) == 0 {
			r.reject(at.dot("addresses"), "is empty; write a CIDR, a range or an address, or remove the pool")
		}
		for n, addresses := range pool.Addresses {
			if f := at.dot("addresses").index(n); checkPoolRange(r, c, f, addresses, taken) {
				taken = append(taken, claim{addresses, fmt.Sprintf("%s, on line %d", addresses, r.locate(f).line)})
			}
		}
	}
}

// claim is addresses that no pool can give out.
type claim struct {
	Range
	what string
}

func takenAddresses(r *report, c *Cluster) []claim {
	var taken []claim
	for at, ranges := range map[field][]netip.Prefix{podsField: c.Network.Pods, servicesField: c.Network.Services} {
		for _, p := range ranges {
			if r.sound(at) {
				taken = append(taken, claim{RangeOf(p), fmt.Sprintf("%s of %s", p, at)})
			}
		}
	}
	slices.SortFunc(taken, func(a, b claim) int { return a.First.Compare(b.First) })
	one := func(ip netip.Addr, what string) {
		if ip.IsValid() {
			taken = append(taken, claim{Range{First: ip, Last: ip}, ip.String() + ", " + what})
		}
	}
	for i := range c.Machines {
		m := &c.Machines[i]
		for _, ip := range append([]netip.Addr{m.Address.ip}, m.NodeIPs...) {
			one(ip, "the address of "+describe(r, c, i))
		}
		one(m.Network.Gateway, "the gateway of "+describe(r, c, i))
	}
	one(c.Endpoint.Address.ip, "the API's address")
	one(c.Endpoint.VIP.Address, "the API's address")
	for _, peer := range slices.Concat(c.LoadBalancer.BGP.Peers, c.Endpoint.VIP.BGP.Peers) {
		one(peer.Address, "a BGP peer")
	}
	return taken
}

// checkPoolRange reports whether a pool can give the addresses out.
func checkPoolRange(r *report, c *Cluster, at field, addresses Range, taken []claim) bool {
	if !r.sound(at) {
		return false
	}
	first := addresses.First
	clash := slices.IndexFunc(taken, func(t claim) bool { return t.Overlaps(addresses) })
	switch {
	case unusable(first) != "":
		r.reject(at, "%s starts at %s; write free addresses of your network", addresses, unusable(first))
	case r.sound(podsField) && (first.Is4() && !c.Network.hasIPv4() || first.Is6() && !c.Network.hasIPv6()):
		r.reject(at, "%s is %s, but the cluster is %s, so no Service could have it; give network.pods a range of that family",
			addresses, family(first), families(c.Network.Pods))
	case clash >= 0:
		r.reject(at, "%s overlaps %s; a pool needs addresses that nothing else has", addresses, taken[clash].what)
	}
	return r.sound(at)
}
