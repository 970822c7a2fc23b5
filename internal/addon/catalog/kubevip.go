package catalog

import (
	"cmp"
	"embed"
	"fmt"
	"io/fs"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"slipway.dev/slipway/internal/addon"
	"slipway.dev/slipway/internal/spec"
)

//go:embed all:charts
var charts embed.FS

// kubeVIPValues is for charts/kube-vip, whose values.yaml explains them.
type kubeVIPValues struct {
	Image     imageTag   `json:"image"`
	Nodes     string     `json:"nodes"`
	Env       kubeVIPEnv `json:"env"`
	Passwords struct {
		Secret string `json:"secret"`
		Mark   string `json:"mark"`
	} `json:"passwords,omitzero"`
}

type imageTag struct {
	Tag string `json:"tag"`
}

type kubeVIPEnv struct {
	ControlPlane bool   `json:"cp_enable,string"`
	Address      string `json:"address,omitempty"`
	Port         string `json:"port,omitempty"`
	Election     bool   `json:"vip_leaderelection,string,omitempty"`
	Interface    string `json:"vip_interface,omitempty"`
	Subnet       string `json:"vip_subnet"`
	Metrics      string `json:"prometheus_server"`

	Services        bool `json:"svc_enable,string"`
	ServiceElection bool `json:"svc_election,string,omitempty"`
	ClassOnly       bool `json:"lb_class_only,string,omitempty"`

	ARP      bool   `json:"vip_arp,string"`
	BGP      bool   `json:"bgp_enable,string"`
	ASN      uint32 `json:"bgp_as,string,omitempty"`
	RouterID string `json:"bgp_routerid,omitempty"`
	Peers    string `json:"bgp_peers,omitempty"`
}

// bothSubnets is the prefix length of an address of each family.
const bothSubnets = "32,128"

// kubeVIP holds the API address.
func (in Input) kubeVIP() ([]addon.Addon, error) {
	vip := in.Cluster.Endpoint.VIP
	// Only a node whose own API server works can hold the lease, so the election is the health check too.
	v := kubeVIPValues{Nodes: "control-planes", Env: kubeVIPEnv{
		ControlPlane: true, Election: true, Address: vip.Address.String(), Port: strconv.Itoa(spec.APIPort),
		Interface: vip.Interface, Subnet: strconv.Itoa(vip.Address.BitLen()), Metrics: ":2112",
	}}
	if in.kubeVIPShares() {
		v.Env.Services, v.Env.ClassOnly, v.Env.Subnet = true, in.Cluster.LoadBalancer.ClassOnly, bothSubnets
	} else if err := in.refuseRivals(atVIP, vip.Values, rival{path: "env.svc_enable", on: isTrue}); err != nil {
		return nil, err
	}
	if !vip.BGP.IsZero() && !hasPeerFor(vip.BGP, vip.Address) {
		return nil, errNoPeer(atVIP, vip.Address)
	}
	a, err := in.kubeVIPInstance(kubeVIPName, atVIP, vip.Release, vip.BGP, v)
	a.Stage = addon.Endpoint
	return []addon.Addon{a}, err
}

// kubeVIPShares reports whether the pods that hold the API address also announce Services, as they
// have the control planes' one session with a router that both need.
func (in Input) kubeVIPShares() bool {
	return in.Cluster.LoadBalancer.Provider == spec.BalancerKubeVIP && in.sharesRouter()
}

func (in Input) kubeVIPInstance(name, at string, r spec.Release, bgp spec.BGP, v kubeVIPValues) (addon.Addon, error) {
	version, chart, err := in.release(name, at, r)
	a := addon.Addon{Name: name, Namespace: metav1.NamespaceSystem, Version: version, Chart: chart}
	if err != nil {
		return a, err
	}
	v.Image.Tag = "v" + version
	v.Env.ARP = bgp.IsZero()
	if !v.Env.ARP {
		// A routed address belongs to no segment.
		v.Env.Interface = cmp.Or(v.Env.Interface, "lo")
		if err := in.setKubeVIPBGP(&a, &v, at, bgp); err != nil {
			return a, err
		}
	}
	a.Values = layers(v, r.Values)
	if chart.URL == "" {
		a.Embedded, err = ownChart("kube-vip")
	}
	return a, err
}

func ownChart(name string) (fs.FS, error) {
	chart, err := fs.Sub(charts, "charts/"+name)
	if err != nil {
		return nil, fmt.Errorf("open the chart %s: %w", name, err)
	}
	return chart, nil
}
