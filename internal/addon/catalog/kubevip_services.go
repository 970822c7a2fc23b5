package catalog

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"slipway.dev/slipway/internal/addon"
	"slipway.dev/slipway/internal/spec"
)

// cloudProviderKey is the part of loadBalancer.values that is for the cloud provider's chart.
const cloudProviderKey = "cloudProvider"

// cloudProviderValues is for charts/kube-vip-cloud-provider.
type cloudProviderValues struct {
	tolerant
	Image imageTag `json:"image"`
	Env   struct {
		ClassOnly bool `json:"KUBEVIP_ENABLE_LOADBALANCERCLASS,string"`
	} `json:"env"`
	Config map[string]string `json:"config"`
}

// kubeVIPServices gives kube-vip, which announces Services' addresses, and its cloud provider, which allots them.
func (in Input) kubeVIPServices() ([]addon.Addon, error) {
	b := in.Cluster.LoadBalancer
	// On layer 2, an election for each Service spreads them, and finds a node that has a pod of it.
	v := kubeVIPValues{Nodes: "all", Env: kubeVIPEnv{
		Services: true, ServiceElection: b.BGP.IsZero(), ClassOnly: b.ClassOnly, Subnet: bothSubnets, Metrics: ":2113",
	}}
	if len(b.Interfaces) > 0 {
		v.Env.Interface = b.Interfaces[0]
	}
	if ip, found := unpeered(b); found && !b.BGP.IsZero() {
		return nil, errNoPeer(atBalancer, ip)
	}
	if in.kubeVIPShares() {
		if !sameRouters(b.BGP, in.Cluster.Endpoint.VIP.BGP) {
			return nil, fmt.Errorf("%s.bgp: control planes announce Services over the sessions of %s.bgp, as a router takes one from a node; "+
				"give both the same asn and peers", atBalancer, atVIP)
		}
		v.Nodes = "workers"
	}

	release := b.Release
	release.Values = maps.Clone(b.Values)
	delete(release.Values, cloudProviderKey)
	announcer, err := in.kubeVIPInstance(servicesName, atBalancer, release, b.BGP, v)
	if err != nil {
		return nil, err
	}
	// It announces any allocator's addresses, so it must not outlast its own.
	announcer.Stage, announcer.Needs = addon.Provider, []string{cloudProviderName}
	allocator, err := in.cloudProvider()
	return []addon.Addon{allocator, announcer}, err
}

func sameRouters(a, b spec.BGP) bool {
	return a.ASN == b.ASN && len(a.Peers) == len(b.Peers) && !slices.ContainsFunc(a.Peers, func(p spec.Peer) bool {
		return !slices.ContainsFunc(b.Peers, func(q spec.Peer) bool { return p.Address == q.Address && p.ASN == q.ASN })
	})
}

func (in Input) cloudProvider() (addon.Addon, error) {
	b := in.Cluster.LoadBalancer
	a := addon.Addon{Name: cloudProviderName, Namespace: metav1.NamespaceSystem, Stage: addon.Provider, Role: addon.Allocator}
	var err error
	if a.Version, err = in.version(cloudProviderName, atBalancer, spec.Release{}); err != nil {
		return a, err
	}
	v := cloudProviderValues{tolerant: in.somewhere(), Image: imageTag{"v" + a.Version}}
	v.Env.ClassOnly = b.ClassOnly
	if v.Config, err = cloudProviderPools(b.Pools); err != nil {
		return a, err
	}
	a.Values = []any{v}
	if user, ok := b.Values[cloudProviderKey]; ok {
		if !strings.HasPrefix(string(user), "{") {
			return a, fmt.Errorf("%s.values.%s: write a mapping of values for the cloud provider's chart", atBalancer, cloudProviderKey)
		}
		a.Values = append(a.Values, user)
	}
	a.Embedded, err = ownChart(cloudProviderName)
	return a, err
}

// cloudProviderPools writes CIDRs as ranges too, because a cidr- key, even the global one, hides every range- key.
func cloudProviderPools(pools []spec.Pool) (map[string]string, error) {
	config := map[string]string{}
	for i, p := range pools {
		key := "range-global"
		switch {
		case len(p.Namespaces) > 1:
			// It looks for addresses in use only in the Service's own namespace.
			return nil, fmt.Errorf("%s.pools[%d].namespaces: kube-vip would give one address to a Service in each; make a pool for each namespace", atBalancer, i)
		case slices.Contains(p.Namespaces, "global"):
			return nil, fmt.Errorf("%s.pools[%d].namespaces: kube-vip takes global to mean every namespace; use another namespace", atBalancer, i)
		case len(p.Namespaces) == 1:
			key = "range-" + p.Namespaces[0]
		}
		for _, r := range p.Addresses {
			config[key] = strings.TrimPrefix(config[key]+","+spec.Range{First: r.First, Last: r.Last}.String(), ",")
		}
	}
	return config, nil
}
