package catalog

import (
	"net/netip"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"slipway.dev/slipway/internal/addon"
	"slipway.dev/slipway/internal/spec"
)

const (
	ciliumAPI = "cilium.io/v2"
	// ciliumInstance names the one BGP instance, and the objects of which there is one.
	ciliumInstance = "slipway"
	// advertisedLabel ties the advertisement to the peers.
	advertisedLabel = "slipway.dev/advertise"
)

type ciliumPool struct {
	Blocks   []ciliumBlock         `json:"blocks"`
	Services *metav1.LabelSelector `json:"serviceSelector,omitempty"`
}

type ciliumBlock struct {
	CIDR  netip.Prefix `json:"cidr,omitzero"`
	Start netip.Addr   `json:"start,omitzero"`
	Stop  netip.Addr   `json:"stop,omitzero"`
}

type ciliumBGPConfig struct {
	Nodes     *metav1.LabelSelector `json:"nodeSelector,omitempty"`
	Instances []ciliumBGPInstance   `json:"bgpInstances"`
}

type ciliumBGPInstance struct {
	Name     string       `json:"name"`
	ASN      uint32       `json:"localASN,omitempty"`
	Peers    []ciliumPeer `json:"peers,omitempty"`
	RouterID netip.Addr   `json:"routerID,omitzero"`
}

type ciliumPeer struct {
	Name    string     `json:"name"`
	ASN     uint32     `json:"peerASN"`
	Address netip.Addr `json:"peerAddress"`
	Config  named      `json:"peerConfigRef"`
}

type ciliumPeerConfig struct {
	Transport struct {
		Port uint16 `json:"peerPort"`
	} `json:"transport"`
	Hops     int            `json:"ebgpMultihop,omitempty"`
	Secret   string         `json:"authSecretRef,omitempty"`
	Families []ciliumFamily `json:"families"`
}

type ciliumFamily struct {
	AFI            string               `json:"afi"`
	SAFI           string               `json:"safi"`
	Advertisements metav1.LabelSelector `json:"advertisements"`
}

type ciliumAdvertisements struct {
	Advertisements []ciliumAdvertisement `json:"advertisements"`
}

type ciliumAdvertisement struct {
	Type    string `json:"advertisementType"`
	Service struct {
		Addresses []string `json:"addresses"`
	} `json:"service,omitzero"`
	Selector *metav1.LabelSelector `json:"selector,omitempty"`
}

func (in Input) ciliumBGP() ([]addon.Addon, error) {
	b := in.Cluster.LoadBalancer
	a := addon.Addon{Name: ciliumBGPName, Namespace: metav1.NamespaceSystem, Stage: addon.Provider, Role: addon.Allocator, Needs: []string{ciliumName}}
	for _, p := range b.Pools {
		a.Objects = append(a.Objects, newObject(ciliumAPI, "CiliumLoadBalancerIPPool", "", p.Name, newCiliumPool(p)))
	}
	a.Objects = append(a.Objects, ciliumAdvertisementOf(b))

	instance := ciliumBGPInstance{Name: ciliumInstance, ASN: b.BGP.ASN}
	for i, p := range b.BGP.Peers {
		name, config := peerName(p), in.ciliumPeerConfig(p)
		if !p.Password.IsZero() {
			config.Secret = ciliumBGPName + "-" + name
			secret, err := in.passwordSecret(a.Namespace, config.Secret, i, p)
			if err != nil {
				return nil, err
			}
			a.Before = append(a.Before, secret)
		}
		a.Objects = append(a.Objects, newObject(ciliumAPI, "CiliumBGPPeerConfig", "", name, config))
		instance.Peers = append(instance.Peers, ciliumPeer{Name: name, ASN: p.ASN, Address: p.Address, Config: named{name}})
	}
	if b.BGP.RouterID.IsValid() {
		override := ciliumBGPConfig{Instances: []ciliumBGPInstance{{Name: ciliumInstance, RouterID: b.BGP.RouterID}}}
		for _, m := range in.Cluster.Machines {
			a.Objects = append(a.Objects, newObject(ciliumAPI, "CiliumBGPNodeConfigOverride", "", m.Name, override))
		}
	}
	a.Objects = append(a.Objects, newObject(ciliumAPI, "CiliumBGPClusterConfig", "", ciliumInstance,
		ciliumBGPConfig{Nodes: in.peeringNodes(), Instances: []ciliumBGPInstance{instance}}))
	return []addon.Addon{a}, nil
}

func newCiliumPool(p spec.Pool) ciliumPool {
	var pool ciliumPool
	for _, r := range p.Addresses {
		block := ciliumBlock{CIDR: r.Prefix}
		if !r.Prefix.IsValid() {
			block = ciliumBlock{Start: r.First, Stop: r.Last}
		}
		pool.Blocks = append(pool.Blocks, block)
	}
	if len(p.Namespaces) > 0 {
		pool.Services = selecting("io.kubernetes.service.namespace", metav1.LabelSelectorOpIn, p.Namespaces...)
	}
	return pool
}

func ciliumAdvertisementOf(b spec.LoadBalancer) object[ciliumAdvertisements] {
	// With no selector, no Service is announced.
	services := ciliumAdvertisement{Type: "Service", Selector: selecting(advertisedLabel, metav1.LabelSelectorOpNotIn, "false")}
	services.Service.Addresses = []string{"LoadBalancerIP"}
	list := []ciliumAdvertisement{services}
	if b.ExportPodRanges {
		list = append(list, ciliumAdvertisement{Type: "PodCIDR"})
	}
	o := newObject(ciliumAPI, "CiliumBGPAdvertisement", "", ciliumInstance, ciliumAdvertisements{list})
	o.Metadata.Labels = map[string]string{advertisedLabel: "true"}
	return o
}

// ciliumPeerConfig gives a peer its own family, and one of the cluster's that no peer has.
func (in Input) ciliumPeerConfig(p spec.Peer) ciliumPeerConfig {
	var config ciliumPeerConfig
	config.Transport.Port = p.Port
	if p.Multihop {
		config.Hops = 255
	}
	for _, pods := range in.Cluster.Network.Pods {
		ip := pods.Addr()
		if ip.Is4() != p.Address.Is4() && hasPeerFor(in.Cluster.LoadBalancer.BGP, ip) && in.hasFamilyOf(p.Address) {
			continue
		}
		family := ciliumFamily{AFI: "ipv6", SAFI: "unicast"}
		if ip.Is4() {
			family.AFI = "ipv4"
		}
		family.Advertisements.MatchLabels = map[string]string{advertisedLabel: "true"}
		config.Families = append(config.Families, family)
	}
	return config
}

func (in Input) hasFamilyOf(ip netip.Addr) bool {
	v4, v6 := in.podRanges()
	return ip.Is4() && v4.IsValid() || ip.Is6() && v6.IsValid()
}
