package catalog

import (
	"fmt"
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
func (in Input) somewhere() tolerant {
	for _, m := range in.Cluster.Machines {
		if !slices.ContainsFunc(m.Taints, repels) {
			return tolerant{}
		}
	}
	return in.tolerating()
}

func repels(t spec.Taint) bool { return t.Effect != string(corev1.TaintEffectPreferNoSchedule) }

// replicas is for a controller whose pods must be on different nodes.
func (in Input) replicas() int { return min(2, len(in.Cluster.Machines)) }

// controlPlanesTakePods reports whether Services may have their only pods there.
func (in Input) controlPlanesTakePods() bool {
	reserved := func(t spec.Taint) bool { return t.Key == spec.ControlPlaneTaint.Key && repels(t) }
	return len(in.Cluster.Workers()) == 0 || slices.ContainsFunc(in.Cluster.ControlPlanes(), func(m spec.Machine) bool {
		return !slices.ContainsFunc(m.Taints, reserved)
	})
}

func selecting(key string, op metav1.LabelSelectorOperator, values ...string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: key, Operator: op, Values: values}}}
}

// sharedRouter finds a peer of the load balancer with which kube-vip has a session for the API address.
// A router takes one session from a node, so the load balancer can't open its own on control planes.
func (in Input) sharedRouter() (spec.Peer, bool) {
	for _, p := range in.Cluster.LoadBalancer.BGP.Peers {
		if slices.ContainsFunc(in.Cluster.Endpoint.VIP.BGP.Peers, func(v spec.Peer) bool { return v.Address == p.Address }) {
			return p, true
		}
	}
	return spec.Peer{}, false
}

// peeringNodes selects the nodes from which MetalLB or Cilium open sessions. It is nil for all.
func (in Input) peeringNodes() (*metav1.LabelSelector, error) {
	router, shared := in.sharedRouter()
	switch {
	case !shared:
		return nil, nil
	case len(in.Cluster.Workers()) == 0:
		return nil, fmt.Errorf("%s.bgp: kube-vip has each control plane's one session with %s, and there is no worker to announce Services from; "+
			"add a worker, or set loadBalancer.provider to kube-vip", atBalancer, router.Address)
	}
	return selecting(spec.ControlPlaneTaint.Key, metav1.LabelSelectorOpDoesNotExist), nil
}

// excludedMachines names the machines that the file keeps out of load balancing.
func (in Input) excludedMachines() []string {
	var names []string
	for _, m := range in.Cluster.Machines {
		if _, ok := m.Labels[corev1.LabelNodeExcludeBalancers]; ok {
			names = append(names, m.Name)
		}
	}
	slices.Sort(names)
	return names
}
