// Package host takes a bare systemd machine to one that can run pods: kernel settings, packages,
// the user's files, containerd and slipway-node. It knows nothing of how Kubernetes is set up.
package host

import (
	"maps"
	"slices"
	"strings"

	"slipway.dev/slipway/internal/op"
	"slipway.dev/slipway/internal/spec"
	"slipway.dev/slipway/internal/survey"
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
	k3s, controlPlane := c.Kubernetes.Distribution == spec.DistributionK3s, m.Role == spec.ControlPlane
	if controlPlane {
		ports = append(ports, op.APIPort, 10257, 10259)
	}
	if controlPlane && c.K3s.Datastore != spec.SQLite {
		ports = append(ports, op.EtcdClientPort, op.EtcdPeerPort, 2381)
	}
	if k3s {
		// Its way to the API, and its containerd's streams.
		ports = append(ports, 6444, 10010)
	}
	if k3s && controlPlane {
		ports = append(ports, 10258)
	}
	if k3s && controlPlane && c.K3s.Datastore != spec.SQLite {
		ports = append(ports, op.K3sEtcdHTTPPort)
	}
	return op.Survey{
		Tools:    slices.Sorted(maps.Keys(toolPackages)),
		Packages: m.Host.Packages,
		Modules:  unique(append(modules(m), tunnelModules(c.Network.CNI)...)),
		Timezone: m.Host.Timezone,
		Sysctls:  slices.Sorted(maps.Keys(sysctls(c, m, op.Interface{}))),
		Ports:    ports,
		K3s:      k3s,
		Cloud:    op.Cloud{Provider: string(c.Cloud.Provider), Metadata: c.Cloud.Endpoints.Metadata},
	}
}

// IPv6Forwarding is that sysctl's name.
const IPv6Forwarding = "net.ipv6.conf.all.forwarding"

func sysctls(c *spec.Cluster, m spec.Machine, ifi op.Interface) map[string]string {
	values := map[string]string{}
	ipv6 := m.Host.IPv6Forwarding != nil && *m.Host.IPv6Forwarding
	for _, pods := range c.Network.Pods {
		if pods.Addr().Is4() {
			values["net.ipv4.ip_forward"] = "1"
			values["net.bridge.bridge-nf-call-iptables"] = "1"
			continue
		}
		ipv6 = true
		values["net.bridge.bridge-nf-call-ip6tables"] = "1"
	}
	if ipv6 {
		values[IPv6Forwarding] = "1"
		if ifi.AcceptsRA {
			// Forwarding would otherwise cost the machine its default route.
			values["net.ipv6.conf."+strings.ReplaceAll(ifi.Name, ".", "/")+".accept_ra"] = "2"
		}
	}
	maps.Copy(values, m.Host.Sysctls)
	return values
}

func missingPackages(c *spec.Cluster, m *survey.Machine) []string {
	f := m.Facts
	return unique(slices.Concat(f.MissingPackages, ModulePackages(c, m), f.ZonePackages(m.Host.Timezone), f.ToolPackages(toolPackages)))
}

// KeepsSwap reports whether the user has set the kubelet up to live with swap.
func KeepsSwap(m spec.Machine) bool {
	return m.Host.Swap == spec.SwapKeep || string(m.Kubelet.Config["failSwapOn"]) == "false"
}

func unique(names []string) []string {
	slices.Sort(names)
	return slices.Compact(names)
}
