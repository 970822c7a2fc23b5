package catalog

import (
	"net/netip"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"slipway.dev/slipway/internal/addon"
	"slipway.dev/slipway/internal/spec"
)

const metalLBNamespace = "metallb-system"

type metalLBValues struct {
	Controller tolerant `json:"controller"`
	Speaker    struct {
		tolerant
		IgnoreExcludeLB bool   `json:"ignoreExcludeLB"`
		FRR             toggle `json:"frr"`
	} `json:"speaker"`
	FRRK8s      toggle `json:"frrk8s"`
	FRRK8sChart struct {
		Pods tolerant `json:"frrk8s"`
	} `json:"frr-k8s,omitzero"`
}

type metalLBPool struct {
	Addresses         []spec.Range `json:"addresses"`
	AutoAssign        *bool        `json:"autoAssign,omitempty"`
	ServiceAllocation struct {
		Namespaces []string `json:"namespaces"`
	} `json:"serviceAllocation,omitzero"`
}

type metalLBAdvertisement struct {
	Pools      []string `json:"ipAddressPools"`
	Interfaces []string `json:"interfaces,omitempty"`
}

type metalLBPeer struct {
	MyASN          uint32                  `json:"myASN"`
	PeerASN        uint32                  `json:"peerASN"`
	PeerAddress    netip.Addr              `json:"peerAddress"`
	PeerPort       uint16                  `json:"peerPort"`
	RouterID       netip.Addr              `json:"routerID,omitzero"`
	Multihop       bool                    `json:"ebgpMultiHop,omitempty"`
	DualStack      bool                    `json:"dualStackAddressFamily,omitempty"`
	PasswordSecret corev1.SecretReference  `json:"passwordSecret,omitzero"`
	NodeSelectors  []*metav1.LabelSelector `json:"nodeSelectors,omitempty"`
}

func (in Input) metalLB() ([]addon.Addon, error) {
	b := in.Cluster.LoadBalancer
	version, chart, err := in.release(metalLBName, atBalancer, b.Release)
	if err != nil {
		return nil, err
	}

	var v metalLBValues
	v.Controller, v.Speaker.tolerant = in.somewhere(), everywhere()
	// kubeadm's own join labels a control plane so as to silence its speaker. The user's use of that label is kept.
	v.Speaker.IgnoreExcludeLB = in.controlPlanesTakePods() && !in.excludesMachines()
	// Which of the two is on by default differs between versions.
	v.Speaker.FRR.Enabled, v.FRRK8s.Enabled = b.Backend == spec.MetalLBFRR, b.Backend == spec.MetalLBFRRK8s
	if v.FRRK8s.Enabled {
		v.FRRK8sChart.Pods = everywhere()
	}

	a := addon.Addon{
		Name: metalLBName, Namespace: metalLBNamespace, Version: version, Stage: addon.Provider, Role: addon.Allocator,
		NamespaceLabels: privileged(), Chart: chart, Values: layers(v, b.Values),
	}
	if err := in.addMetalLBPeers(&a); err != nil {
		return nil, err
	}
	a.Objects = append(a.Objects, in.metalLBPools()...)
	return []addon.Addon{a}, nil
}

// metalLBPools gives the pools and their advertisement, which names them so as to leave the user's own alone.
func (in Input) metalLBPools() []any {
	const apiVersion = "metallb.io/v1beta1"
	b := in.Cluster.LoadBalancer
	var objects []any
	var ad metalLBAdvertisement
	for _, p := range b.Pools {
		pool := metalLBPool{Addresses: p.Addresses, AutoAssign: p.AutoAssign}
		if len(p.Namespaces) > 0 {
			pool.ServiceAllocation.Namespaces = p.Namespaces
		}
		objects = append(objects, newObject(apiVersion, "IPAddressPool", metalLBNamespace, p.Name, pool))
		ad.Pools = append(ad.Pools, p.Name)
	}
	kind := "BGPAdvertisement"
	if b.BGP.IsZero() {
		kind, ad.Interfaces = "L2Advertisement", b.Interfaces
	}
	return append(objects, newObject(apiVersion, kind, metalLBNamespace, "slipway", ad))
}

func (in Input) addMetalLBPeers(a *addon.Addon) error {
	b := in.Cluster.LoadBalancer
	// A session carries only its own family unless it is told to carry both.
	_, both := unpeered(b)
	for i, p := range b.BGP.Peers {
		name := peerName(p)
		peer := metalLBPeer{
			MyASN: b.BGP.ASN, PeerASN: p.ASN, PeerAddress: p.Address, PeerPort: p.Port, RouterID: b.BGP.RouterID,
			Multihop:  p.Multihop && p.ASN != b.BGP.ASN, // MetalLB refuses it for iBGP, which has no limit on hops
			DualStack: both,
		}
		if nodes := in.peeringNodes(); nodes != nil {
			peer.NodeSelectors = append(peer.NodeSelectors, nodes)
		}
		if !p.Password.IsZero() {
			secret, err := in.passwordSecret(metalLBNamespace, name, i, p)
			if err != nil {
				return err
			}
			a.Before = append(a.Before, secret)
			peer.PasswordSecret = corev1.SecretReference{Name: name, Namespace: metalLBNamespace}
		}
		a.Objects = append(a.Objects, newObject("metallb.io/v1beta2", "BGPPeer", metalLBNamespace, name, peer))
	}
	return nil
}
