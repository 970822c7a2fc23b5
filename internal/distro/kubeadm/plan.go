// Package kubeadm plans clusters that upstream's kubeadm sets up. It runs kubeadm's phases one by
// one, which lets control planes start together and lets any run be resumed. Every machine takes
// the same road: Slipway holds the authorities, so none needs a bootstrap token.
package kubeadm

import (
	"fmt"
	"maps"
	"slices"

	"slipway.dev/slipway/internal/distro"
	"slipway.dev/slipway/internal/distro/host"
	"slipway.dev/slipway/internal/egress"
	"slipway.dev/slipway/internal/op"
	"slipway.dev/slipway/internal/plan"
	"slipway.dev/slipway/internal/spec"
	"slipway.dev/slipway/internal/survey"
)

// Distribution is kubeadm.
type Distribution struct{}

// Plan decides what apply does.
func (Distribution) Plan(in distro.Input) (*plan.Plan, error) { return Plan(in) }

// PlanReset decides what reset does.
func (Distribution) PlanReset(in distro.ResetInput) *plan.Plan { return PlanReset(in) }

// Render gives the files that a new cluster would get.
func (Distribution) Render(c *spec.Cluster, emit func(string, []byte) error) error {
	return Render(c, emit)
}

// Input is all that a plan depends on.
type Input = distro.Input

// ResetInput is all that a reset's plan depends on.
type ResetInput = distro.ResetInput

type planner struct {
	Input
	plan       *plan.Plan
	host       *host.Planner
	state      *state
	secrets    *secrets
	hasWorkers bool
	nodes      []*node
	// committed has passed when every founder holds the founding record.
	committed []plan.ID
	// via is the control plane through which cluster-wide work is done. It is nil if none answered.
	via *node
}

// node is a machine, what it should have, and the steps planned for it so far.
type node struct {
	*survey.Machine
	rendered
	// joined machines are only mended. The others go all the way, each step finding what is done.
	joined bool
	// reconfigure means that Kubernetes has not been started with the file's settings.
	reconfigure bool

	prepared                           host.Prepared
	programs, images, record           plan.ID
	configure, seed, service, api, run plan.ID
	ready                              plan.ID
}

// Plan decides what apply does. It contacts nothing. A plan with an error among its findings has no steps.
func Plan(in Input) (*plan.Plan, error) {
	p := &planner{Input: in, plan: &plan.Plan{}, hasWorkers: len(in.Cluster.Workers()) > 0}
	p.host = host.NewPlanner(p.plan, in.Cluster, in.Source)
	proxy, err := egress.Env(in.Cluster, nil, in.Reveal)
	if err != nil {
		return nil, err
	}
	p.host.Env = proxy.List()
	p.state = readState(in.Cluster.Name, in.Survey, in.Replace)
	p.secrets = &secrets{name: in.Cluster.Name, state: p.state}
	p.plan.Findings = p.state.findings
	if err := p.readNodes(); err != nil {
		return nil, err
	}
	p.checkAPI()
	if p.plan.Blocked() {
		return p.plan, nil
	}

	forgotten := p.forgetReplaced()
	for _, n := range p.nodes {
		p.prepare(n, forgotten[n])
	}
	p.found(slices.Collect(maps.Values(forgotten)))
	usable := p.bootstrap()
	for _, n := range p.nodes {
		if !n.IsControlPlane() {
			p.startWorker(n, usable)
		}
	}
	for _, n := range p.nodes {
		p.keepNode(n, usable)
	}
	dns := p.clusterDNS(usable)
	for _, n := range p.nodes {
		p.seal(n, usable, dns)
	}
	p.finishAddons(usable, dns)
	return p.plan, nil
}

func (p *planner) readNodes() error {
	r, err := newRenderer(p.Cluster, p.Reveal)
	if err != nil {
		return err
	}
	if m := p.Survey.First(func(m *survey.Machine) bool { return m.Facts.Member.Joined }); m != nil {
		r.installed = m.Facts.Parts
	}
	for _, m := range p.Survey.Reached() {
		n := &node{Machine: m, joined: m.Facts.Member.Joined}
		var members []op.EtcdMember
		if m.IsControlPlane() {
			members = p.state.membersAt(m)
		}
		if n.rendered, err = r.render(m, members); err != nil {
			return fmt.Errorf("%s: %w", m.Name, err)
		}
		n.reconfigure = !maps.Equal(n.settings, settings(m.Facts.Member.Settings))
		p.plan.Findings = append(p.plan.Findings, checkSettings(p.Cluster, m, n.settings)...)
		p.nodes = append(p.nodes, n)

		first := p.via == nil && m.IsControlPlane() && p.state.entries[m] != joins
		if first || p.Survey.API != nil && p.Survey.API.Via == m {
			p.via = n
		}
	}
	return nil
}

// checkAPI refuses to add machines to a cluster that is down. What is broken on its own machines
// can still be mended, which may bring it back.
func (p *planner) checkAPI() {
	if p.Survey.API != nil || !p.state.established {
		return
	}
	p.plan.Findings = append(p.plan.Findings, plan.Finding{
		Severity: plan.Warning, Check: "api", Message: "no control plane's API server is ready, so the Nodes were not checked",
		Fix: "slipway status shows each control plane's state.",
	})
	for _, n := range p.nodes {
		if n.Fresh() || !n.joined && p.via == nil {
			p.plan.Findings = append(p.plan.Findings, plan.Finding{
				Severity: plan.Error, Machine: n.Name, Check: "api", Message: "it can't be added while the cluster's API is down",
				Fix: "Bring the control planes back first, or apply without this machine to mend them.",
			})
		}
	}
}

// collect gathers a step of each node that matches.
func (p *planner) collect(match func(*node) bool, ids func(*node) []plan.ID) []plan.ID {
	var all []plan.ID
	for _, n := range p.nodes {
		if match(n) {
			all = append(all, ids(n)...)
		}
	}
	return all
}

// isFounder reports whether n is a control plane that doesn't enter as a learner in this run.
func (p *planner) isFounder(n *node) bool {
	return n.IsControlPlane() && p.state.entries[n.Machine] != joins
}
