package spec

import (
	"fmt"
	"strings"
	"testing"
)

const (
	metallb = "loadBalancer:\n  provider: metallb\n  "
	onePool = "pools: [{addresses: [192.0.2.200]}]\n  "
	oneBGP  = "bgp: {asn: 64513, peers: [{address: 192.0.2.1, asn: 64512}]}"
	kubeVIP = "endpoint:\n  address: 192.0.2.100\n  vip:\n    provider: kube-vip\n    "
	dual    = "network:\n  pods: [10.1.0.0/16, 'fd00::/56']\n"
	only6   = "network: {pods: ['fd00::/56']}\nmachines: [{name: a, role: control-plane, address: '2001:db8::11'}]\n"
)

func pool(addresses string) string { return metallb + "pools: [{addresses: [" + addresses + "]}]" }

func peer(fields string) string {
	return metallb + onePool + "bgp: {asn: 64513, peers: [{" + fields + "}]}"
}

var providerMistakes = []struct{ body, want string }{
	{"network: {cni: {hubble: true}}", "is for cilium, and the provider is direct by default"},
	{"network: {cni: {provider: none, version: 1.2.3}}", "is for flannel, calico or cilium, and the provider is none;"},
	{"network: {cni: {provider: cilium, pool: {blockSize: 24}}}", "pool: is for calico"},
	{"network: {cni: {provider: calico, backend: vxlan}}", "backend: is for flannel"},
	{"network: {cni: {provider: cilum, hubble: true}}", `did you mean "cilium"?`},
	{k3s + "network: {cni: {version: 0.28.9}}", "flannel is built into it"},
	{"network: {cni: {provider: flannel, interface: 'eth 0'}}", "not the name of a network interface"},
	{"network: {cni: {provider: cilium, interface: auto}}", "leave the field out to have one picked"},
	{"network: {cni: {provider: cilium, routing: routed}}", "routed is no mode of Cilium"},
	{"network: {cni: {provider: cilium, envoy: maybe}}", "must be true or false"},
	{"network: {cni: {provider: cilium, bpfMasquerade: true}}", "needs kubeProxyReplacement"},
	{"network: {cni: {provider: cilium, loadBalancerAlgorithm: maglev}}", "maglev works only where"},
	{"network: {cni: {provider: cilium, loadBalancerMode: dsr}}", "dsr works only where"},
	{"network: {cni: {provider: cilium, loadBalancerMode: hybrid}}", "hybrid works only where"},
	{"network: {cni: cilium}\n" + k8s + "kubeProxy: {mode: none}", "set network.cni.kubeProxyReplacement"},
	{"network: {cni: calico}\n" + k8s + "kubeProxy: {mode: none}", "dataplane to ebpf"},
	{"network: {cni: flannel}\n" + k8s + "kubeProxy: {mode: none}", "the flannel CNI doesn't replace"},
	{"network: {cni: {provider: calico, dataplane: ebpf}}\n" + k8s + "kubeProxy: {mode: iptables}", "would fight over Services with calico"},
	{dual + "  cni: {provider: calico, pool: {encapsulation: IPIPCrossSubnet}}", "carries no IPv6"},
	{"network: {cni: {provider: calico, pool: {blockSize: 19}}}", "from 20 to 32"},
	{"network: {pods: [10.1.0.0/22], cni: {provider: calico, pool: {blockSize: 21}}}", "larger than the pod range"},
	{cp1 + "- {name: w, role: worker, address: 192.0.2.2}\nnetwork: {pods: [10.1.0.0/22], cni: {provider: calico, pool: {blockSize: 22}}}", "room for 1 blocks"},

	{"endpoint: {address: 192.0.2.100, vip: {version: 1.2.3}}", "is for kube-vip, and the provider is builtin"},
	{"endpoint: {vip: kube-vip}", "is needed with endpoint.vip"},
	{"endpoint: {address: 192.0.2.11, vip: kube-vip}", "the kube-vip provider needs a free one"},
	{"endpoint: {address: api.example.com, vip: kube-vip}", "the kube-vip provider holds an IP address"},
	{kubeVIP + "bgp: {asn: 1, peers: [{address: 192.0.2.1, asn: 2, password: 'hunter2:a'}]}", "colon or comma"},
	{kubeVIP + "version: 1.2.3\nloadBalancer:\n  provider: kube-vip\n  " + onePool + "version: 1.2.2", "one version of kube-vip"},
	{kubeVIP + oneBGP + "\n" + metallb + onePool + oneBGP, "one session with each control plane"},
	{kubeVIP + oneBGP + "\nnetwork: {cni: cilium}\nloadBalancer:\n  provider: cilium\n  " + onePool + oneBGP, "also a peer in endpoint.vip.bgp"},

	{"loadBalancer: servicelb", "servicelb is part of k3s"},
	{k3s + "loadBalancer: servicelb\nk3s: {disable: [servicelb]}", "servicelb is the loadBalancer.provider"},
	{k3s + "loadBalancer: {pools: [{addresses: [192.0.2.200]}]}", "the provider is servicelb by default"},
	{"loadBalancer:\n  " + onePool + oneBGP + "\n  provider: cilium", "come from its CNI, and that is direct"},
	{"network: {cni: cilium}\nloadBalancer: {provider: cilium, pools: [{addresses: [192.0.2.200]}]}", "bgp: is needed with cilium"},
	{metallb + onePool + "classOnly: true", "is for kube-vip, and the provider is metallb"},
	{metallb + onePool + oneBGP + "\n  interfaces: [eth0]", "is for layer 2"},
	{"loadBalancer:\n  provider: kube-vip\n  " + onePool + "interfaces: [a, b]", "on one interface"},
	{"loadBalancer: {provider: kube-vip, pools: [{addresses: [192.0.2.200], autoAssign: false}]}", "autoAssign: is for metallb"},

	{"loadBalancer: metallb", "needs addresses to give out"},
	{metallb + "pools: [{name: a}]", `missing field "addresses"`},
	{pool(""), "addresses: is empty"},
	{pool("192.0.2.220-192.0.2.200"), "write 192.0.2.200-192.0.2.220"},
	{pool("192.0.2.200-220"), "a whole address at each end"},
	{pool("'192.0.2.200,192.0.2.201'"), "several ranges"},
	{pool("'192.0.2.200-2001:db8::1'"), "starts in IPv4 and ends in IPv6"},
	{pool("192.0.2.201/29"), "write 192.0.2.200/29 for all of it"},
	{pool("'2001:db8::/120'"), "is IPv6, but the cluster is IPv4"},
	{pool("127.0.0.0/24"), "starts at a loopback address"},
	{pool("192.0.2.200/29, 192.0.2.207-192.0.2.210"), "overlaps 192.0.2.200/29, on line 6"},
	{pool("10.244.255.255"), "10.244.0.0/16 of network.pods"},
	{pool("10.0.0.1-10.96.0.0"), "10.96.0.0/12 of network.services"},
	{pool("192.0.2.0/24"), "192.0.2.11, the address of cp1"},
	{"endpoint: {address: 192.0.2.100}\n" + pool("192.0.2.100-192.0.2.110"), "192.0.2.100, the API's address"},
	{metallb + oneBGP + "\n  pools: [{addresses: [192.0.2.0/30]}]", "a BGP peer"},
	{metallb + "pools: [{name: a, addresses: [192.0.2.200]}, {addresses: [192.0.2.201]}]", "there are several pools"},
	{metallb + "pools: [{name: a, addresses: [192.0.2.200]}, {name: a, addresses: [192.0.2.201]}]", `"a" is already in this list`},
	{metallb + "pools: [{name: A, addresses: [192.0.2.200]}]", "must be a DNS label"},
	{metallb + "pools: [{addresses: [192.0.2.200], namespaces: [a.b]}]", "must be a namespace's name"},

	{metallb + onePool + "bgp: {asn: 64513}", "needs a router"},
	{metallb + onePool + "bgp: {peers: [{address: 192.0.2.1, asn: 1}]}", "write the cluster's own number"},
	{peer("address: 192.0.2.1"), `missing field "asn"`},
	{peer("asn: 1"), `missing field "address"`},
	{peer("address: 192.0.2.1, asn: 0"), "from 1 to 4294967294"},
	{peer("address: 192.0.2.1, asn: 4294967295"), "from 1 to 4294967294"},
	{peer("address: 192.0.2.1, asn: 23456"), "23456 is reserved"},
	{peer("address: 'fe80::1', asn: 1"), "is a link-local address"},
	{peer("address: 192.0.2.1, asn: 1}, {address: 192.0.2.1, asn: 2"), `"192.0.2.1" is already in this list`},
	{peer("address: 192.0.2.1, asn: 1, password: " + strings.Repeat(password, 12)), "80 bytes"},
	{"network: {cni: {provider: calico, pool: {encapsulation: None}}}\n" + peer("address: 192.0.2.11, asn: 1"), "Calico already speaks BGP"},
	{metallb + onePool + "bgp: {asn: 1, routerID: '::1', peers: [{address: 192.0.2.1, asn: 1}]}", "written as an IPv4 address"},
	{only6 + pool("'2001:db8:1::/120'") + "\n  backend: frr-k8s\n  bgp: {asn: 1, peers: [{address: '2001:db8::1', asn: 2}]}", "routerID: is needed"},
	{dual + pool("'2001:db8:1::/120'") + "\n  " + oneBGP + "\n  backend: native", "takes no IPv6 pool or peer"},
	{dual + "loadBalancer: {provider: metallb, pools: [{addresses: [192.0.2.200]}], bgp: {asn: 1, peers: [{address: '2001:db8::1', asn: 2}]}}", "write backend: frr-k8s"},
}

func TestProvidersAccepted(t *testing.T) {
	for _, body := range []string{
		k3s + "network: {cni: direct}\nendpoint: {address: 192.0.2.100, vip: builtin}",
		k3s + "network: {cni: {backend: wireguard, interface: eth1}}",
		"network: {cni: {provider: cilium, kubeProxyReplacement: true}}\n" + k8s + "kubeProxy: {mode: none}",
		"network: {cni: {provider: calico, pool: {encapsulation: IPIP}}}\n" + metallb + onePool + oneBGP,
		kubeVIP + oneBGP + "\n" + peer("address: 192.0.2.2, asn: 4200000000"),
		kubeVIP + oneBGP + "\n" + metallb + onePool,
		kubeVIP + oneBGP + "\nloadBalancer:\n  provider: kube-vip\n  " + onePool + oneBGP,
		cp1 + "- {name: w, role: worker, address: w}\n" + kubeVIP + oneBGP + "\n" + metallb + onePool + oneBGP,
		pool("192.0.2.200/29, 192.0.2.208 - 192.0.2.210, 192.0.2.12"),
		dual + pool("'2001:db8:1::/120'"),
		only6 + pool("'2001:db8:1::/120'") + "\n  backend: frr\n  bgp: {asn: 1, routerID: 192.0.2.1, peers: [{address: '2001:db8::1', asn: 2}]}",
	} {
		same(t, []Problem(nil), mustParse(t, file(body)).Warnings())
	}
}

func TestProviderDefaults(t *testing.T) {
	for body, want := range map[string]string{
		"network: {cni: flannel}": `{"provider":"flannel","backend":"vxlan"} iptables none`,
		"network: {cni: {provider: calico, dataplane: ebpf, pool: {natOutgoing: false}}}": `{"provider":"calico","dataplane":"ebpf","pool":` +
			`{"blockSize":26,"blockSizeV6":122,"encapsulation":"VXLANCrossSubnet","natOutgoing":false,"nodeSelector":"all()"}} none none`,
		"network: {cni: {provider: cilium, kubeProxyReplacement: true}}": `{"provider":"cilium","routing":"tunnel","kubeProxyReplacement":true,` +
			`"loadBalancerAlgorithm":"random","loadBalancerMode":"snat","envoy":true} none none`,
		k3s: `{"provider":"flannel","backend":"vxlan"} iptables servicelb`,
		k3s + "k3s: {disable: [servicelb]}\nnetwork: {cni: none}": `{"provider":"none"} iptables none`,
	} {
		c := mustParse(t, file(body))
		same(t, want, fmt.Sprint(asJSON(t, c.Network.CNI), " ", c.Kubernetes.KubeProxy.Mode, " ", c.LoadBalancer.Provider))
	}
	same(t, `{"provider":"metallb","pools":[{"name":"default","addresses":["192.0.2.200-192.0.2.200"],"autoAssign":true}],`+
		`"bgp":{"asn":64513,"peers":[{"address":"192.0.2.1","asn":64512,"port":179}]},"backend":"native"}`,
		asJSON(t, mustParse(t, file(metallb+onePool+oneBGP)).LoadBalancer))

	c := mustParse(t, file(kubeVIP+"version: 1.2.3\nloadBalancer:\n  provider: kube-vip\n  "+onePool))
	same(t, "192.0.2.100 1.2.3", fmt.Sprint(c.Endpoint.VIP.Address, c.LoadBalancer.Version))
}

func TestServicesFollowPods(t *testing.T) {
	for body, want := range map[string]string{
		k3s:   "[10.42.0.0/16] [10.43.0.0/16] false",
		only6: "[fd00::/56] [fd00:10:96::/112] true",
		k3s + "network: {pods: ['fd00::/56', 10.1.0.0/16]}": "[fd00::/56 10.1.0.0/16] [fd00:10:43::/112 10.43.0.0/16] true",
	} {
		c := mustParse(t, file(body))
		same(t, want, fmt.Sprint(c.Network.Pods, c.Network.Services, *c.Machines[0].Host.IPv6Forwarding))
	}
}

func TestRangeEnds(t *testing.T) {
	for text, want := range map[string]string{
		"192.0.2.64/27": "192.0.2.64 192.0.2.95", "192.0.2.1/32": "192.0.2.1 192.0.2.1", "2001:db8::/117": "2001:db8:: 2001:db8::7ff",
	} {
		r, err := ParseRange(text)
		same(t, text+" "+want+" <nil>", fmt.Sprint(r, r.First, r.Last, err))
	}
}
