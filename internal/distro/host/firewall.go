package host

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"slipway.dev/slipway/internal/op"
	"slipway.dev/slipway/internal/spec"
	"slipway.dev/slipway/internal/survey"
)

// OpensFirewall reports whether an apply sees to it that the machine's firewall lets the cluster through.
func OpensFirewall(m *survey.Machine) bool {
	return m.Facts.Firewall != "" && (m.Host.Firewall == spec.FirewallOpen || m.Host.Firewall == spec.FirewallDisable)
}

func (w *work) firewall(c *spec.Cluster, m *survey.Machine) {
	name := m.Facts.Firewall
	if !OpensFirewall(m) {
		return
	}
	if m.Host.Firewall == spec.FirewallDisable {
		w.add(op.DisableFirewall{Firewall: name}, "turn "+name+" off")
		return
	}
	rules, has := firewallRules(c, m), m.Facts.System.Allowed
	var changes []string
	for _, r := range rules {
		if !slices.Contains(has, r) {
			changes = append(changes, fmt.Sprintf("let %s accept %s", name, r))
		}
	}
	for _, r := range has {
		if !slices.Contains(rules, r) {
			changes = append(changes, fmt.Sprintf("stop %s accepting %s", name, r))
		}
	}
	w.add(op.OpenFirewall{Firewall: name, Rules: rules}, changes...)
}

// Sources gives the addresses from which m's firewall takes peer's traffic. They come from the file,
// so that a peer which is down keeps its rules; where that has none, m's own networks stand in.
func Sources(m *survey.Machine, peer spec.Machine) []netip.Prefix {
	var sources []netip.Prefix
	for _, own := range m.Place.NodeIPs {
		if i := slices.IndexFunc(peer.NodeIPs, func(ip netip.Addr) bool { return ip.Is4() == own.Is4() }); i >= 0 {
			sources = append(sources, single(peer.NodeIPs[i]))
			continue
		}
		for _, a := range m.Place.Interface.Addresses {
			if a.Prefix.Addr() == own {
				sources = append(sources, a.Prefix.Masked())
			}
		}
	}
	return sources
}

func single(ip netip.Addr) netip.Prefix { return netip.PrefixFrom(ip, ip.BitLen()) }

// firewallRules opens to everybody only what the cluster's users need. Tunnels have no login of their own.
func firewallRules(c *spec.Cluster, m *survey.Machine) []op.FirewallRule {
	var rules []op.FirewallRule
	add := func(r op.FirewallRule) {
		if !slices.Contains(rules, r) {
			rules = append(rules, r)
		}
	}
	ports := func(from netip.Prefix, protocol string, list ...string) {
		if len(list) > 0 {
			add(op.FirewallRule{From: from, Protocol: protocol, Ports: portList(list)})
		}
	}
	for _, r := range slices.Concat(c.Network.Pods, c.Network.Services) {
		add(op.FirewallRule{From: r})
		add(op.FirewallRule{Forward: true, From: r})
		add(op.FirewallRule{Forward: true, To: r})
	}
	for _, ip := range m.Place.NodeIPs {
		anywhere, _ := ip.Prefix(0)
		if m.IsControlPlane() {
			ports(anywhere, "tcp", strconv.Itoa(op.APIPort))
		}
		ports(anywhere, "tcp", nodePorts(c))
		ports(anywhere, "udp", nodePorts(c))
	}
	routers := c.LoadBalancer.BGP.Peers
	if m.IsControlPlane() {
		routers = slices.Concat(routers, c.Endpoint.VIP.BGP.Peers)
	}
	for _, router := range routers {
		ports(single(router.Address), "tcp", bgpPort)
	}
	embedded := EmbedsRegistry(c)
	for _, peer := range c.Machines {
		if peer.Name == m.Name {
			continue
		}
		tcp, udp, all := peerPorts(c, m.Machine, peer, embedded)
		for _, from := range Sources(m, peer) {
			if all {
				add(op.FirewallRule{From: from})
				continue
			}
			ports(from, "tcp", tcp...)
			ports(from, "udp", udp...)
		}
	}
	return rules
}

const bgpPort = "179"

// peerPorts gives what m must accept from another machine. all is for what has no ports, or none that we know.
func peerPorts(c *spec.Cluster, m, peer spec.Machine, embeddedRegistry bool) (tcp, udp []string, all bool) {
	tcp = []string{strconv.Itoa(op.KubeletPort)}
	if m.Role == spec.ControlPlane && peer.Role == spec.ControlPlane {
		tcp = append(tcp, fmt.Sprintf("%d-%d", op.EtcdClientPort, op.EtcdPeerPort))
	}
	if embeddedRegistry {
		tcp = append(tcp, "5001", strconv.Itoa(op.APIPort))
	}
	if c.LoadBalancer.Provider == spec.BalancerMetalLB {
		const memberlist = "7946"
		tcp, udp = append(tcp, memberlist), append(udp, memberlist)
	}
	switch cni := c.Network.CNI; cni.Provider {
	case spec.CNIFlannel:
		udp = append(udp, map[spec.FlannelBackend][]string{spec.FlannelVXLAN: {"8472"}, spec.FlannelWireGuard: {"51820-51821"}}[cni.Backend]...)
	case spec.CNICalico:
		const typha, vxlan = "5473", "4789"
		tcp, udp = append(tcp, bgpPort, typha), append(udp, vxlan)
		// ufw has no name for IP in IP.
		all = cni.Pool.Encapsulation == spec.IPIP || cni.Pool.Encapsulation == spec.IPIPCrossSubnet
	case spec.CNICilium:
		const health, hubble, vxlan, geneve = "4240", "4244", "8472", "6081"
		tcp = append(tcp, health, hubble)
		if cni.Routing != spec.RoutingNative {
			udp = append(udp, vxlan, geneve)
		}
	case spec.CNINone:
		all = true
	case spec.CNIDirect:
	}
	return tcp, udp, all
}

func nodePorts(c *spec.Cluster) string {
	const flag = "service-node-port-range"
	given := cmp.Or(
		controlPlaneArg(c, func(spec.Machine) spec.Args { return c.Kubernetes.APIServer.Args }, flag),
		controlPlaneArg(c, func(m spec.Machine) spec.Args { return m.K3s.ServerArgs }, flag))
	var first, n uint16
	if _, err := fmt.Sscanf(given, "%d-%d", &first, &n); err == nil && first < n {
		return fmt.Sprintf("%d-%d", first, n)
	}
	if _, err := fmt.Sscanf(given, "%d+%d", &first, &n); err == nil && first < first+n {
		return fmt.Sprintf("%d-%d", first, first+n)
	}
	return "30000-32767"
}

// controlPlaneArg gives a flag's value on the first control plane that has it.
func controlPlaneArg(c *spec.Cluster, args func(spec.Machine) spec.Args, flag string) string {
	for _, m := range c.Machines {
		if values := args(m)[flag]; m.Role == spec.ControlPlane && len(values) > 0 {
			return values[len(values)-1]
		}
	}
	return ""
}

// EmbedsRegistry reports whether k3s's nodes serve images to each other.
func EmbedsRegistry(c *spec.Cluster) bool {
	return controlPlaneArg(c, func(m spec.Machine) spec.Args { return m.K3s.ServerArgs }, "embedded-registry") == "true"
}

func portList(ports []string) string {
	first := func(port string) int {
		text, _, _ := strings.Cut(port, "-")
		n, _ := strconv.Atoi(text)
		return n
	}
	return strings.Join(slices.SortedFunc(slices.Values(ports), func(a, b string) int { return cmp.Compare(first(a), first(b)) }), ",")
}
