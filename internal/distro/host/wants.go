// Package host takes a bare systemd machine to one that can run pods: kernel settings, packages,
// the user's files, containerd and slipway-node. It knows nothing of how Kubernetes is set up.
package host

import (
	"maps"
	"slices"
	"strings"

	"slipway.dev/slipway/internal/op"
	"slipway.dev/slipway/internal/spec"
)

// toolPackages gives the package of each program that the kubelet, the CNI plugins or slipway-node
// runs. A package manager's name overrides the one under "".
var toolPackages = map[string]map[string]string{
	op.TrustStore: {"": "ca-certificates", "zypper": "ca-certificates-mozilla"},
	"iptables":    {"": "iptables"},
	"modprobe":    {"": "kmod"},
	"mount":       {"": "util-linux", "apt-get": "mount"},
	"swapoff":     {"": "util-linux", "apt-get": "mount"},
}

// Question is what a survey must ask of a machine for Plan and for preflight.
func Question(c *spec.Cluster, m spec.Machine) op.Survey {
	ports := []uint16{10248, op.KubeletPort}
	if c.Kubernetes.KubeProxy.Mode != spec.ProxyNone {
		ports = append(ports, 10249, 10256)
	}
	if m.Role == spec.ControlPlane {
		ports = append(ports, op.EtcdClientPort, op.EtcdPeerPort, 2381, op.APIPort, 10257, 10259)
	}
	return op.Survey{
		Tools:    slices.Sorted(maps.Keys(toolPackages)),
		Packages: m.Host.Packages,
		Modules:  modules(m),
		Sysctls:  slices.Sorted(maps.Keys(sysctls(c, m, op.Interface{}))),
		Ports:    ports,
		K3s:      c.Kubernetes.Distribution == spec.DistributionK3s,
	}
}

func modules(m spec.Machine) []string {
	return unique(append([]string{"br_netfilter", "overlay"}, m.Host.Modules...))
}

func sysctls(c *spec.Cluster, m spec.Machine, ifi op.Interface) map[string]string {
	values := map[string]string{}
	for _, pods := range c.Network.Pods {
		if pods.Addr().Is4() {
			values["net.ipv4.ip_forward"] = "1"
			values["net.bridge.bridge-nf-call-iptables"] = "1"
			continue
		}
		values["net.ipv6.conf.all.forwarding"] = "1"
		values["net.bridge.bridge-nf-call-ip6tables"] = "1"
		if ifi.AcceptsRA {
			// Forwarding would otherwise cost the machine its default route.
			values["net.ipv6.conf."+strings.ReplaceAll(ifi.Name, ".", "/")+".accept_ra"] = "2"
		}
	}
	maps.Copy(values, m.Host.Sysctls)
	return values
}

func missingPackages(f op.Facts) []string {
	names := slices.Clone(f.MissingPackages)
	for _, tool := range f.MissingTools {
		name, ok := toolPackages[tool][f.PackageManager]
		if !ok {
			name = toolPackages[tool][""]
		}
		names = append(names, name)
	}
	return unique(names)
}

// KeepsSwap reports whether the user has set the kubelet up to live with swap.
func KeepsSwap(m spec.Machine) bool {
	return m.Host.Swap == spec.SwapKeep || string(m.Kubelet.Config["failSwapOn"]) == "false"
}

func unique(names []string) []string {
	slices.Sort(names)
	return slices.Compact(names)
}
