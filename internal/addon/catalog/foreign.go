package catalog

import (
	"maps"
	"slices"
	"strings"

	"slipway.dev/slipway/internal/spec"
)

// Foreign names the providers that another tool has installed in an adopted cluster, each by its workload.
type Foreign struct{ Endpoint, Network, Balancer string }

// FindForeign goes by the names of the cluster's DaemonSets and static pods. What Slipway has installed is its own.
func FindForeign(installed map[string]string, workloads []string) Foreign {
	find := func(own []string, starts ...string) string {
		if slices.ContainsFunc(own, func(name string) bool { _, has := installed[name]; return has }) {
			return ""
		}
		for _, name := range workloads {
			if slices.ContainsFunc(starts, func(start string) bool { return strings.HasPrefix(name, start) }) {
				return name
			}
		}
		return ""
	}
	return Foreign{
		Endpoint: find([]string{kubeVIPName}, "kube-vip"),
		Network:  find([]string{flannelName, calicoName, ciliumName}, slices.Collect(maps.Values(spec.CNIWorkloads))...),
		Balancer: find([]string{metalLBName}, "speaker", "metallb"),
	}
}

// HasCNI reports whether the file's CNI is the one that was found, or is none that Slipway would install.
func (f Foreign) HasCNI(c *spec.Cluster) bool {
	start, isAddon := spec.CNIWorkloads[c.Network.CNI.Provider]
	builtIn := c.Network.CNI.Provider == spec.CNIFlannel && Input{Cluster: c}.onK3s()
	return !isAddon || builtIn || strings.HasPrefix(f.Network, start)
}

// Held lists the fields whose providers are left alone, each with the workload that does its job.
func (f Foreign) Held(c *spec.Cluster) map[string]string {
	held := map[string]string{}
	if c.Endpoint.VIP.Provider == spec.VIPKubeVIP && f.Endpoint != "" {
		held[atVIP] = f.Endpoint
	}
	if spec.CNIWorkloads[c.Network.CNI.Provider] != "" && f.Network != "" {
		held[atCNI] = f.Network
	}
	within := map[spec.BalancerProvider]string{spec.BalancerMetalLB: f.Balancer, spec.BalancerKubeVIP: f.Endpoint, spec.BalancerCilium: f.Network}
	if own, isAddon := within[c.LoadBalancer.Provider]; isAddon && own+f.Balancer != "" {
		held[atBalancer] = max(own, f.Balancer)
	}
	return held
}
