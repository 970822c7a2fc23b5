package kubeadm

import (
	"context"
	"slices"
	"strings"

	"slipway.dev/slipway/internal/artifact"
	"slipway.dev/slipway/internal/distro/course"
	"slipway.dev/slipway/internal/distro/host"
	"slipway.dev/slipway/internal/distro/settings"
	"slipway.dev/slipway/internal/distro/step"
	"slipway.dev/slipway/internal/op"
	"slipway.dev/slipway/internal/pki"
	"slipway.dev/slipway/internal/plan"
)

// The parts that a change can reach. Machines store these names while one is unfinished.
const (
	etcdPod              = "etcd"
	apiServerPod         = "kube-apiserver"
	controllerManagerPod = "kube-controller-manager"
	schedulerPod         = "kube-scheduler"
	kubeletPart          = "kubelet"
	namesPart            = "names"

	// These are the cluster's, and follow the last control plane.
	storedConfig = "configuration"
	kubeProxy    = "kube-proxy"
	coreDNS      = "coredns"
)

var (
	staticPods   = []string{etcdPod, apiServerPod, controllerManagerPod, schedulerPod}
	clusterParts = []string{storedConfig, kubeProxy, coreDNS}
)

// reach gives the parts that take a setting up. One that it doesn't know reaches all.
func reach(setting string) []string {
	switch field := strings.TrimPrefix(setting, "kubernetes."); {
	case field == "apiServer.sans":
		return []string{namesPart, storedConfig}
	case strings.HasPrefix(field, "apiServer."):
		return []string{apiServerPod, storedConfig}
	case field == "controllerManager.args":
		return []string{controllerManagerPod, storedConfig}
	case field == "scheduler.args":
		return []string{schedulerPod, storedConfig}
	case field == "etcd.args":
		return []string{etcdPod, storedConfig}
	case strings.HasPrefix(field, "kubeProxy."):
		return []string{kubeProxy, storedConfig}
	case strings.HasPrefix(field, "kubelet."), field == "host.swap":
		return []string{kubeletPart}
	}
	return slices.Concat(staticPods, []string{kubeletPart}, clusterParts)
}

var kubeletFiles = []string{op.KubeletDir + "/config.yaml", op.KubeletDir + "/instance-config.yaml", op.KubeletDir + "/kubeadm-flags.env"}

func manifest(pod string) string { return op.KubernetesDir + "/manifests/" + pod + ".yaml" }

func manifests(pods []string) (paths []string) {
	for _, pod := range pods {
		paths = append(paths, manifest(pod))
	}
	return paths
}

// outdated gives the parts of a joined machine that are not as the file says, and why.
func (p *planner) outdated(n *node) (parts, reasons []string) {
	add := func(reason string, more ...string) { parts, reasons = append(parts, more...), append(reasons, reason) }
	has := settings.Settings(n.Facts.Member.Settings)
	for _, name := range settings.Changed(has, n.settings) {
		if name == settings.VersionName {
			add("it has Kubernetes "+has.Version().String(), reach(name)...)
		} else {
			add("the file has changed "+name, reach(name)...)
		}
	}
	if parts = append(parts, n.Facts.Member.Unfinished...); slices.ContainsFunc(n.Facts.Member.Unfinished, func(part string) bool { return !slices.Contains(clusterParts, part) }) {
		add("an earlier run did not finish changing it")
	}
	for _, path := range n.Facts.Edited {
		part := kubeletPart
		if i := slices.Index(manifests(staticPods), path); i >= 0 {
			part = staticPods[i]
		}
		add(path+" was changed on the machine", part)
	}
	if !n.IsControlPlane() {
		return slices.DeleteFunc(parts, func(part string) bool { return part != kubeletPart }), reasons
	}
	if stale := host.Stale(n.Facts, n.apiServerFiles); len(stale) > 0 && !slices.Contains(parts, apiServerPod) {
		add(stale[0].Path+" was changed on the machine", apiServerPod)
	}
	for _, name := range pki.Normal(n.SANs(p.Cluster)) {
		if n.Facts.APINames != nil && !slices.Contains(n.Facts.APINames, name) && !slices.Contains(parts, namesPart) {
			add("its certificate lacks the name "+name, namesPart)
		}
	}
	return parts, reasons
}

// change is what a joined machine needs, or false if that is nothing.
func (p *planner) change(n *node) (course.Change, bool) {
	parts, reasons := p.outdated(n)
	among := func(names ...string) []string {
		return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !slices.Contains(parts, name) })
	}
	pods := among(staticPods...)
	c := course.Change{
		Machine: n.Machine, Settings: n.settings, Parts: append(among(namesPart, kubeletPart), pods...), Later: among(clusterParts...),
		StopsAPI: len(among(etcdPod, apiServerPod)) > 0, StopsEtcd: slices.Contains(parts, etcdPod), StopsKubelet: slices.Contains(parts, kubeletPart),
		Def: step.Def{
			Key: "change", Title: "roll the change out", Why: strings.Join(reasons, "; "),
			Fix: "The roll has stopped here. Mend the cause or correct the file, then apply again.",
		},
	}
	upgrade := p.Upgrades(n.Machine)
	if upgrade {
		c.Def.Key, c.Def.Title = "upgrade", "upgrade to "+p.Cluster.Kubernetes.Version.String()
	}
	renew := upgrade && n.IsControlPlane()
	if renew {
		c.Def.Changes = append(c.Def.Changes, "renew its certificates")
	}
	if slices.Contains(parts, namesPart) {
		c.Def.Changes = append(c.Def.Changes, "give the API server's certificate the new names, with no restart")
	}
	if restarts := append(slices.Clone(pods), among(kubeletPart)...); len(restarts) > 0 {
		c.Def.Impact, c.Def.Changes = plan.Disrupts, append(c.Def.Changes, "restart "+strings.Join(restarts, ", "))
	}
	c.Def.Run = func(ctx context.Context, r plan.Reporter) error {
		if err := n.writeConfig(ctx, host.Stale(n.Facts, n.apiServerFiles)...); err != nil {
			return err
		}
		if renew {
			if err := op.Tell(ctx, n.Link, renewal()...); err != nil {
				return err
			}
		}
		if slices.Contains(parts, namesPart) {
			if err := p.rename(ctx, r, n); err != nil {
				return err
			}
		}
		return p.restart(ctx, r, n, pods, c.StopsKubelet)
	}
	return c, len(reasons) > 0
}

// restart takes the kubelet first, since no pod that is stopped comes back without it. Only one that
// works and is to be upgraded goes last: it may not be newer than its API server.
func (p *planner) restart(ctx context.Context, r plan.Reporter, n *node, pods []string, kubelet bool) error {
	last := p.program(n, artifact.Kubelet).Staged && n.Facts.Units[op.KubeletUnit].Active
	if kubelet && !last {
		if err := p.restartKubelet(ctx, n); err != nil {
			return err
		}
	}
	if err := p.restartPods(ctx, r, n.Machine, pods, true); err != nil {
		return err
	}
	if kubelet && last {
		if err := p.restartKubelet(ctx, n); err != nil {
			return err
		}
	}
	return p.awaitPods(ctx, r, n.Machine, pods)
}

func (p *planner) restartKubelet(ctx context.Context, n *node) error {
	var requests []op.Request
	if program := p.program(n, artifact.Kubelet); program.Staged {
		requests = append(requests, program.Activate())
	}
	return op.Tell(ctx, n.Link, append(requests,
		op.Unit{Name: op.KubeletUnit, Files: host.Stale(n.Facts, n.unitFiles())},
		phase(configFile, "kubelet-start"), op.Record{Watch: kubeletFiles, Flush: kubeletFiles})...)
}

// restartsKubelet reports whether the roll sees to the machine's kubelet.
func (p *planner) restartsKubelet(n *node) bool {
	return (n.IsControlPlane() || p.Survey.API != nil) &&
		slices.ContainsFunc(p.changes, func(c course.Change) bool { return c.Machine == n.Machine && c.StopsKubelet })
}

// roll plans the changes to the machines that have joined, once all of them are ready for theirs.
func (p *planner) roll() []plan.ID {
	needs := p.collect(func(n *node) bool { return n.joined }, func(n *node) []plan.ID {
		return []plan.ID{n.prepared.Claim, n.prepared.System, n.prepared.Containerd, n.prepared.CNIPlugins, n.programs, n.images, n.run, n.service}
	})
	return p.Roll(p.changes, needs, p.updateCluster)
}
