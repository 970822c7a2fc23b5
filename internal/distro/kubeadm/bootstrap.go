package kubeadm

import (
	"context"
	"fmt"
	"slices"

	"slipway.dev/slipway/internal/distro"
	"slipway.dev/slipway/internal/distro/course"
	"slipway.dev/slipway/internal/distro/step"
	"slipway.dev/slipway/internal/op"
	"slipway.dev/slipway/internal/plan"
	"slipway.dev/slipway/internal/spec"
)

// milestones are the cluster's own steps. In an established cluster they are only those of add-ons.
type milestones struct {
	// endpoint has passed when the API answers at its address.
	endpoint []plan.ID
	// configured has passed when kubeadm's objects and kube-proxy are in the cluster.
	configured plan.ID
	// network has passed when the CNI is in the cluster, though its pods may not run yet.
	network []plan.ID
}

// bootstrap plans what the nodes need of the cluster, through one control plane.
func (p *planner) bootstrap() (done milestones) {
	if p.via == nil {
		return done
	}
	done.endpoint = p.Endpoint(p.secrets.authority, []plan.ID{p.via.api}, p.via.service)
	if !p.Roster.Established {
		done.configured = p.configureCluster(done.endpoint)
	}
	done.network = p.AddonSteps(distro.Addons.Network, slices.Concat(done.endpoint, []plan.ID{p.via.api, done.configured})...)
	return done
}

// finishAddons comes after all that the add-ons' pods need of the machines, such as a registry's login.
func (p *planner) finishAddons(done milestones, dns plan.ID) {
	if p.via == nil {
		return
	}
	needs := append([]plan.ID{p.via.api, dns}, done.network...)
	for _, n := range p.nodes {
		needs = append(needs, n.prepared.System, n.prepared.Containerd, n.run, n.ready)
	}
	p.AddonSteps(distro.Addons.Finish, needs...)
}

const whyNew = "the cluster is new"

func (p *planner) configureCluster(endpoint []plan.ID) plan.ID {
	changes := []string{"store kubeadm's configuration and RBAC rules"}
	var phases []op.Request
	if mode := p.Cluster.Kubernetes.KubeProxy.Mode; mode != spec.ProxyNone {
		changes = append(changes, fmt.Sprintf("install kube-proxy in %s mode", mode))
		phases = append(phases, phase(configFile, "addon", "kube-proxy"))
	}
	phases = append(phases, phase(configFile, "upload-config", "all"), phase(configFile, "bootstrap-token", "--skip-token-print"))
	return step.Add(p.Plan, "", step.Def{
		Key: "configure", Title: "configure the cluster", Why: whyNew, Changes: changes,
		Needs: append([]plan.ID{p.via.programs}, endpoint...), Run: step.Tell(p.via.Machine, phases...),
	})
}

// clusterDNS waits for the first machines, so that CoreDNS's two pods are not both put on the earliest.
func (p *planner) clusterDNS(done milestones) plan.ID {
	if p.Roster.Established {
		return ""
	}
	return step.Add(p.Plan, "", step.Def{
		Key: "dns", Title: "start cluster DNS", Why: whyNew, Changes: []string{"install CoreDNS"},
		Needs: append(p.collect(p.isFounder, func(n *node) []plan.ID { return []plan.ID{n.ready} }), done.configured),
		Fix:   course.DNSFix,
		Run: func(ctx context.Context, r plan.Reporter) error {
			if err := op.Tell(ctx, p.via.Link, phase(configFile, "addon", "coredns")); err != nil {
				return err
			}
			return p.AwaitDNS(ctx, r)
		},
	})
}
