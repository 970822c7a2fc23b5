package kubeadm

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	clientcmd "k8s.io/client-go/tools/clientcmd/api/v1"

	"slipway.dev/slipway/internal/artifact"
	"slipway.dev/slipway/internal/distro"
	"slipway.dev/slipway/internal/distro/host"
	"slipway.dev/slipway/internal/distro/nodes"
	"slipway.dev/slipway/internal/op"
	"slipway.dev/slipway/internal/pki"
	"slipway.dev/slipway/internal/spec"
	"slipway.dev/slipway/internal/survey"
)

const bootstrapConf = op.KubernetesDir + "/bootstrap-kubelet.conf"

// Recipe implements [distro.Distribution]. The kubelet asks for its first certificate itself, with the token.
func (Distribution) Recipe(c *spec.Cluster, m *survey.Machine, t distro.Ticket, reveal host.Reveal) (op.Recipe, error) {
	r, err := newRenderer(c, reveal)
	if err != nil {
		return op.Recipe{}, err
	}
	args := spec.Args{"bootstrap-kubeconfig": {bootstrapConf}}
	maps.Copy(args, m.Kubelet.Args)
	args["node-labels"] = append(slices.Clone(args["node-labels"]), strings.Join(nodes.OwnLabels(m.Machine), ","))
	config := spec.Fragment{"resolvConf": json.RawMessage(strconv.Quote(op.MarkResolvConf))}
	maps.Copy(config, m.Kubelet.Config)
	marked := *m
	marked.Kubelet, r.installed = spec.Kubelet{Args: args, Config: config}, t.Parts
	out, err := r.render(&marked, nil)
	if err != nil {
		return op.Recipe{}, err
	}
	login, err := kubeconfig(c, m, t.ServerCA, "bootstrap", clientcmd.AuthInfo{Token: op.MarkToken})
	if err != nil {
		return op.Recipe{}, err
	}
	input, err := out.config()
	if err != nil {
		return op.Recipe{}, err
	}
	files := slices.Concat(out.setup.Files, input, authorityFiles(pki.Keys{pki.ClusterCA + ".crt": t.ServerCA}, false),
		[]op.File{{Path: bootstrapConf, Content: login, Mode: 0o600, Scratch: true}, staticPodFolder})
	v, release := out.setup.Versions, c.Kubernetes.Version.String()
	recipe, err := host.NewRecipe(c, m, files, []host.Part{
		{Component: artifact.Containerd, Version: v.Containerd}, {Component: artifact.Runc, Version: v.Runc}, {Component: artifact.CNIPlugins, Version: v.CNIPlugins},
		{Component: artifact.Kubeadm, Version: release}, {Component: artifact.Kubelet, Version: release},
	}, t.Authority(), reveal)
	recipe.Units = append(recipe.Units,
		op.Unit{Name: op.ContainerdUnit, Files: out.setup.Containerd, Action: op.Restart}, op.Unit{Name: op.KubeletUnit, Files: []op.File{out.kubeletUnit}})
	recipe.Then, recipe.Proof, recipe.Spent = []op.Run{phase(configFile, "kubelet-start")}, op.KubeletCert, []string{bootstrapConf}
	return recipe, err
}
