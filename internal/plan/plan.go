// Package plan is a graph of steps, the runner that carries it out, and the events that a run
// sends. It knows nothing of Kubernetes.
package plan

import (
	"context"
	"slices"
)

// Plan is what a command would do. The same value is shown and run.
type Plan struct {
	Steps    []Step    `json:"steps"`
	Findings []Finding `json:"findings"`
}

// ID names a step within its plan.
type ID string

// Step is one piece of work. Run must be safe to repeat after it was cut off at any point.
type Step struct {
	ID ID `json:"id"`
	// Machine is empty for work that belongs to the whole cluster.
	Machine string `json:"machine,omitempty"`
	// Title is a short imperative, the same on every machine that does this work.
	Title string `json:"title"`
	// Why is what the survey found that calls for the step.
	Why     string   `json:"why"`
	Changes []string `json:"changes,omitempty"`
	Needs   []ID     `json:"needs,omitempty"`
	Impact  Impact   `json:"impact"`

	Run func(context.Context, Reporter) error `json:"-"`
}

// Impact is the worst that a step does to what already runs.
type Impact string

// The impacts, from least to worst.
const (
	Safe     Impact = "safe"
	Disrupts Impact = "disrupts"
	Destroys Impact = "destroys"
)

// Finding is something the user should know before anything changes.
type Finding struct {
	Severity Severity `json:"severity"`
	Machine  string   `json:"machine,omitempty"`
	// Check names the kind of finding, for scripts.
	Check   string `json:"check"`
	Message string `json:"message"`
	Fix     string `json:"fix,omitempty"`
}

// Severity says whether a finding stops the run.
type Severity string

// The severities. Only Error stops a run.
const (
	Warning Severity = "warning"
	Error   Severity = "error"
)

// Add appends a step and returns its ID. Empty IDs among its needs are dropped, so that a planner
// can pass on the result of work that it did not have to plan.
func (p *Plan) Add(s Step) ID {
	s.Needs = slices.DeleteFunc(slices.Clone(s.Needs), func(id ID) bool { return id == "" })
	slices.Sort(s.Needs)
	s.Needs = slices.Compact(s.Needs)
	if s.Impact == "" {
		s.Impact = Safe
	}
	p.Steps = append(p.Steps, s)
	return s.ID
}

// Blocked reports whether a finding forbids running the plan.
func (p *Plan) Blocked() bool {
	return slices.ContainsFunc(p.Findings, func(f Finding) bool { return f.Severity == Error })
}
