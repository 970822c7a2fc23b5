package kubeadm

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

// settings is what a machine's Kubernetes is started with: the JSON of each field of the cluster
// file, by its name. It records the user's input and not our rendering of it, and omits what is
// empty, so that a later Slipway with more fields or other output still finds it unchanged.
type settings map[string]string

// halfConfigured is no field, so settings that have it never equal the file's.
const halfConfigured = "(half configured)"

func (s settings) set(name string, value any) {
	text, _ := json.Marshal(value)
	if !slices.Contains([]string{"null", `""`, "{}", "[]"}, string(text)) {
		s[name] = string(text)
	}
}

// fixedSettings can't change once the kubelet has started.
func fixedSettings(c *spec.Cluster, m *survey.Machine) settings {
	s := settings{}
	s.set("role", m.Role)
	s.set("nodeIPs", m.Place.NodeIPs)
	s.set("kubernetes.distribution", c.Kubernetes.Distribution)
	s.set("kubernetes.version", c.Kubernetes.Version.String())
	s.set("endpoint.address", c.Endpoint.Address.String())
	s.set("endpoint.port", c.Endpoint.Port)
	s.set("endpoint.vip.provider", c.Endpoint.VIP.Provider)
	s.set("endpoint.vip.address", c.Endpoint.VIP.Address)
	s.set("network.cni.provider", c.Network.CNI.Provider)
	s.set("network.pods", c.Network.Pods)
	s.set("network.services", c.Network.Services)
	s.set("network.domain", c.Network.Domain)
	return s
}

// allSettings adds those that can change until the machine has joined, so that a flag which kept
// Kubernetes from starting can be corrected.
func allSettings(c *spec.Cluster, m *survey.Machine, apiServerFiles []op.File) settings {
	s, k := fixedSettings(c, m), c.Kubernetes
	s.set("kubernetes.imageRepository", k.ImageRepository)
	s.set("kubelet.args", m.Kubelet.Args)
	s.set("kubelet.config", m.Kubelet.Config)
	if m.Host.Swap == spec.SwapKeep {
		s.set("host.swap", m.Host.Swap) // it is in the kubelet's configuration
	}
	if !m.IsControlPlane() {
		return s
	}
	digests := map[string]string{}
	for _, f := range apiServerFiles {
		digests[f.Path] = op.Digest(f.Content)
	}
	s.set("kubernetes.apiServer.files", digests)
	s.set("kubernetes.apiServer.args", k.APIServer.Args)
	s.set("kubernetes.apiServer.sans", slices.Sorted(slices.Values(k.APIServer.SANs)))
	s.set("kubernetes.controllerManager.args", k.ControllerManager.Args)
	s.set("kubernetes.scheduler.args", k.Scheduler.Args)
	s.set("kubernetes.etcd.args", k.Etcd.Args)
	s.set("kubernetes.kubeProxy.mode", k.KubeProxy.Mode)
	s.set("kubernetes.kubeProxy.config", k.KubeProxy.Config)
	return s
}

// checkSettings refuses changes that this release can't roll out, rather than ignore them.
func checkSettings(c *spec.Cluster, m *survey.Machine, want settings) []plan.Finding {
	has := settings(m.Facts.Member.Settings)
	if has == nil {
		return nil
	}
	refuse := func(message string) plan.Finding {
		return plan.Finding{
			Severity: plan.Error, Machine: m.Name, Check: "settings", Message: message,
			Fix: "Slipway can't change this on a running machine. Put the old value back, or reset what it applies to and apply again.",
		}
	}
	fixed := fixedSettings(c, m)
	if has["role"] != fixed["role"] {
		return []plan.Finding{refuse(fmt.Sprintf("role is %s in the file, but %s on the machine", fixed["role"], has["role"]))}
	}
	names := maps.Clone(want)
	maps.Copy(names, has)

	var findings []plan.Finding
	var others []string
	for _, name := range slices.Sorted(maps.Keys(names)) {
		_, isFixed := fixed[name]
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
