package ui

import (
	"strings"
	"time"

	"slipway.dev/slipway/internal/plan"
)

// runState is what the events so far say of a run. Every view is drawn from it.
type runState struct {
	start    time.Time
	steps    []*stepState // in the plan's order, so needs come first
	byID     map[plan.ID]*stepState
	machines [][]*stepState
}

type phase int

const (
	queued phase = iota
	running
	finished
	failed
	skipped
)

type stepState struct {
	id             plan.ID
	machine, title string
	needs          []*stepState

	phase        phase
	began, ended time.Time // began stays zero if the step never ran
	waiting      string
	bytes, total int64      // of the latest transfer
	earlierBytes int64      // of the transfers before it
	last         plan.Event // the one that ended the step
}

func newRunState(p *plan.Plan, start time.Time) *runState {
	r := &runState{start: start, byID: make(map[plan.ID]*stepState, len(p.Steps))}
	for _, s := range p.Steps {
		step := &stepState{id: s.ID, machine: oneLine(s.Machine), title: oneLine(s.Title)}
		for _, id := range s.Needs {
			if need := r.byID[id]; need != nil {
				step.needs = append(step.needs, need)
			}
		}
		r.steps, r.byID[s.ID] = append(r.steps, step), step
	}
	r.machines = groupBy(r.steps, func(s *stepState) string { return s.machine })
	return r
}

func (s *stepState) apply(e plan.Event) {
	switch e.Type {
	case plan.Started:
		s.phase, s.began = running, e.Time
	case plan.Waiting:
		s.waiting = oneLine(e.Message)
	case plan.Progress:
		// A count that falls within one transfer is a retry, and replaces what came before.
		if e.Bytes < s.bytes && (e.Total != s.total || s.bytes == s.total) {
			s.earlierBytes += s.bytes
		}
		s.bytes, s.total = e.Bytes, e.Total
	case plan.Finished:
		s.phase, s.ended, s.last = finished, e.Time, e
	case plan.Failed:
		s.phase, s.ended, s.last = failed, e.Time, e
	case plan.Skipped:
		s.phase, s.ended, s.last = skipped, e.Time, e
	}
}

func (s *stepState) name() string        { return owner(s.machine) + ": " + s.title }
func (s *stepState) ran() bool           { return !s.began.IsZero() && !s.ended.IsZero() }
func (s *stepState) took() time.Duration { return s.ended.Sub(s.began) }
func (s *stepState) transferred() int64  { return s.earlierBytes + s.bytes }

// activity says how long a running step has taken, how far it is, and what it waits for.
func (s *stepState) activity(now time.Time) string {
	parts := []string{clock(now.Sub(s.began))}
	switch {
	case s.total > 0:
		parts = append(parts, byteSize(s.bytes)+" of "+byteSize(s.total))
	case s.bytes > 0:
		parts = append(parts, byteSize(s.bytes))
	}
	if s.waiting != "" {
		parts = append(parts, "waiting for "+s.waiting)
	}
	return strings.Join(parts, ", ")
}

// outcome says how a step that ran has ended.
func (s *stepState) outcome() string {
	switch {
	case s.phase == failed:
		return "failed after " + span(s.took()) + ": " + oneLine(s.last.Message)
	case s.phase == skipped:
		return "stopped after " + span(s.took()) + ": " + oneLine(s.last.Message)
	case s.transferred() > 0:
		return "done in " + span(s.took()) + ", " + byteSize(s.transferred())
	}
	return "done in " + span(s.took())
}

func inPhase(steps []*stepState, p phase) []*stepState {
	var found []*stepState
	for _, s := range steps {
		if s.phase == p {
			found = append(found, s)
		}
	}
	return found
}
