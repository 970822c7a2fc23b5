package spec

// CNI says what connects pods. A provider's name alone is short for {provider: NAME}.
type CNI struct {
	// direct routes between machines on one layer-2 segment, and has no NetworkPolicy; none leaves the choice to you.
	// Default: direct; flannel in a cloud, and with k3s, which has its own.
	Provider CNIProvider `json:"provider,omitempty"`

	Release

	// flannel, calico, cilium: the interface for traffic between nodes. Default: the one with the node's address.
	Interface string `json:"interface,omitempty"`

	// flannel: how packets get from node to node. Default: vxlan.
	Backend FlannelBackend `json:"backend,omitempty"`

	// calico: what filters and forwards. ebpf also replaces kube-proxy. Default: iptables.
	Dataplane Dataplane `json:"dataplane,omitempty"`
	// calico: the settings of its address pools, one for each of network.pods.
	Pool CalicoPool `json:"pool,omitzero"`

	// cilium: native needs one layer-2 segment, or routers that know the pod ranges. Default: tunnel.
	Routing Routing `json:"routing,omitempty"`
	// cilium: route Services itself, with no kube-proxy.
	KubeProxyReplacement bool `json:"kubeProxyReplacement,omitempty"`
	// cilium: masquerade in BPF, not with iptables. Needs kubeProxyReplacement.
	BPFMasquerade bool `json:"bpfMasquerade,omitempty"`
	// cilium: how it picks a Service's pod. maglev needs kubeProxyReplacement. Default: random.
	LoadBalancerAlgorithm Algorithm `json:"loadBalancerAlgorithm,omitempty"`
	// cilium: how replies get back to a client. All but snat need kubeProxyReplacement, and make a tunnel use Geneve. Default: snat.
	LoadBalancerMode ReplyMode `json:"loadBalancerMode,omitempty"`
	// cilium: run Hubble, with its relay and web page.
	Hubble bool `json:"hubble,omitempty"`
	// cilium: run Envoy in pods of its own. Default: true.
	Envoy *bool `json:"envoy,omitempty"`
}

// CNIWorkloads starts the name of the DaemonSet of each CNI that is an add-on.
var CNIWorkloads = map[CNIProvider]string{CNIFlannel: "kube-flannel", CNICalico: "calico-node", CNICilium: "cilium"}

// ReplacesKubeProxy reports whether the provider routes Services itself.
func (c CNI) ReplacesKubeProxy() bool {
	return c.Provider == CNICilium && c.KubeProxyReplacement || c.Provider == CNICalico && c.Dataplane == DataplaneEBPF
}

// CNIProvider names a pod network.
type CNIProvider string

// The pod networks.
const (
	CNIDirect  CNIProvider = "direct"
	CNIFlannel CNIProvider = "flannel"
	CNICalico  CNIProvider = "calico"
	CNICilium  CNIProvider = "cilium"
	CNINone    CNIProvider = "none"
)

// FlannelBackend is how flannel carries packets.
type FlannelBackend string

// The backends of flannel.
const (
	FlannelVXLAN     FlannelBackend = "vxlan"
	FlannelHostGW    FlannelBackend = "host-gw"
	FlannelWireGuard FlannelBackend = "wireguard"
)

// Dataplane is what Calico programs in the kernel.
type Dataplane string

// The dataplanes of Calico.
const (
	DataplaneIPTables Dataplane = "iptables"
	DataplaneNFTables Dataplane = "nftables"
	DataplaneEBPF     Dataplane = "ebpf"
)

// CalicoPool is the settings of Calico's address pools.
type CalicoPool struct {
	// The prefix length of the IPv4 blocks that nodes take. Default: 26.
	BlockSize uint8 `json:"blockSize,omitempty" jsonschema:"minimum=20,maximum=32"`
	// The same for IPv6. Default: 122.
	BlockSizeV6 uint8 `json:"blockSizeV6,omitempty" jsonschema:"minimum=116,maximum=128"`
	// How packets get from node to node. IPIP carries no IPv6. Default: VXLANCrossSubnet.
	Encapsulation Encapsulation `json:"encapsulation,omitempty"`
	// Masquerade what leaves the pod network. Default: true.
	NATOutgoing *bool `json:"natOutgoing,omitempty"`
	// The nodes that use the pools, as a Calico selector. Default: all().
	NodeSelector string `json:"nodeSelector,omitempty"`
}

// Encapsulation is how Calico carries packets, in its own spelling.
type Encapsulation string

// The encapsulations of Calico.
const (
	VXLAN            Encapsulation = "VXLAN"
	VXLANCrossSubnet Encapsulation = "VXLANCrossSubnet"
	IPIP             Encapsulation = "IPIP"
	IPIPCrossSubnet  Encapsulation = "IPIPCrossSubnet"
	Unencapsulated   Encapsulation = "None"
)

// Routing is how Cilium carries packets.
type Routing string

// The routing modes of Cilium.
const (
	RoutingNative Routing = "native"
	RoutingTunnel Routing = "tunnel"
)

// Algorithm is how Cilium picks a Service's pod.
type Algorithm string

// The algorithms of Cilium.
const (
	Random Algorithm = "random"
	Maglev Algorithm = "maglev"
)

// ReplyMode is how Cilium gets a pod's replies back to a client.
type ReplyMode string

// The load balancer modes of Cilium.
const (
	SNAT   ReplyMode = "snat"
	DSR    ReplyMode = "dsr"
	Hybrid ReplyMode = "hybrid"
)
