package catalog

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"slipway.dev/slipway/internal/spec"
)

type tolerant struct {
	Tolerations []corev1.Toleration `json:"tolerations,omitempty"`
}

// everywhere is for a pod that each node needs, whatever its taints.
func everywhere() tolerant {
	return tolerant{[]corev1.Toleration{{Operator: corev1.TolerationOpExists}}}
}

// tolerating tolerates the keys given and those of the file's taints. Unlike everywhere, it lets a
// pod leave a node that is drained or dead.
func (in Input) tolerating(keys ...string) tolerant {
	for _, m := range in.Cluster.Machines {
		for _, t := range m.Taints {
			keys = append(keys, t.Key)
		}
	}
	slices.Sort(keys)
	var t tolerant
	for _, key := range slices.Compact(keys) {
		t.Tolerations = append(t.Tolerations, corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists})
	}
	return t
}

// somewhere is for a controller, which respects the file's taints unless they leave it no node.
func (in Input) somewhere(keys ...string) tolerant {
	for _, m := range in.Cluster.Machines {
		if !slices.ContainsFunc(m.Taints, repels) {
			return tolerant{}
		}
	}
	return in.tolerating(keys...)
}

func repels(t spec.Taint) bool { return t.Effect != string(corev1.TaintEffectPreferNoSchedule) }

// startupTaints are what a node may have before its pod network is up.
func startupTaints() []string {
	return []string{
		spec.ControlPlaneTaint.Key, corev1.TaintNodeNotReady, corev1.TaintNodeNetworkUnavailable, "node.cloudprovider.kubernetes.io/uninitialized",
	}
}

// replicas is for a controller whose pods must be on different nodes.
func (in Input) replicas() int { return min(2, len(in.Cluster.Machines)) }

// controlPlanesTakePods reports whether Services may have their only pods there.
func (in Input) controlPlanesTakePods() bool {
	reserved := func(t spec.Taint) bool { return t.Key == spec.ControlPlaneTaint.Key && repels(t) }
	return len(in.Cluster.Workers()) == 0 || slices.ContainsFunc(in.Cluster.ControlPlanes(), func(m spec.Machine) bool {
		return !slices.ContainsFunc(m.Taints, reserved)
	})
}

// excludesMachines reports whether the file keeps any machine out of load balancing.
func (in Input) excludesMachines() bool {
	return slices.ContainsFunc(in.Cluster.Machines, func(m spec.Machine) bool {
		_, labelled := m.Labels[corev1.LabelNodeExcludeBalancers]
		return labelled
	})
}

// sharesRouter reports whether a peer of the load balancer is also one of the API address. A router
// takes one session from a node, and on control planes that is kube-vip's.
func (in Input) sharesRouter() bool {
	return slices.ContainsFunc(in.Cluster.LoadBalancer.BGP.Peers, func(p spec.Peer) bool {
		return slices.ContainsFunc(in.Cluster.Endpoint.VIP.BGP.Peers, func(q spec.Peer) bool { return p.Address == q.Address })
	})
}

// peeringNodes selects the nodes from which MetalLB or Cilium open sessions. It is nil for all.
func (in Input) peeringNodes() *metav1.LabelSelector {
	if !in.sharesRouter() {
		return nil
	}
	return selecting(spec.ControlPlaneTaint.Key, metav1.LabelSelectorOpDoesNotExist)
}

func selecting(key string, op metav1.LabelSelectorOperator, values ...string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: key, Operator: op, Values: values}}}
}
