// Package leave plans how machines leave a cluster, under any distribution.
package leave

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"slipway.dev/slipway/internal/distro"
	"slipway.dev/slipway/internal/distro/nodes"
	"slipway.dev/slipway/internal/distro/roster"
	"slipway.dev/slipway/internal/distro/step"
	"slipway.dev/slipway/internal/op"
	"slipway.dev/slipway/internal/plan"
	"slipway.dev/slipway/internal/survey"
)

// Plan decides what reset does. It contacts nothing.
func Plan(in distro.ResetInput) *plan.Plan {
	p := &plan.Plan{Findings: roster.MixedClusters(in.Survey.Where(func(m *survey.Machine) bool { return m.Facts.Member.Cluster == in.Cluster }))}
	if p.Blocked() {
		return p
	}
	left := map[*survey.Machine]plan.ID{}
	if in.Whole {
		warnOfOthers(p, in)
	} else if left = planLeaving(p, in); p.Blocked() {
		p.Steps = nil
		return p
	}

	via := in.Survey.First(func(m *survey.Machine) bool { return m.ServesAPI(in.Cluster) && !slices.Contains(in.Targets, m) })
	for _, m := range in.Targets {
		cleaned := cmp.Or(planClean(p, in, m, left[m]), left[m])
		switch {
		case in.Whole:
		case via == nil && !m.Fresh():
			p.Findings = append(p.Findings, plan.Finding{
				Severity: plan.Warning, Machine: m.Name, Check: "api", Message: "no API server answers, so its Node will stay",
				Fix: "Run the same reset again when the cluster is back.",
			})
		case via != nil && in.Survey.Node(m.Name) != nil:
			step.Add(p, m.Name, step.Def{
				Key: "node", Title: "delete the Node", Why: "its pods can then start elsewhere", Impact: plan.Destroys, Needs: []plan.ID{cleaned},
				Run: func(ctx context.Context, r plan.Reporter) error { return nodes.Forget(ctx, r, via, m.Name) },
			})
		}
	}
	return p
}

func warnOfOthers(p *plan.Plan, in distro.ResetInput) {
	if in.Survey.API == nil {
		return
	}
	others := maps.Clone(in.Survey.API.Nodes)
	for _, m := range in.Targets {
		delete(others, m.Name)
	}
	if len(others) > 0 {
		p.Findings = append(p.Findings, plan.Finding{
			Severity: plan.Warning, Check: "unlisted",
			Message: fmt.Sprintf("the file does not list %s, so they are not reset, but they lose their cluster", strings.Join(slices.Sorted(maps.Keys(others)), ", ")),
		})
	}
}

// planLeaving takes control planes out of etcd one at a time, unless that would cost the quorum.
func planLeaving(p *plan.Plan, in distro.ResetInput) map[*survey.Machine]plan.ID {
	withData := in.Survey.Where(func(m *survey.Machine) bool { return m.Facts.EtcdData && m.Facts.Member.Cluster == in.Cluster })
	q := roster.Surveyed(withData)
	refuse := func(m *survey.Machine, cause error) {
		p.Findings = append(p.Findings, plan.Finding{
			Severity: plan.Error, Machine: m.Name, Check: "quorum", Message: "resetting it would cost the cluster its quorum: " + cause.Error(),
			Fix: "Bring the other control planes back first. To destroy the whole cluster, run: slipway reset --cluster " + in.Cluster,
		})
	}

	// Taking the unhealthy ones first only ever helps the quorum.
	targets := slices.Concat(
		slices.DeleteFunc(slices.Clone(in.Targets), (*survey.Machine).EtcdHealthy),
		slices.DeleteFunc(slices.Clone(in.Targets), func(m *survey.Machine) bool { return !m.EtcdHealthy() }))
	steps := map[*survey.Machine]plan.ID{}
	var last plan.ID
	for _, m := range targets {
		if m.Facts.K3s.SQLite && !m.Facts.EtcdData {
			p.Findings = append(p.Findings, plan.Finding{
				Severity: plan.Error, Machine: m.Name, Check: "quorum", Message: "it holds the cluster's only database",
				Fix: "To destroy the whole cluster, run: slipway reset --cluster " + in.Cluster,
			})
		}
		if has := m.Facts.Member; m.RunsK3s() && has.EtcdStarted && !has.Resetting && in.Survey.First((*survey.Machine).HasData) == nil {
			p.Findings = append(p.Findings, plan.Finding{
				Severity: plan.Error, Machine: m.Name, Check: "quorum",
				Message: "no server that answers has the cluster's data, so its snapshots and token may be the only copy",
				Fix:     "Bring a server with data back, or restore a snapshot. To destroy the whole cluster, run: slipway reset --cluster " + in.Cluster,
			})
			continue
		}
		member, listed := q.Member(m)
		if !listed && (q.Members != nil || !m.Facts.EtcdData) {
			continue
		}
		rest, err := q.Without(member.ID)
		if err != nil {
			refuse(m, err)
			continue
		}
		q = rest
		last = step.Add(p, m.Name, step.Def{
			Key: "leave", Title: "leave etcd", Why: "the rest of the cluster stays", Impact: plan.Destroys, Needs: []plan.ID{last},
			Changes: []string{fmt.Sprintf("remove the etcd member %x", member.ID)},
			Run: func(ctx context.Context, r plan.Reporter) error {
				if m.Facts.Units[op.NodeUnit].Active {
					// This hands the API address over while its API server still works.
					if err := op.Tell(ctx, m.Link, op.Run{Argv: []string{"systemctl", "stop", op.NodeUnit}}); err != nil {
						return err
					}
				}
				return roster.RemoveMember(ctx, r, withData, member.ID)
			},
		})
		steps[m] = last
	}
	return steps
}

func planClean(p *plan.Plan, in distro.ResetInput, m *survey.Machine, after plan.ID) plan.ID {
	if m.Facts.Member.Cluster == "" {
		return ""
	}
	changes := []string{"stop its pods, and remove Kubernetes, containerd, their data and all else that Slipway added"}
	if m.Facts.EtcdData {
		changes = append(changes, "delete its etcd data")
	} else if m.Facts.K3s.SQLite {
		changes = append(changes, "delete the cluster's database")
	}
	if m.RunsK3s() && m.Facts.Member.EtcdStarted {
		changes = append(changes, "delete its local snapshots, and its copy of the token that they need")
	}
	request := op.Reset{Addresses: in.Addresses}
	var kept []string
	for _, v := range in.Volumes[m.Name] {
		if in.DeleteVolumes && v.Deletable() {
			request.Delete = append(request.Delete, v.Path)
			changes = append(changes, "delete "+v.String())
		} else {
			request.Keep, kept = append(request.Keep, v.Path), append(kept, v.String())
			changes = append(changes, "keep "+v.String())
		}
	}
	return step.Add(p, m.Name, step.Def{
		Key: "reset", Title: "take Kubernetes off the machine", Why: "you named it", Changes: changes, Impact: plan.Destroys, Needs: []plan.ID{after},
		Run: func(ctx context.Context, _ plan.Reporter) error {
			result, err := op.Ask(ctx, m.Link, request)
			for _, what := range append(kept, result.Kept...) {
				in.Kept(m.Name, what)
			}
			return err
		},
	})
}
