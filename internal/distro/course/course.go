// Package course is the part of a plan that is the same under every distribution: the API address,
// the add-ons' turns, Nodes, and each machine's last step.
package course

import (
	"context"
	"fmt"
	"slices"

	"slipway.dev/slipway/internal/distro"
	"slipway.dev/slipway/internal/distro/host"
	"slipway.dev/slipway/internal/distro/leave"
	"slipway.dev/slipway/internal/distro/nodes"
	"slipway.dev/slipway/internal/distro/roster"
	"slipway.dev/slipway/internal/distro/step"
	"slipway.dev/slipway/internal/distro/turn"
	"slipway.dev/slipway/internal/egress"
	"slipway.dev/slipway/internal/op"
	"slipway.dev/slipway/internal/plan"
	"slipway.dev/slipway/internal/survey"
)

// Course is a plan in the making.
type Course struct {
	distro.Input
	Plan   *plan.Plan
	Host   *host.Planner
	Roster *roster.Roster
	// Via is the control plane through which cluster-wide work is done. It is nil if none answered.
	Via   *survey.Machine
	Turns turn.Turns

	rolled map[*survey.Machine]plan.ID
}

// New starts a plan, with the roster's findings.
func New(in distro.Input) (*Course, error) {
	c := &Course{Input: in, Roster: &roster.Roster{Founded: true, Established: true}}
	if in.Join == nil {
		c.Roster = roster.Read(in.Cluster, in.Survey, in.Replace)
	}
	c.Plan = &plan.Plan{Findings: c.Roster.Findings}
	c.Host = host.NewPlanner(c.Plan, in.Cluster, in.Source)
	c.Host.Stock = in.Stock
	if c.Via = in.Survey.First(c.IsFounder); in.Survey.API != nil {
		c.Via = in.Survey.API.Via
	}
	c.Turns = turn.Turns{Cluster: in.Cluster, Survey: in.Survey}
	if len(in.Only) > 0 && !c.Roster.Established {
		c.Refuse("", "only", "--only is for a cluster that is up, and this one is yet to be founded", "Apply without it.")
	}
	c.Roster.Joiners = slices.DeleteFunc(c.Roster.Joiners, func(m *survey.Machine) bool { return !c.Touches(m) })
	env, err := egress.Env(in.Cluster, in.Reveal)
	c.Host.Env = env.List()
	return c, err
}

// Touches reports whether the plan may change the machine.
func (c *Course) Touches(m *survey.Machine) bool { return len(c.Only) == 0 || c.Only[m.Name] }

// IsFounder reports whether m is a control plane that doesn't enter as a learner in this run.
func (c *Course) IsFounder(m *survey.Machine) bool {
	return m.IsControlPlane() && c.Roster.Entries[m] != roster.Joins
}

// Installed gives the parts whose versions a new machine follows.
func (c *Course) Installed() map[string]op.Part {
	if c.Join != nil {
		return c.Join.Parts
	}
	if m := c.Survey.First(func(m *survey.Machine) bool { return m.Facts.Member.Joined }); m != nil {
		return m.Facts.Parts
	}
	return c.Stock.Defaults()
}

// Refuse adds a finding that stops the run.
func (c *Course) Refuse(machine, check, message, fix string) {
	c.Plan.Findings = append(c.Plan.Findings, plan.Finding{Severity: plan.Error, Machine: machine, Check: check, Message: message, Fix: fix})
}

// CheckAPI refuses to add machines to a cluster that is down. What is broken on its own machines
// can still be mended, which may bring it back.
func (c *Course) CheckAPI() {
	if c.Survey.API != nil || !c.Roster.Established {
		return
	}
	c.Plan.Findings = append(c.Plan.Findings, plan.Finding{
		Severity: plan.Warning, Check: "api", Message: "no control plane's API server is ready, so the Nodes were not checked",
		Fix: "slipway status shows each control plane's state.",
	})
	for _, m := range c.Survey.Where(c.Touches) {
		if m.Fresh() || !m.Facts.Member.Joined && c.Via == nil {
			c.Refuse(m.Name, "api", "it can't be added while the cluster's API is down",
				"Bring the control planes back first, or apply without this machine to mend them.")
		}
	}
}

// ForgetReplaced plans the removal of what the cluster still has of machines named in --replace.
// It comes after the control planes that are leaving, and gives each machine the step that its own must follow.
func (c *Course) ForgetReplaced() map[*survey.Machine]plan.ID {
	steps := map[*survey.Machine]plan.ID{}
	var lastRemoval plan.ID
	if left := c.retire(true, nil); len(left) > 0 {
		lastRemoval = left[len(left)-1]
	}
	left := lastRemoval
	for _, m := range c.Survey.Where(c.Touches) {
		if m.IsControlPlane() && left != "" {
			steps[m] = left
		}
		member, stale := c.Roster.Stale[m]
		if !c.Replace[m.Name] || !m.Fresh() || !stale && c.Survey.Node(m.Name) == nil {
			continue
		}
		def := step.Def{Key: "forget", Title: "forget the machine that it replaces", Why: "--replace names it", Impact: plan.Destroys}
		if stale {
			def.Needs = []plan.ID{lastRemoval}
			def.Changes = append(def.Changes, fmt.Sprintf("remove the etcd member %s (%x)", member.Name, member.ID))
		}
		def.Changes = append(def.Changes, "delete the Node "+m.Name)
		def.Run = func(ctx context.Context, r plan.Reporter) error {
			if stale {
				if err := roster.RemoveMember(ctx, r, c.Roster.ControlPlanes, member.ID); err != nil {
					return err
				}
			}
			return nodes.Forget(ctx, r, c.Via, m.Name)
		}
		if steps[m] = step.Add(c.Plan, m.Name, def); stale {
			lastRemoval = steps[m]
		}
	}
	return steps
}

// RetireWorkers comes last, so that their pods have all the room that the file gives.
func (c *Course) RetireWorkers() {
	var all []plan.ID
	for _, s := range c.Plan.Steps {
		all = append(all, s.ID)
	}
	if c.retire(false, all); c.Plan.Blocked() {
		c.Plan.Steps = nil
	}
}

func (c *Course) retire(controlPlanes bool, needs []plan.ID) []plan.ID {
	in := c.Leaving
	in.Targets = slices.DeleteFunc(slices.Clone(in.Targets), func(m *survey.Machine) bool { return m.IsControlPlane() != controlPlanes })
	if len(in.Targets) == 0 {
		return nil
	}
	return leave.Retire(c.Plan, c.Turns, in, "it has left the file, and you named it", needs...)
}

// AddonSteps gives one stage of the add-ons its turn, such as distro.Addons.Network.
func (c *Course) AddonSteps(stage func(distro.Addons, *plan.Plan, *survey.Machine, ...plan.ID) []plan.ID, needs ...plan.ID) []plan.ID {
	if c.Addons == nil || c.Via == nil || len(c.Only) > 0 || c.Survey.API == nil && c.Roster.Established {
		return nil
	}
	return stage(c.Addons, c.Plan, c.Via, append(c.Host.Loaded(), needs...)...)
}
