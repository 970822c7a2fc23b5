// Package metal plans a machine's way from powered off to SSH. A machine that is off can't be
// surveyed, so there are two plans: [Wake] brings machines into the installer, and [Install] acts
// on what that found. Making a plan contacts nothing.
package metal

import (
	"context"
	"fmt"
	"sync"

	"slipway.dev/slipway/internal/egress"
	"slipway.dev/slipway/internal/installer/wire"
	"slipway.dev/slipway/internal/metal/control"
	"slipway.dev/slipway/internal/op"
	"slipway.dev/slipway/internal/plan"
	"slipway.dev/slipway/internal/spec"
)

// Access is how far SSH got at a machine's address.
type Access int

// The kinds of access.
const (
	// Silent means that no SSH server answered.
	Silent Access = iota
	// Refused means that one did, and took no login.
	Refused
	// Doubtful is any other trouble, such as an unknown host key. Such a machine is never touched.
	Doubtful
	// Entered means that it was surveyed.
	Entered
)

// Standing is whether a machine belongs to a cluster.
type Standing int

// The standings.
const (
	// Unknown means that too few control planes answered to tell whether there is a cluster.
	Unknown Standing = iota
	Outsider
	// Likely means that there is a cluster, whose API is down.
	Likely
	Member
)

// Machine is one with provision: install, and all that is known of it.
type Machine struct {
	spec.Machine
	// Named means that the user lets it be erased. ByName means that they gave its own name, not its
	// group's, and Anew that they gave it to --replace too, and so call for an install.
	Named, ByName, Anew bool
	Access              Access
	Standing            Standing
	// Stamp is that of the system which was entered.
	Stamp *wire.Stamp
	// State is zero unless [Machine.NeedsState].
	State control.State
	// Pin is the certificate that the user has accepted for its BMC.
	Pin string
	// Login is what the installed system must accept.
	Login Login

	// Hardware is set by a step of [Wake]. If that has seen an earlier run's install to its end
	// instead, Resumed is set, to the install's stamp.
	Hardware *wire.Hardware
	Resumed  *wire.Stamp
}

// Login is a user's name and public keys.
type Login struct {
	User string
	Keys []string
}

// Input is what both plans are made from.
type Input struct {
	Cluster  *spec.Cluster
	Machines []*Machine
	Service  control.Service
	SSH      SSH
	// Warn gets what an installer warns of, as soon as it does.
	Warn func(machine, warning string)
	// Reveal gives a secret's value.
	Reveal func(spec.Secret) ([]byte, error)
	// Enlist, if set, makes the machines of pools dial the stack from their first boot on.
	Enlist *op.Enlistment
}

// SSH is how steps reach an installed machine.
type SSH interface {
	// Trust makes key the machine's host key, from now on and in later runs.
	Trust(ctx context.Context, m spec.Machine, key string) error
	// Answers reports whether an SSH server is at the machine's address. It doesn't log in.
	Answers(ctx context.Context, m spec.Machine) bool
	// Ready tries once to log in, and waits for the system to finish booting. Its error is what is missing.
	Ready(ctx context.Context, m spec.Machine, r plan.Reporter) error
}

// Request starts a request about a machine.
func Request(c *spec.Cluster, m spec.Machine, pin string, verb control.Verb) control.Request {
	return control.Request{Do: verb, Cluster: c.Name, Machine: m.Name, Settings: control.Settings(c, m), Pin: pin}
}

// planner gathers one plan.
type planner struct {
	Input
	plan.Plan
	shared map[plan.ID]bool
	// direct is what all machines reach without a proxy.
	direct func() []string
}

func newPlanner(in Input) *planner {
	return &planner{Input: in, shared: map[plan.ID]bool{}, direct: sync.OnceValue(func() []string {
		inside := *in.Cluster
		inside.Proxy = spec.Proxy{} // its noProxy counts only where it is the machine's proxy
		return egress.NoProxy(&inside)
	})}
}

func (p *planner) request(m *Machine, verb control.Verb) control.Request {
	return Request(p.Cluster, m.Machine, m.Pin, verb)
}

func (p *planner) find(severity plan.Severity, m *Machine, check, message, fix string) {
	p.Findings = append(p.Findings, plan.Finding{Severity: severity, Machine: m.Name, Check: check, Message: message, Fix: fix})
}

// once adds a step that many machines need, and that is one request.
func (p *planner) once(s plan.Step, q control.Request) plan.ID {
	if !p.shared[s.ID] {
		p.shared[s.ID], q.Cluster = true, p.Cluster.Name
		s.Run = func(ctx context.Context, r plan.Reporter) error {
			_, err := p.Service.Do(ctx, q, r)
			return err
		}
		p.Add(s)
	}
	return s.ID
}

func (p *planner) result() *plan.Plan {
	if p.Blocked() {
		p.Steps = nil
	}
	return &p.Plan
}

func stepID(m *Machine, what string) plan.ID { return plan.ID(fmt.Sprintf("%s/%s", m.Name, what)) }
