package catalog

import (
	"net/netip"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"slipway.dev/slipway/internal/addon"
	"slipway.dev/slipway/internal/spec"
)

// k3sLocalAPIPort leads to the API from the loopback address of every k3s node.
const k3sLocalAPIPort = 6444

type ciliumValues struct {
	IPv4           toggle `json:"ipv4"`
	IPv6           toggle `json:"ipv6"`
	MasqueradeIPv4 bool   `json:"enableIPv4Masquerade"`
	MasqueradeIPv6 bool   `json:"enableIPv6Masquerade"`
	IPAM           struct {
		Mode string `json:"mode"`
	} `json:"ipam"`
	K8s struct {
		RequireV4 bool `json:"requireIPv4PodCIDR"`
		RequireV6 bool `json:"requireIPv6PodCIDR"`
	} `json:"k8s"`

	Routing         spec.Routing `json:"routingMode"`
	Tunnel          string       `json:"tunnelProtocol,omitempty"`
	Underlay        string       `json:"underlayProtocol,omitempty"`
	NativeV4        netip.Prefix `json:"ipv4NativeRoutingCIDR,omitzero"`
	NativeV6        netip.Prefix `json:"ipv6NativeRoutingCIDR,omitzero"`
	DirectRoutes    bool         `json:"autoDirectNodeRoutes"`
	SkipUnreachable bool         `json:"directRoutingSkipUnreachable"`
	Devices         string       `json:"devices,omitempty"`

	KubeProxyReplacement bool   `json:"kubeProxyReplacement"`
	APIHost              string `json:"k8sServiceHost,omitempty"`
	APIPort              uint16 `json:"k8sServicePort,omitempty"`
	BPF                  struct {
		Masquerade bool `json:"masquerade"`
	} `json:"bpf"`
	LoadBalancer struct {
		Algorithm spec.Algorithm `json:"algorithm"`
		Mode      spec.ReplyMode `json:"mode"`
		Dispatch  string         `json:"dsrDispatch,omitempty"`
	} `json:"loadBalancer"`

	LBIPAM        bool   `json:"enableLBIPAM"`
	DefaultLBIPAM string `json:"defaultLBServiceIPAM"`
	BGP           toggle `json:"bgpControlPlane"`

	RollOut  bool `json:"rollOutCiliumPods"`
	Operator struct {
		ciliumPart
		Replicas int `json:"replicas"`
	} `json:"operator"`
	Envoy  ciliumPart `json:"envoy"`
	Hubble struct {
		toggle
		Relay       ciliumPart `json:"relay"`
		UI          ciliumPart `json:"ui"`
		PeerService struct {
			Domain string `json:"clusterDomain"`
		} `json:"peerService"`
	} `json:"hubble"`
}

type ciliumPart struct {
	toggle
	tolerant
	// Without this, a changed setting reaches a pod only at its next start.
	RollOut bool `json:"rollOutPods"`
}

func newCiliumPart(on bool, t tolerant) ciliumPart { return ciliumPart{toggle{on}, t, true} }

func (in Input) cilium() ([]addon.Addon, error) {
	cni := in.Cluster.Network.CNI
	version, chart, err := in.release(ciliumName, atCNI, cni.Release)
	if err != nil {
		return nil, err
	}
	if err := checkCiliumStep(in.Installed[ciliumName], cni.Version); err != nil {
		return nil, err
	}
	var v ciliumValues
	in.setCiliumRouting(&v)
	in.setCiliumParts(&v)
	if err := in.setCiliumServices(&v); err != nil {
		return nil, err
	}
	if err := checkOwnCiliumValues(v); err != nil {
		return nil, err
	}
	if err := in.checkUserCiliumValues(); err != nil {
		return nil, err
	}
	if err := checkCiliumMix(v, cni.Values); err != nil {
		return nil, err
	}
	return []addon.Addon{{
		Name: ciliumName, Namespace: metav1.NamespaceSystem, Version: version, Stage: addon.Network, Role: addon.CNI,
		Chart: chart, Values: layers(v, cni.Values),
	}}, nil
}

func (in Input) setCiliumRouting(v *ciliumValues) {
	cni := in.Cluster.Network.CNI
	v4, v6 := in.podRanges()
	has4, has6 := v4.IsValid(), v6.IsValid()
	v.IPv4.Enabled, v.MasqueradeIPv4, v.K8s.RequireV4 = has4, has4, has4
	v.IPv6.Enabled, v.MasqueradeIPv6, v.K8s.RequireV6 = has6, has6, has6
	// Each node's range is then the one that Kubernetes cut from network.pods, not one of 10.0.0.0/8.
	v.IPAM.Mode = "kubernetes"
	v.Routing, v.Devices, v.BPF.Masquerade = cni.Routing, cni.Interface, cni.BPFMasquerade

	if cni.Routing == spec.RoutingNative {
		v.NativeV4, v.NativeV6 = v4, v6
		// Nodes on other segments are left to the routers.
		v.DirectRoutes, v.SkipUnreachable = true, true
		return
	}
	v.Tunnel = "vxlan"
	if cni.LoadBalancerMode != spec.SNAT {
		// VXLAN has no place for the Service's address, which the pod's node needs for its reply.
		v.Tunnel, v.LoadBalancer.Dispatch = "geneve", "geneve"
	}
	if !has4 {
		v.Underlay = "ipv6"
	}
}

func (in Input) setCiliumParts(v *ciliumValues) {
	cni := in.Cluster.Network.CNI
	v.RollOut = true
	v.Operator.Replicas = in.replicas()
	// No node is ready before the operator has run.
	v.Operator.ciliumPart = newCiliumPart(true, in.tolerating(startupTaints()...))
	v.Envoy = newCiliumPart(cni.Envoy == nil || *cni.Envoy, tolerant{})
	hubble := newCiliumPart(cni.Hubble, in.somewhere())
	v.Hubble.Enabled, v.Hubble.Relay, v.Hubble.UI = cni.Hubble, hubble, hubble
	v.Hubble.PeerService.Domain = in.Cluster.Network.Domain
}

func (in Input) setCiliumServices(v *ciliumValues) error {
	cni := in.Cluster.Network.CNI
	v.LoadBalancer.Algorithm, v.LoadBalancer.Mode = cni.LoadBalancerAlgorithm, cni.LoadBalancerMode

	balancer := in.Cluster.LoadBalancer.Provider
	v.BGP.Enabled, v.DefaultLBIPAM = balancer == spec.BalancerCilium, "none"
	// With no provider, it serves the pools that the user may make.
	if v.BGP.Enabled || balancer == spec.BalancerNone {
		v.LBIPAM, v.DefaultLBIPAM = true, "lbipam"
	}

	v.KubeProxyReplacement = cni.KubeProxyReplacement
	switch {
	case !cni.KubeProxyReplacement:
	case in.onK3s():
		v.APIHost, v.APIPort = "127.0.0.1", k3sLocalAPIPort
		if in.Cluster.Network.Services[0].Addr().Is6() {
			v.APIHost = "::1" // k3s takes the loopback address of the first Service range's family
		}
	default:
		e, err := in.apiEndpoint()
		v.APIHost, v.APIPort = e.Address.String(), e.Port
		return err
	}
	return nil
}
