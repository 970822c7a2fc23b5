package kubeadm

import (
	"fmt"
	"path"
	"slices"

	"slipway.dev/slipway/internal/distro/host"
	"slipway.dev/slipway/internal/distro/nodes"
	"slipway.dev/slipway/internal/distro/settings"
	"slipway.dev/slipway/internal/egress"
	"slipway.dev/slipway/internal/op"
	"slipway.dev/slipway/internal/spec"
	"slipway.dev/slipway/internal/survey"
)

// rendered is all that one machine should have, apart from programs and keys.
type rendered struct {
	setup          host.Setup
	proxy          *egress.Vars
	kubeletUnit    op.File
	serviceFiles   []op.File
	apiServerFiles []op.File
	settings       settings.Settings
	// config is kubeadm's input. It takes longer than all the rest, and most plans never write it.
	config func() ([]op.File, error)
}

// renderer holds what is the same for many machines.
type renderer struct {
	cluster        *spec.Cluster
	reveal         host.Reveal
	registries     []op.File
	proxy          *egress.Vars
	apiServerFiles []op.File
	// installed is the parts of a machine that is already in the cluster.
	installed map[string]op.Part
}

func newRenderer(c *spec.Cluster, reveal host.Reveal) (*renderer, error) {
	r := &renderer{cluster: c, reveal: reveal}
	var err error
	if r.registries, err = host.RegistryFiles(c.Registries, reveal); err != nil {
		return nil, err
	}
	if r.proxy, err = egress.Env(c, reveal); err != nil {
		return nil, err
	}
	if r.apiServerFiles, err = host.UserFiles(c.Kubernetes.APIServer.Files, reveal); err != nil {
		return nil, err
	}
	return r, nil
}

func (r *renderer) render(m *survey.Machine, members []op.EtcdMember) (out rendered, err error) {
	shared := r.registries
	if m.IsControlPlane() {
		out.apiServerFiles = r.apiServerFiles
	}
	if !m.Facts.Member.Joined { // later, they change in the machine's turn
		shared = slices.Concat(shared, out.apiServerFiles)
	}
	versions := host.ChooseVersions(r.cluster, m.Facts.Parts, r.installed)
	if out.setup, err = host.NewSetup(r.cluster, m, versions, shared, r.reveal); err != nil {
		return out, err
	}
	out.proxy = host.ProxyEnv(r.proxy, m)
	out.setup.UseProxy(out.proxy)
	if out.serviceFiles, err = host.ServiceFiles(r.cluster, m); err != nil {
		return out, err
	}
	out.kubeletUnit, out.settings = kubeletUnitFile(m.Machine), settings.Of(r.cluster, m, r.apiServerFiles)
	out.config = func() ([]op.File, error) { return configFiles(r.cluster, m, members) }
	return out, nil
}

// Render passes emit each file that a new cluster would get, under machines/NAME/ or manifests/.
// It contacts nothing, so what only a survey can tell has a placeholder.
func (Distribution) Render(c *spec.Cluster, emit func(name string, content []byte) error) error {
	r, err := newRenderer(c, func(spec.Secret) ([]byte, error) { return []byte("(hidden)\n"), nil })
	if err != nil {
		return err
	}
	for _, m := range c.Machines {
		out, err := r.render(survey.Unsurveyed(c, m), nil)
		var config []op.File
		if err == nil {
			config, err = out.config()
		}
		if err != nil {
			return fmt.Errorf("%s: %w", m.Name, err)
		}
		for _, f := range slices.Concat(out.setup.Files, out.setup.Containerd, out.serviceFiles, config, []op.File{out.kubeletUnit}) {
			if err := emit(path.Join("machines", m.Name, f.Path), f.Content); err != nil {
				return err
			}
		}
	}
	return nodes.NewAccess().Render(emit)
}
