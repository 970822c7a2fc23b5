// Package catalogtest makes a cluster file for each mix of distribution, CNI, API address, load
// balancer and IP family.
package catalogtest

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"slipway.dev/slipway/internal/addon"
	"slipway.dev/slipway/internal/addon/catalog"
	"slipway.dev/slipway/internal/spec"
)

// Password is that of every peer that has one.
const Password = "hunter2-of-the-router"

// Mix is one choice of each. A provider's variant follows its name, after a slash.
type Mix struct{ Distribution, CNI, VIP, Balancer, Family string }

var cnis = map[string]string{
	"direct": "direct", "none": "none",
	"flannel":         "flannel",
	"calico":          "calico",
	"calico/nftables": "{provider: calico, dataplane: nftables, pool: {encapsulation: None, natOutgoing: false, nodeSelector: has(pods)}}",
	"calico/ebpf":     "{provider: calico, dataplane: ebpf, interface: br0.7, pool: {encapsulation: VXLAN, blockSize: 24, blockSizeV6: 120}}",
	"cilium":          "cilium",
	"cilium/native": "{provider: cilium, routing: native, interface: eth1, kubeProxyReplacement: true, bpfMasquerade: true, " +
		"loadBalancerAlgorithm: maglev, loadBalancerMode: hybrid, hubble: true}",
	"cilium/dsr": "{provider: cilium, kubeProxyReplacement: true, loadBalancerMode: dsr, envoy: false}",
}

var vips = map[string]string{
	"builtin": "builtin", "none": "none",
	"kube-vip":     "kube-vip",
	"kube-vip/bgp": "{provider: kube-vip, bgp: $BGP1}",
}

// The variants that end in "shared" have the routers of the API address.
var balancers = map[string]string{
	"none": "none", "servicelb": "servicelb",
	"metallb":         "{provider: metallb, pools: $POOLS, interfaces: [eth1]}",
	"metallb/native":  "{provider: metallb, pools: $POOLS, bgp: $BGP2}",
	"metallb/frr":     "{provider: metallb, pools: $POOLS, bgp: $BGP2, backend: frr}",
	"metallb/shared":  "{provider: metallb, pools: $POOLS, bgp: $BGP1, backend: frr-k8s}",
	"kube-vip":        "{provider: kube-vip, pools: $POOLS, interfaces: [eth1], classOnly: true}",
	"kube-vip/bgp":    "{provider: kube-vip, pools: $POOLS, bgp: $BGP2}",
	"kube-vip/shared": "{provider: kube-vip, pools: $POOLS, bgp: $BGP1}",
	"cilium":          "{provider: cilium, pools: $POOLS, bgp: $BGP2, exportPodRanges: true}",
	"cilium/shared":   "{provider: cilium, pools: $POOLS, bgp: $BGP1}",
}

// family is the addresses of one IP family. net is the start of those on the machines' segment.
type family struct{ net, pods, cidr string }

var (
	ipv4     = family{"192.0.2.", "10.244.0.0/16", "198.51.100.16/28"}
	ipv6     = family{"2001:db8::", "fd00:244::/56", "2001:db8:1::/120"}
	families = map[string][]family{"ipv4": {ipv4}, "dual": {ipv4, ipv6}, "ipv6": {ipv6}}
)

// Mixes lists them all, valid or not.
func Mixes() []Mix {
	var all []Mix
	for _, distribution := range []string{"kubeadm", "k3s"} {
		for _, cni := range slices.Sorted(maps.Keys(cnis)) {
			for _, vip := range slices.Sorted(maps.Keys(vips)) {
				for _, balancer := range slices.Sorted(maps.Keys(balancers)) {
					for _, f := range slices.Sorted(maps.Keys(families)) {
						all = append(all, Mix{distribution, cni, vip, balancer, f})
					}
				}
			}
		}
	}
	return all
}

// Provider gives a choice without its variant.
func Provider(choice string) string {
	name, _, _ := strings.Cut(choice, "/")
	return name
}

// Refusal is a part of the error that the mix must get, or empty if it can work.
func (m Mix) Refusal() string {
	switch {
	case m.Balancer == "servicelb" && m.Distribution != "k3s":
		return "servicelb is part of k3s"
	case Provider(m.Balancer) == "cilium" && Provider(m.CNI) != "cilium":
		return "set network.cni to cilium"
	case m.Balancer == "metallb/native" && m.Family != "ipv4":
		return "native BGP takes no IPv6"
	}
	return ""
}

// File gives the cluster file.
func (m Mix) File() string {
	fs := families[m.Family]
	// each repeats a text for every family, with NET, PODS and CIDR filled in.
	each := func(format string) string {
		var items []string
		for _, f := range fs {
			items = append(items, strings.NewReplacer("NET", f.net, "PODS", f.pods, "CIDR", f.cidr).Replace(format))
		}
		return strings.Join(items, ", ")
	}
	bgp := func(router, more string) string {
		id := ""
		if m.Family == "ipv6" {
			id = "routerID: 192.0.2.99, "
		}
		return fmt.Sprintf("{asn: 4200000001, %speers: [%s]}", id, each(`{address: "NET`+router+`", asn: 64512, `+more+`}`))
	}
	file := fmt.Sprintf(`apiVersion: slipway.dev/v1
kind: Cluster
name: mix
kubernetes: {distribution: %s, version: "1.34.3"}
endpoint: {address: "%s100", vip: %s}
network: {cni: %s, pods: [%s], domain: mix.internal}
loadBalancer: %s
machines:
`, m.Distribution, fs[0].net, vips[m.VIP], cnis[m.CNI], each(`"PODS"`), balancers[m.Balancer])
	for i, machine := range []string{"cp1, role: control-plane", "w1, role: worker"} {
		n := fmt.Sprint(11 + i)
		file += fmt.Sprintf("  - {name: %s, address: %q, nodeIPs: [%s]}\n", machine, fs[0].net+n, each(`"NET`+n+`"`))
	}
	return strings.NewReplacer(
		"$POOLS", fmt.Sprintf("[{name: all, addresses: [%s]}, {name: shop, namespaces: [shop], addresses: [%s]}]",
			each(`"NET200-NET220", "NET230"`), each(`"CIDR"`)),
		"$BGP1", bgp("1", "password: "+Password), "$BGP2", bgp("2", "multihop: true, password: "+Password),
	).Replace(file)
}

// Load gives the add-ons of a cluster file, with its secrets revealed.
func Load(file string) ([]addon.Addon, error) {
	c, err := spec.Parse("cluster.yaml", []byte(file))
	if err != nil {
		return nil, err
	}
	return catalog.For(catalog.Input{Cluster: c, Reveal: spec.Secret.Bytes})
}
