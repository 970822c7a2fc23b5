package kubeadm

import (
	"context"
	"fmt"

	"slipway.dev/slipway/internal/distro/nodes"
	"slipway.dev/slipway/internal/distro/step"
	"slipway.dev/slipway/internal/plan"
	"slipway.dev/slipway/internal/survey"
)

// forgetReplaced plans the removal of what the cluster still has of machines named in --replace.
func (p *planner) forgetReplaced() map[*node]plan.ID {
	steps := map[*node]plan.ID{}
	var lastRemoval plan.ID
	for _, n := range p.nodes {
		member, stale := p.state.stale[n.Machine]
		hasNode := p.Survey.Node(n.Name) != nil
		if !p.Replace[n.Name] || !n.Fresh() || !stale && !hasNode {
			continue
		}
		def := step.Def{Key: "forget", Title: "forget the machine that it replaces", Why: "--replace names it", Impact: plan.Destroys}
		if stale {
			def.Needs = []plan.ID{lastRemoval}
			def.Changes = append(def.Changes, fmt.Sprintf("remove the etcd member %s (%x)", member.Name, member.ID))
		}
		def.Changes = append(def.Changes, "delete the Node "+n.Name)
		def.Run = func(ctx context.Context, r plan.Reporter) error {
			if stale {
				if err := removeMember(ctx, r, p.state.controlPlanes, member.ID); err != nil {
					return err
				}
			}
			return deleteNode(ctx, r, p.via.Machine, n.Name)
		}
		if steps[n] = step.Add(p.plan, n.Name, def); stale {
			lastRemoval = steps[n]
		}
	}
	return steps
}

func deleteNode(ctx context.Context, r plan.Reporter, via *survey.Machine, name string) error {
	return step.Wait{For: "the API server of " + via.Name, Timeout: settleTime}.Until(ctx, r, func(ctx context.Context) error {
		return nodes.Delete(ctx, via.Kube(), name)
	})
}
