// Package settings records what a machine was started with, and guards it against changes.
package settings

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"slipway.dev/slipway/internal/op"
	"slipway.dev/slipway/internal/plan"
	"slipway.dev/slipway/internal/spec"
	"slipway.dev/slipway/internal/survey"
)

// Settings is what a machine's Kubernetes is started with: the JSON of each field of the cluster
// file, by its name. It records the user's input and not our rendering of it, and omits what is
// empty, so that a later Slipway with more fields or other output still finds it unchanged.
type Settings map[string]string

// FlannelBackend names a setting that all machines must share.
const FlannelBackend = "network.cni.backend"

// Set records a value, unless it is empty.
func (s Settings) Set(name string, value any) {
	text, _ := json.Marshal(value)
	if !slices.Contains([]string{"null", `""`, "{}", "[]"}, string(text)) {
		s[name] = string(text)
	}
}

// fixed can't change once the kubelet has started.
func fixed(c *spec.Cluster, m *survey.Machine) Settings {
	s := Settings{}
	s.Set("role", m.Role)
	s.Set("nodeIPs", m.Place.NodeIPs)
	s.Set("kubernetes.distribution", c.Kubernetes.Distribution)
	s.Set("kubernetes.version", c.Kubernetes.Version.String())
	s.Set("endpoint.address", c.Endpoint.Address.String())
	s.Set("endpoint.port", c.Endpoint.Port)
	s.Set("endpoint.vip.provider", c.Endpoint.VIP.Provider)
	s.Set("endpoint.vip.address", c.Endpoint.VIP.Address)
	s.Set("network.cni.provider", c.Network.CNI.Provider)
	s.Set("network.pods", c.Network.Pods)
	s.Set("network.services", c.Network.Services)
	s.Set("network.domain", c.Network.Domain)
	if c.Kubernetes.Distribution == spec.DistributionK3s {
		s.Set("k3s.datastore", c.K3s.Datastore)
		s.Set("kubernetes.version", K3sVersion(c))
	}
	return s
}

// K3sVersion is the release of k3s that the file asks for.
func K3sVersion(c *spec.Cluster) string {
	v := c.Kubernetes.Version
	if !strings.Contains(v.Suffix, "+") {
		v.Suffix += "+k3s1"
	}
	return v.String()
}

// Of adds those that can change until the machine has joined, so that a flag which kept
// Kubernetes from starting can be corrected.
func Of(c *spec.Cluster, m *survey.Machine, apiServerFiles []op.File) Settings {
	s, k := fixed(c, m), c.Kubernetes
	s.Set("kubernetes.imageRepository", k.ImageRepository)
	s.Set("kubelet.args", m.Kubelet.Args)
	s.Set("kubelet.config", m.Kubelet.Config)
	if m.Host.Swap == spec.SwapKeep {
		s.Set("host.swap", m.Host.Swap) // it is in the kubelet's configuration
	}
	if c.Network.CNI.Provider == spec.CNIFlannel {
		s.Set(FlannelBackend, c.Network.CNI.Backend) // nodes with two backends can't reach each other's pods
	}
	if !m.IsControlPlane() {
		return s
	}
	digests := map[string]string{}
	for _, f := range apiServerFiles {
		digests[f.Path] = op.Digest(f.Content)
	}
	s.Set("kubernetes.apiServer.files", digests)
	s.Set("kubernetes.apiServer.args", k.APIServer.Args)
	s.Set("kubernetes.apiServer.sans", slices.Sorted(slices.Values(k.APIServer.SANs)))
	s.Set("kubernetes.controllerManager.args", k.ControllerManager.Args)
	s.Set("kubernetes.scheduler.args", k.Scheduler.Args)
	s.Set("kubernetes.etcd.args", k.Etcd.Args)
	s.Set("kubernetes.kubeProxy.mode", k.KubeProxy.Mode)
	s.Set("kubernetes.kubeProxy.config", k.KubeProxy.Config)
	return s
}

// Check refuses changes that this release can't roll out, rather than ignore them.
func Check(c *spec.Cluster, m *survey.Machine, want Settings) []plan.Finding {
	has := Settings(m.Facts.Member.Settings)
	if has == nil {
		return nil
	}
	refuse := func(message string) plan.Finding {
		return plan.Finding{
			Severity: plan.Error, Machine: m.Name, Check: "settings", Message: message,
			Fix: "Slipway can't change this on a running machine. Put the old value back, or reset what it applies to and apply again.",
		}
	}
	unchangeable := fixed(c, m)
	if has["role"] != unchangeable["role"] {
		return []plan.Finding{refuse(fmt.Sprintf("role is %s in the file, but %s on the machine", unchangeable["role"], has["role"]))}
	}
	names := maps.Clone(want)
	maps.Copy(names, has)

	var findings []plan.Finding
	var others []string
	for _, name := range slices.Sorted(maps.Keys(names)) {
		_, isFixed := unchangeable[name]
		switch {
		case has[name] == want[name]:
		case isFixed && has[name] != "":
			findings = append(findings, refuse(fmt.Sprintf("%s is %s in the file, but %s on the machine", name, want[name], has[name])))
		case m.Facts.Member.Joined:
			others = append(others, name) // their values may be secret
		}
	}
	if len(others) > 0 {
		findings = append(findings, refuse("the file has changed "+strings.Join(others, ", ")+" since the machine joined"))
	}
	return findings
}
