package k3s

import (
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"

	"sigs.k8s.io/yaml"

	"slipway.dev/slipway/internal/distro/host"
	"slipway.dev/slipway/internal/distro/nodes"
	"slipway.dev/slipway/internal/distro/settings"
	"slipway.dev/slipway/internal/egress"
	"slipway.dev/slipway/internal/op"
	"slipway.dev/slipway/internal/spec"
	"slipway.dev/slipway/internal/survey"
)

// Places on a machine. They are part of what users have stored, so they never move.
const (
	configFile       = op.K3sConfigDir + "/config.yaml"
	firstStartFile   = configFile + ".d/slipway-first-start.yaml"
	registrationFile = configFile + ".d/slipway-node.yaml"
	registriesFile   = op.K3sConfigDir + "/registries.yaml"

	ownDir         = op.K3sConfigDir + "/slipway"
	tokenFile      = ownDir + "/token"
	agentTokenFile = ownDir + "/agent-token"
	kubeletFile    = ownDir + "/kubelet.yaml"
	registryDir    = ownDir + "/registries"
)

const hidden = "(hidden)"

// rendered is all that one machine should have, apart from programs and tokens.
type rendered struct {
	unit string
	// files are those that k3s must be restarted for.
	files, systemFiles, serviceFiles []op.File
	settings                         settings.Settings
}

// renderer holds what is the same for many machines.
type renderer struct {
	cluster        *spec.Cluster
	reveal         host.Reveal
	registries     registries
	proxy          *egress.Vars
	apiServerFiles []op.File
}

func newRenderer(c *spec.Cluster, reveal host.Reveal) (r *renderer, err error) {
	r = &renderer{cluster: c, reveal: reveal}
	if r.registries, err = renderRegistries(c.Registries, host.EmbedsRegistry(c), reveal); err != nil {
		return nil, err
	}
	if r.proxy, err = egress.Env(c, reveal); err != nil {
		return nil, err
	}
	r.apiServerFiles, err = host.UserFiles(c.Kubernetes.APIServer.Files, reveal)
	return r, err
}

func private(path, body string) op.File {
	file := host.Text(path, body)
	file.Mode = 0o600
	return file
}

func (r *renderer) render(m *survey.Machine) (out rendered, err error) {
	c, server := r.cluster, m.IsControlPlane()
	out.unit, out.settings = survey.KubeletUnit(c, m.Machine), allSettings(c, m, r.apiServerFiles)
	// Only a Node that registers takes these, so a change to them needs no restart.
	registers := private(registrationFile, registration(m.Machine).text(server))
	if out.systemFiles, err = host.SystemFiles(c, m, []op.File{registers}, r.reveal); err != nil {
		return out, err
	}
	if out.serviceFiles, err = host.ServiceFiles(c, m); err != nil {
		return out, err
	}

	out.files = slices.Clone(r.registries.files)
	if server {
		out.files = append(out.files, r.apiServerFiles...)
	}
	if len(m.Kubelet.Config) > 0 {
		fields := spec.Fragment{"apiVersion": json.RawMessage(`"kubelet.config.k8s.io/v1beta1"`), "kind": json.RawMessage(`"KubeletConfiguration"`)}
		maps.Copy(fields, m.Kubelet.Config)
		text, err := yaml.Marshal(fields)
		if err != nil {
			return out, err
		}
		out.files = append(out.files, private(kubeletFile, string(text)))
	}
	proxy := host.ProxyEnv(r.proxy, m)
	out.files = slices.Concat(out.files, []op.File{private(configFile, config(c, m, r.registries).text(server))}, unitFiles(c, m.Machine, proxy.File()))
	return out, nil
}

// The names of settings that can't change once a machine has joined.
const (
	unitDirSetting   = "k3s.unitDir"
	serviceLBSetting = "loadBalancer.provider: servicelb"
	serverArgPrefix  = "k3s.serverArgs."
)

// allSettings leaves registries and the proxy out, whose files show a change, and labels and taints.
func allSettings(c *spec.Cluster, m *survey.Machine, apiServerFiles []op.File) settings.Settings {
	s := settings.Of(c, m, apiServerFiles)
	s.Set(unitDirSetting, m.K3s.UnitDir)
	s.Set("kubernetes.kubeProxy.mode", c.Kubernetes.KubeProxy.Mode)
	if c.Network.CNI.Provider == spec.CNIFlannel {
		s.Set("network.cni.interface", c.Network.CNI.Interface)
	}
	prefix := "k3s.agentArgs."
	if m.IsControlPlane() {
		prefix = serverArgPrefix
		s.Set("k3s.disable", slices.DeleteFunc(disabled(c), func(name string) bool { return name == string(spec.K3sServiceLB) }))
		s.Set(serviceLBSetting, c.LoadBalancer.Provider == spec.BalancerServiceLB)
	}
	for name, values := range extraFlags(m.Machine) {
		s.Set(prefix+name, values)
	}
	return s
}

// Render gives the files that a new cluster would get. What only a survey can tell has a placeholder.
func (Distribution) Render(c *spec.Cluster, emit func(name string, content []byte) error) error {
	r, err := newRenderer(c, func(spec.Secret) ([]byte, error) { return []byte(hidden), nil })
	if err != nil {
		return err
	}
	var founder *survey.Machine
	for _, entry := range c.Machines {
		m := survey.Unsurveyed(c, entry)
		out, err := r.render(m)
		if err != nil {
			return fmt.Errorf("%s: %w", m.Name, err)
		}
		files := slices.Concat(out.systemFiles, out.files, out.serviceFiles, tokenFiles(m, tokens{server: hidden, agent: hidden}))
		if m.IsControlPlane() {
			files = append(files, firstStartFiles(c, founder)...)
			if founder == nil {
				founder = m
			}
		}
		for _, f := range files {
			if f.Path == permitFile {
				continue
			}
			if err := emit(path.Join("machines", m.Name, f.Path), f.Content); err != nil {
				return err
			}
		}
	}
	return nodes.NewAccess().Render(emit)
}
