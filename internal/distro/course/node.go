package course

import (
	"context"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"slipway.dev/slipway/internal/distro/nodes"
	"slipway.dev/slipway/internal/distro/step"
	"slipway.dev/slipway/internal/op"
	"slipway.dev/slipway/internal/plan"
	"slipway.dev/slipway/internal/spec"
	"slipway.dev/slipway/internal/survey"
)

func (c *Course) isK3s() bool { return c.Cluster.Kubernetes.Distribution == spec.DistributionK3s }

func (c *Course) nodeWait(m *survey.Machine, what string) step.Wait {
	return step.Wait{For: what, Timeout: time.Duration(c.Cluster.Timeouts.Node), On: m, Logs: []op.Logs{{Unit: survey.KubeletUnit(c.Cluster, m.Machine)}}}
}

// updateNode waits until the Node has registered.
func (c *Course) updateNode(ctx context.Context, r plan.Reporter, m *survey.Machine) error {
	want, kube := nodes.For(c.Cluster, m), c.Via.Kube()
	return c.nodeWait(m, "the Node "+m.Name).Until(ctx, r, func(ctx context.Context) error { return want.Update(ctx, kube, m.Name) })
}

// NodeMissing reports whether someone has deleted the Node of a machine that has joined.
func (c *Course) NodeMissing(m *survey.Machine) bool {
	return m.Facts.Member.Joined && c.Survey.API != nil && c.Survey.Node(m.Name) == nil
}

// KeepNode plans the Node's labels, taints and identity, and for a new one, the wait until it is Ready.
func (c *Course) KeepNode(m *survey.Machine, needs ...plan.ID) plan.ID {
	def := step.Def{
		Key: "node", Title: "become a Ready node", Why: "it is not part of the cluster yet",
		Fix: "The log above should say why. Mend that, or kubelet in the cluster file, then apply again.",
	}
	c.uncordon(m, needs)
	want := nodes.For(c.Cluster, m)
	awaitReady := c.Cluster.Network.CNI.Provider != spec.CNINone
	switch existing := c.Survey.Node(m.Name); {
	case !m.Facts.Member.Joined || c.NodeMissing(m):
		if !awaitReady {
			def.Title = "register as a node"
		}
		def.Changes, def.Needs = want.Initial(), needs
	case existing != nil && len(want.Changes(existing)) > 0:
		def.Title, def.Why, def.Changes = "update the Node", "it differs from the cluster file", want.Changes(existing)
		awaitReady = false
	default:
		return ""
	}

	def.Run = func(ctx context.Context, r plan.Reporter) error {
		if c.Restore != nil && !m.Facts.Member.Joined {
			// The backup has a Node of this name, which says Ready.
			if err := c.Turns.Return(ctx, r, m, c.Restore.Taken.Add(time.Second)); err != nil {
				return err
			}
		}
		if err := c.updateNode(ctx, r, m); err != nil || !awaitReady {
			return err
		}
		return c.awaitReady(ctx, r, m)
	}
	return step.Add(c.Plan, m.Name, def)
}

func (c *Course) awaitReady(ctx context.Context, r plan.Reporter, m *survey.Machine) error {
	kube, cni, wait := c.Via.Kube(), c.Cluster.Network.CNI.Provider, c.nodeWait(m, "its Node to be Ready")
	kubelet := wait.Logs
	if pod, ok := spec.CNIWorkloads[cni]; ok && (cni != spec.CNIFlannel || !c.isK3s()) {
		wait.Timeout = max(wait.Timeout, time.Duration(c.Cluster.Timeouts.Addon))
		wait.Logs = append([]op.Logs{{Pod: pod + "-"}}, kubelet...)
	}
	err := wait.Until(ctx, r, func(ctx context.Context) error { return nodes.Ready(ctx, kube, m.Name, cni) })
	// k3s has kube-proxy within it.
	if err != nil || c.isK3s() || c.Cluster.Kubernetes.KubeProxy.Mode == spec.ProxyNone {
		return err
	}
	// A Node is Ready before its pods can reach any Service.
	wait.For, wait.Logs = "its kube-proxy", append([]op.Logs{{Pod: "kube-proxy-"}}, kubelet...)
	return wait.Until(ctx, r, func(ctx context.Context) error {
		return nodes.PodsReady(ctx, kube, metav1.ListOptions{LabelSelector: "k8s-app=kube-proxy", FieldSelector: "spec.nodeName=" + m.Name})
	})
}

// DNSFix is what to try when AwaitDNS fails.
const DNSFix = "See: kubectl --namespace kube-system describe pods --selector k8s-app=kube-dns"

// AwaitDNS waits for CoreDNS's pods, unless they have no network yet.
func (c *Course) AwaitDNS(ctx context.Context, r plan.Reporter) error {
	if c.Cluster.Network.CNI.Provider == spec.CNINone {
		return nil
	}
	wait := step.Wait{For: "CoreDNS", Timeout: time.Duration(c.Cluster.Timeouts.Node), On: c.Via, Logs: []op.Logs{{Pod: "coredns-"}}}
	kube := c.Via.Kube()
	return wait.Until(ctx, r, func(ctx context.Context) error {
		return nodes.PodsReady(ctx, kube, metav1.ListOptions{LabelSelector: "k8s-app=kube-dns"})
	})
}

// Seal is a machine's last step. Once any machine has had it, the cluster counts as established.
func (c *Course) Seal(m *survey.Machine, parts map[string]string, needs ...plan.ID) {
	if m.Facts.Member.Joined {
		return
	}
	if c.Restore != nil {
		// Only a restore knows to take new machines for the backup's Nodes, so it lasts until all have theirs.
		for _, s := range c.Plan.Steps {
			if strings.HasSuffix(string(s.ID), "/node") {
				needs = append(needs, s.ID)
			}
		}
	}
	step.Add(c.Plan, m.Name, step.Def{
		Key: "joined", Title: "record that it has joined", Why: "later runs then only mend it", Needs: needs,
		Run: step.Tell(m, op.Record{Member: op.Member{Joined: true}, Parts: parts}),
	})
}
