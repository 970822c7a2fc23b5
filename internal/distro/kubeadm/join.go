package kubeadm

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"slipway.dev/slipway/internal/distro/host"
	"slipway.dev/slipway/internal/distro/nodes"
	"slipway.dev/slipway/internal/distro/step"
	"slipway.dev/slipway/internal/op"
	"slipway.dev/slipway/internal/plan"
	"slipway.dev/slipway/internal/spec"
)

func (p *planner) startWorker(n *node, done milestones) {
	p.configure(n)
	var reached plan.ID
	if n.configure != "" {
		// A kubelet that starts before it can register backs off for up to seven seconds.
		reached = step.Add(p.plan, n.Name, step.Def{
			Key: "endpoint", Title: "reach the API", Why: "its kubelet needs the endpoint", Fix: p.endpointFix(),
			Needs: append([]plan.ID{n.configure}, done.endpoint...),
			Run:   func(ctx context.Context, r plan.Reporter) error { return p.awaitEndpoint(ctx, r, n) },
		})
	}
	p.startKubelet(n, reached)
	p.startService(n, reached)
}

func (p *planner) wantNode(n *node) nodes.Want {
	want := nodes.For(n.Machine, p.hasWorkers)
	if p.Cluster.Kubernetes.Version.Minor <= 33 {
		// kubeadm's upgrade reads this; later releases keep it in a file.
		want.Annotations["kubeadm.alpha.kubernetes.io/cri-socket"] = criSocket
	}
	return want
}

// keepNode plans the Node's labels, taints and identity, and for a new one, the wait until it is Ready.
func (p *planner) keepNode(n *node, done milestones) {
	want, existing := p.wantNode(n), p.Survey.Node(n.Name)
	def := step.Def{
		Key: "node", Title: "become a Ready node", Why: "it is not part of the cluster yet",
		Fix: "The log above should say why. Mend that, or kubelet in the cluster file, then apply again.",
	}
	awaitReady := p.Cluster.Network.CNI.Provider != spec.CNINone
	switch {
	case !n.joined || p.nodeMissing(n):
		if !awaitReady {
			def.Title = "register as a node"
		}
		def.Changes = want.Initial()
		def.Needs = []plan.ID{n.run, n.api, n.service, n.prepared.Containerd, n.prepared.CNIPlugins, p.via.api, done.configured}
		def.Needs = append(def.Needs, done.network...)
	case existing != nil && len(want.Changes(existing)) > 0:
		def.Title, def.Why, def.Changes = "update the Node", "it differs from the cluster file", want.Changes(existing)
		awaitReady = false
	default:
		return
	}

	def.Run = func(ctx context.Context, r plan.Reporter) error {
		err := p.updateNode(ctx, r, n)
		if err != nil || !awaitReady {
			return err
		}
		kube, cni, wait := p.via.Kube(), p.Cluster.Network.CNI.Provider, p.nodeWait(n, "its Node to be Ready")
		if pod, ok := cniPods[cni]; ok {
			wait.Timeout = max(wait.Timeout, time.Duration(p.Cluster.Timeouts.Addon))
			wait.Logs = append([]op.Logs{{Pod: pod}}, wait.Logs...)
		}
		err = wait.Until(ctx, r, func(ctx context.Context) error { return nodeReady(ctx, kube, n.Name, cni) })
		if err != nil || p.Cluster.Kubernetes.KubeProxy.Mode == spec.ProxyNone {
			return err
		}
		// A Node is Ready before its pods can reach any Service.
		wait.For, wait.Logs = "its kube-proxy", []op.Logs{{Pod: "kube-proxy-"}, {Unit: op.KubeletUnit}}
		return wait.Until(ctx, r, func(ctx context.Context) error {
			return podsReady(ctx, kube, metav1.ListOptions{LabelSelector: "k8s-app=kube-proxy", FieldSelector: "spec.nodeName=" + n.Name})
		})
	}
	n.ready = step.Add(p.plan, n.Name, def)
}

// cniPods starts the name of the pod that makes a Node Ready, with each CNI that is an add-on.
var cniPods = map[spec.CNIProvider]string{spec.CNIFlannel: "kube-flannel-", spec.CNICalico: "calico-node-", spec.CNICilium: "cilium-"}

func (p *planner) nodeWait(n *node, what string) step.Wait {
	return step.Wait{For: what, Timeout: time.Duration(p.Cluster.Timeouts.Node), On: n.Machine, Logs: []op.Logs{{Unit: op.KubeletUnit}}}
}

// updateNode waits until the Node has registered.
func (p *planner) updateNode(ctx context.Context, r plan.Reporter, n *node) error {
	want, kube := p.wantNode(n), p.via.Kube()
	return p.nodeWait(n, "the Node "+n.Name).Until(ctx, r, func(ctx context.Context) error { return want.Update(ctx, kube, n.Name) })
}

// seal is a machine's last step. Once any machine has had it, the cluster counts as established.
func (p *planner) seal(n *node, done milestones, dns plan.ID) {
	if n.joined {
		return
	}
	step.Add(p.plan, n.Name, step.Def{
		Key: "joined", Title: "record that it has joined", Why: "later runs then only mend it",
		Needs: []plan.ID{n.ready, done.configured, dns},
		Run:   step.Tell(n.Machine, op.Record{Member: op.Member{Joined: true}, Parts: map[string]string{host.PausePart: n.setup.Versions.Pause}}),
	})
}
