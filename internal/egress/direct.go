package egress

import (
	"net/netip"
	"net/url"
	"slices"

	"slipway.dev/slipway/internal/spec"
)

// NoProxy is the completed list of what every machine reaches directly.
func NoProxy(c *spec.Cluster) []string {
	return unique(slices.Concat(fixedHosts(c), machineHosts(machineNetworks(c), nil)))
}

// fixedHosts names single addresses even where a range holds them, as apt and wget know no ranges.
func fixedHosts(c *spec.Cluster) []string {
	hosts := slices.Concat([]string{"localhost", "127.0.0.1", "::1"}, c.Proxy.NoProxy, []string{c.Endpoint.Address.String(), ".svc"})
	if c.Network.Domain != "" {
		hosts = append(hosts, "."+c.Network.Domain)
	}
	if c.Cloud.Enabled() {
		// A proxy's metadata service would answer for the proxy's own VM.
		hosts = append(hosts, "169.254.169.254", "metadata.google.internal")
		if u, err := url.Parse(c.Cloud.Endpoints.Metadata); err == nil {
			hosts = append(hosts, u.Hostname())
		}
	}
	for _, address := range append([]netip.Addr{c.Endpoint.VIP.Address}, c.BootAddresses()...) {
		if address.IsValid() {
			hosts = append(hosts, address.String())
		}
	}
	for _, inside := range slices.Concat(c.Network.Pods, c.Network.Services) {
		hosts = append(hosts, inside.String())
	}
	for _, pool := range c.LoadBalancer.Pools {
		for _, r := range pool.Addresses {
			for _, p := range prefixes(r.First, r.Last) {
				hosts = append(hosts, p.String())
			}
		}
	}
	return unique(hosts)
}

// machineHosts has the machines' networks and not the machines, so it is short and outlasts their coming and going.
func machineHosts(networks []netip.Prefix, extra []string) (hosts []string) {
	networks = slices.Clone(networks)
	for _, host := range extra {
		if p, err := netip.ParsePrefix(host); err == nil {
			networks = append(networks, p.Masked())
		} else {
			hosts = append(hosts, host)
		}
	}
	for _, p := range outermost(networks) {
		hosts = append(hosts, p.String())
	}
	return hosts
}

func machineNetworks(c *spec.Cluster) (networks []netip.Prefix) {
	for i := range c.Machines {
		m := &c.Machines[i]
		var written []netip.Prefix
		for _, link := range m.Links() {
			for _, p := range link.Addresses {
				written = append(written, p.Masked())
			}
		}
		own, _ := m.Address.IP()
		for _, ip := range append([]netip.Addr{own}, m.NodeIPs...) {
			if ip.IsValid() && !slices.ContainsFunc(written, func(p netip.Prefix) bool { return p.Contains(ip) }) {
				written = append(written, usualNetwork(ip))
			}
		}
		networks = append(networks, written...)
	}
	return outermost(networks)
}

func outermost(networks []netip.Prefix) (kept []netip.Prefix) {
	// In this order, a network comes just before those within it.
	slices.SortFunc(networks, netip.Prefix.Compare)
	var last netip.Prefix
	for _, p := range networks {
		if !last.Overlaps(p) {
			kept, last = append(kept, p), p
		}
	}
	return kept
}

func usualNetwork(ip netip.Addr) netip.Prefix {
	if ip.Is4() {
		return netip.PrefixFrom(ip, 24).Masked()
	}
	return netip.PrefixFrom(ip, 64).Masked()
}

// prefixes covers a range exactly, as NO_PROXY has no form for one.
func prefixes(first, last netip.Addr) []netip.Prefix {
	var all []netip.Prefix
	for first.IsValid() && first.Compare(last) <= 0 {
		p := netip.PrefixFrom(first, 0)
		for p.Masked().Addr() != first || last.Less(spec.RangeOf(p).Last) {
			p = netip.PrefixFrom(first, p.Bits()+1)
		}
		all, first = append(all, p), spec.RangeOf(p).Last.Next()
	}
	return all
}

// unique keeps the order, and drops what is empty.
func unique(hosts []string) []string {
	seen := map[string]bool{"": true}
	return slices.DeleteFunc(hosts, func(host string) bool {
		was := seen[host]
		seen[host] = true
		return was
	})
}
