package catalog_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"slipway.dev/slipway/internal/addon"
	"slipway.dev/slipway/internal/addon/catalog"
	"slipway.dev/slipway/internal/addon/catalog/catalogtest"
	"slipway.dev/slipway/internal/spec"
)

const (
	pools   = "pools: [{addresses: [192.0.2.200-192.0.2.220]}]"
	metalLB = "loadBalancer: {provider: metallb, " + pools + "}\n"
	dual    = `pods: [10.244.0.0/16, "fd00:244::/56"]`
	pools6  = `pools: [{addresses: ["2001:db8:1::/120"]}]`
	oneNode = "machines: [{name: cp1, role: control-plane, address: 192.0.2.11}]\n"
)

// file completes a part of a cluster file.
func file(part string) string {
	part = "apiVersion: slipway.dev/v1\nkind: Cluster\nname: test\n" + part + "\n"
	if !strings.Contains(part, "kubernetes:") {
		part += "kubernetes: {version: 1.34.3}\n"
	}
	if !strings.Contains(part, "machines:") {
		part += oneNode
	}
	return part
}

func bgp(peer string) string {
	return "bgp: {asn: 64513, peers: [{address: 192.0.2.1, asn: 64512, " + peer + "}]}"
}

func kubeVIP(options string) string {
	return "endpoint: {address: 192.0.2.100, vip: {provider: kube-vip, " + options + "}}\n"
}

func cni(provider, options string) string {
	return "network: {cni: {provider: " + provider + ", " + options + "}}\n"
}

func TestSettings(t *testing.T) {
	const worker = "machines: [{name: cp1, role: control-plane, address: 192.0.2.11}, {name: w1, role: worker, address: 192.0.3.21, "
	for name, test := range map[string]struct {
		file      string
		want, not []string
	}{
		"speakers on control planes that take pods": {file: metalLB, want: []string{"ignoreExcludeLB: true", "controller: {}"}},
		"the user's exclusion holds": {
			file: metalLB + "labels: {node.kubernetes.io/exclude-from-external-load-balancers: ''}", want: []string{"ignoreExcludeLB: false"},
		},
		"no node is free of taints": {
			file: metalLB + worker + "taints: [gpu:NoSchedule]}]", want: []string{"controller:\n  tolerations:\n  - key: gpu", "ignoreExcludeLB: false"},
		},
		"a pool that must be asked for": {
			file: "loadBalancer: {provider: metallb, pools: [{addresses: [192.0.2.200], autoAssign: false}]}",
			want: []string{"autoAssign: false", "- 192.0.2.200"},
		},
		"iBGP is never multihop": {
			file: "loadBalancer: {provider: metallb, " + pools + ", bgp: {asn: 64512, peers: [{address: 192.0.2.1, asn: 64512, multihop: true, port: 1179}]}}",
			want: []string{"peerPort: 1179", "BGPAdvertisement"}, not: []string{"ebgpMultiHop", "L2Advertisement", "dualStack"},
		},
		"IPv6 over an IPv4 session with MetalLB": {
			file: "network: {" + dual + "}\nloadBalancer: {provider: metallb, backend: frr-k8s, " + pools6 + ", " + bgp("") + "}",
			want: []string{"dualStackAddressFamily: true", "frrk8s:\n  enabled: true", "frr:\n    enabled: false"},
		},
		"and with Cilium": {
			file: "network: {cni: cilium, " + dual + "}\nloadBalancer: {provider: cilium, " + pools6 + ", " + bgp("") + "}",
			want: []string{"afi: ipv4", "afi: ipv6"}, not: []string{"PodCIDR\n"},
		},
		"one operator on one node": {file: "network: {cni: cilium}", want: []string{"replicas: 1"}, not: []string{"k8sServiceHost"}},
		"k3s's loopback with IPv6": {
			file: catalogtest.Mix{Distribution: "k3s", CNI: "cilium/dsr", VIP: "none", Balancer: "none", Family: "ipv6"}.File(),
			want: []string{"k8sServiceHost: ::1", "k8sServicePort: 6444"},
		},
		"Calico finds a named API without cluster DNS": {
			file: cni("calico", "dataplane: ebpf") + "endpoint: {address: api.example.test, port: 8443, vip: none}",
			want: []string{"host: api.example.test", `port: "8443"`, "dnsPolicy: Default", "- svc.cluster.local"},
		},
		"IPIP needs BGP": {file: cni("calico", "pool: {encapsulation: IPIP}"), want: []string{"bgp: Enabled", "kubernetes: NodeInternalIP"}},
		"Typha starts on a tainted node that is not ready": {
			file: "network: {cni: calico}\ntaints: [edge:NoExecute]", want: []string{"key: edge", "key: node.kubernetes.io/not-ready"},
		},
		"flannel on two segments": {
			file: "network: {cni: flannel}\n" + worker + "}]", want: []string{`--iface-regex=^192\.0\.2\.` + "\n", `--iface-regex=^192\.0\.3\.`},
		},
		"flannel's options": {
			file: cni("flannel", "interface: eth1, backend: wireguard") + "kubernetes: {version: 1.34.3, kubeProxy: {mode: nftables}}",
			want: []string{"--iface=eth1", "backend: wireguard", "enableNFTables: true"}, not: []string{"regex"},
		},
		"flannel with unknown addresses": {
			file: "network: {cni: flannel}\nmachines: [{name: cp1, role: control-plane, address: cp1.example.test}]", not: []string{"--iface"},
		},
		"kube-vip's overrides": {
			file: kubeVIP("version: 1.1.0, values: {image: {repository: r.example.test/vip}, env: {vip_leaseduration: 5, vip_arpRate: 4200000000, port: null}}"),
			want: []string{"image: r.example.test/vip:v1.1.0", "name: vip_leaseduration\n          value: \"5\"", `value: "4200000000"`},
			not:  []string{"name: port", "ClusterRole"},
		},
		"two instances on a node, for one class": {
			file: kubeVIP("") + "loadBalancer: {provider: kube-vip, classOnly: true, " + pools + ", values: {cloudProvider: {image: {tag: v9}, config: {allow-share-global: true}}}}",
			want: []string{
				"value: :2112", "value: :2113", "name: lb_class_only\n          value: \"true\"",
				"name: KUBEVIP_ENABLE_LOADBALANCERCLASS\n          value: \"true\"", "cloud-provider:v9", `allow-share-global: "true"`,
			},
			not: []string{"cloudProvider"},
		},
		"with no provider, Cilium's own IPAM is the user's": {
			file: cni("cilium", "values: {nodeIPAM: {enabled: true}, routingMode: ''}"), want: []string{"enableLBIPAM: true"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			if !strings.HasPrefix(test.file, "apiVersion") {
				test.file = file(test.file)
			}
			addons, err := catalogtest.Load(test.file)
			if err != nil {
				t.Fatal(err)
			}
			got := show(addons, true)
			for _, text := range test.want {
				if !strings.Contains(got, text) {
					t.Errorf("%q is not in:\n%s", text, got)
				}
			}
			for _, text := range test.not {
				if strings.Contains(got, text) {
					t.Errorf("%q is in:\n%s", text, got)
				}
			}
		})
	}
}

func TestRefusals(t *testing.T) {
	t.Setenv("ODD_PASSWORD", "hunter:2")
	services := func(options string) string { return "loadBalancer: {provider: kube-vip, " + options + "}" }
	for part, want := range map[string]string{
		cni("cilium", "values: {bpf: {loadBalancer: {mode: dsr}}}"):                                                    "the right one is loadBalancer.mode, which network.cni.loadBalancerMode sets",
		cni("cilium", "values: {bpf.loadBalancer.algorithm: maglev}"):                                                  "the right one is loadBalancer.algorithm",
		cni("cilium", "values: {routingMode: routed}"):                                                                 `network.cni.values.routingMode: Cilium has no "routed"; choose native or tunnel`,
		cni("cilium", "values: {enableLBIPAM: true}") + metalLB:                                                        "values.enableLBIPAM: this would start a second load balancer beside metallb",
		cni("cilium", "values: {nodeIPAM: {enabled: true}}") + metalLB:                                                 "values.nodeIPAM.enabled: this would start",
		cni("cilium", "values: {extraConfig: {enable-lb-ipam: 'true'}}") + metalLB:                                     "values.extraConfig.enable-lb-ipam: this would start",
		cni("calico", "values: {installation: {calicoNetwork: {ipPools: [{allowedUses: [LoadBalancer]}]}}}") + metalLB: "allowedUses: this would start",
		kubeVIP("values: {env: {svc_enable: true}}") + metalLB:                                                         "endpoint.vip.values.env.svc_enable: this would start",
		cni("cilium", "kubeProxyReplacement: true, values: {kubeProxyReplacement: false}"):                             "nothing would route Services",
		cni("cilium", "routing: native, values: {routingMode: tunnel}"):                                                "autoDirectNodeRoutes",
		cni("cilium", "values: {autoDirectNodeRoutes: true}"):                                                          "autoDirectNodeRoutes",
		cni("cilium", "kubeProxyReplacement: true, values: {loadBalancer: {mode: hybrid}}"):                            "set network.cni.loadBalancerMode",
		cni("calico", "version: 3.31.0"):                                                                               "choose 3.32.0 or later",
		cni("calico", "chart: /charts/calico.tgz"):                                                                     "Calico has two charts",
		kubeVIP(bgp("port: 1179")):                                                                                     "179",
		kubeVIP(bgp("password: {env: ODD_PASSWORD}")):                                                                  "colon",
		kubeVIP(bgp("password: {env: NO_SUCH_PASSWORD}")):                                                              "endpoint.vip.bgp.peers[0].password: the environment variable NO_SUCH_PASSWORD",
		"network: {" + dual + "}\n" + services(pools6+", "+bgp("")):                                                    "same IP family",
		`network: {pods: ["fd00:244::/56", 10.244.0.0/16]}` + "\n" + services(pools+", "+bgp("")):                      "routerID",
		services("pools: [{addresses: [192.0.2.200], namespaces: [a, b]}]"):                                            "a pool for each namespace",
		services("pools: [{addresses: [192.0.2.200], namespaces: [global]}]"):                                          "global",
		kubeVIP(bgp("")) + "loadBalancer: {provider: metallb, " + pools + ", " + bgp("") + "}":                         "session",
		services(pools + ", values: {cloudProvider: 3}"):                                                               "write a mapping",
		kubeVIP(bgp("")) + services(pools+", "+strings.Replace(bgp(""), "64513", "64514", 1)):                          "the same asn",
	} {
		_, err := catalogtest.Load(file(part))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter") {
			t.Errorf("%s\ngot %v, want an error with %q", part, err, want)
		}
	}
}

func TestVersionsAndCharts(t *testing.T) {
	const repository = "https://docs.tigera.io/calico/charts"
	for _, test := range []struct{ options, installed, version, operator, crds string }{
		{"", "", "3.32.1", repository + " tigera-operator v3.32.1", repository + " crd.projectcalico.org.v1 v3.32.1"},
		{"", "3.32.0", "3.32.0", repository + " tigera-operator v3.32.0", repository + " crd.projectcalico.org.v1 v3.32.0"},
		{
			"version: 3.33.0, chart: 'https://m.test/c'", "3.32.0", "3.33.0",
			"https://m.test/c tigera-operator v3.33.0", "https://m.test/c crd.projectcalico.org.v1 v3.33.0",
		},
		{"chart: 'oci://m.test:5000/tigera-operator'", "", "3.32.1", "oci://m.test:5000/tigera-operator v3.32.1", "oci://m.test:5000/crd.projectcalico.org.v1 v3.32.1"},
		{"chart: 'oci://m.test/tigera-operator:v3'", "", "3.32.1", "oci://m.test/tigera-operator:v3", "oci://m.test/crd.projectcalico.org.v1:v3"},
		{"chart: /c/tigera-operator-v3.32.1.tgz", "", "3.32.1", "/c/tigera-operator-v3.32.1.tgz", "/c/crd.projectcalico.org.v1-v3.32.1.tgz"},
	} {
		c := must(spec.Parse("cluster.yaml", []byte(file(cni("calico", test.options)))))
		addons := must(catalog.For(catalog.Input{Cluster: c, Installed: map[string]string{"calico": test.installed}}))
		for i, want := range []string{test.crds, test.operator} {
			a := addons[i]
			got := strings.Join(strings.Fields(string(a.Chart.URL)+" "+a.Chart.Name+" "+a.Chart.Version), " ")
			if got != want || a.Version != test.version {
				t.Errorf("{%s}, with %q installed: got %s of %s, want %s of %s", test.options, test.installed, a.Version, got, test.version, want)
			}
		}
	}
}

func TestCiliumSkipsNoMinorVersion(t *testing.T) {
	c := must(spec.Parse("cluster.yaml", []byte(file(cni("cilium", "version: 1.20.0")))))
	for installed, refused := range map[string]bool{"": false, "1.19.4": false, "1.21.0": false, "1.18.9": true, "1.22.0": true} {
		if _, err := catalog.For(catalog.Input{Cluster: c, Installed: map[string]string{"cilium": installed}}); (err != nil) != refused {
			t.Errorf("from %q: got %v", installed, err)
		}
	}
}

func TestMirrorIsOnlyForUpstreamsCharts(t *testing.T) {
	for part, want := range map[string]bool{
		cni("flannel", ""): true, cni("calico", ""): true, cni("cilium", ""): true, metalLB: true,
		cni("calico", "chart: 'https://m.test/c'"): false, kubeVIP(""): false,
	} {
		for _, a := range must(catalogtest.Load(file(part))) {
			if a.Upstream != want {
				t.Errorf("%s%s: Upstream is %t", part, a.Name, a.Upstream)
			}
		}
	}
}

func TestKubeVIPsAnnouncerGoesWithItsAllocator(t *testing.T) {
	addons := must(catalogtest.Load(file("loadBalancer: {provider: kube-vip, " + pools + "}")))
	if allocator, announcer := addons[0], addons[1]; allocator.Role != addon.Allocator || !slices.Contains(announcer.Needs, allocator.Name) {
		t.Errorf("%s, which needs %v, could stay when %s is removed", announcer.Name, announcer.Needs, allocator.Name)
	}
}

func TestPasswordsAreOnlyInSecrets(t *testing.T) {
	for _, part := range []string{
		kubeVIP(bgp("password: {file: /password}")),
		"loadBalancer: {provider: metallb, " + pools + ", " + bgp("password: {file: /password}") + "}",
		"network: {cni: cilium}\nloadBalancer: {provider: cilium, " + pools + ", " + bgp("password: {file: /password}") + "}",
	} {
		with := func(password string, err error) (addon.Addon, error) {
			c := must(spec.Parse("cluster.yaml", []byte(file(part))))
			addons, err := catalog.For(catalog.Input{Cluster: c, Reveal: func(spec.Secret) ([]byte, error) { return []byte(password), err }})
			if err != nil {
				return addon.Addon{}, err
			}
			return addons[len(addons)-1], nil
		}
		a, other := must(with("hunter2\n", nil)), must(with("hunter3\n", nil))
		if got := show([]addon.Addon{{Before: a.Before}}, false); !strings.Contains(got, ": aHVudGVyMg==\n") {
			t.Errorf("%s: the Secret lacks the password, without its line's end:\n%s", a.Name, got)
		}
		a.Before, other.Before = nil, nil
		got := show([]addon.Addon{a}, true)
		if strings.Contains(got, "hunter") || strings.Contains(got, "aHVudGVy") {
			t.Errorf("%s shows the password outside its Secret:\n%s", a.Name, got)
		}
		// Only kube-vip reads it once, at its start.
		if restarts := got != show([]addon.Addon{other}, true); restarts != (a.Name == "kube-vip") {
			t.Errorf("%s: a new password restarts the pods: %t", a.Name, restarts)
		}
		if _, err := with("", errors.ErrUnsupported); !errors.Is(err, errors.ErrUnsupported) {
			t.Errorf("%s: an unreadable password gave %v", a.Name, err)
		}
	}
}
