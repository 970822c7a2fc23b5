package ui

import (
	"fmt"
	"strings"
	"time"

	"slipway.dev/slipway/internal/plan"
)

const remindEvery = 15 * time.Second

// plainView turns a run into lines for a pipe or a CI log.
type plainView struct {
	run    *runState
	said   map[*stepState]lastLine // of running steps
	queued strings.Builder
}

// lastLine is when a step last had a line, and what it was waiting for then.
type lastLine struct {
	at      time.Time
	waiting string
}

func newPlainView(run *runState) *plainView {
	return &plainView{run: run, said: map[*stepState]lastLine{}}
}

// event is called once s has taken e in.
func (v *plainView) event(s *stepState, e plan.Event) {
	switch e.Type {
	case plan.Started:
		v.say(s, e.Time, "started")
	case plan.Waiting:
		if s.waiting != "" && s.waiting != v.said[s].waiting {
			v.say(s, e.Time, "waiting for "+s.waiting)
		}
	case plan.Finished, plan.Failed, plan.Skipped:
		if s.ran() {
			v.say(s, e.Time, s.outcome())
		}
		delete(v.said, s)
	}
}

func (v *plainView) remind(now time.Time) {
	for _, s := range v.run.steps {
		if s.phase == running && now.Sub(v.said[s].at) >= remindEvery {
			v.say(s, now, "still running after "+s.activity(now))
		}
	}
}

func (v *plainView) say(s *stepState, at time.Time, text string) {
	v.said[s] = lastLine{at, s.waiting}
	fmt.Fprintf(&v.queued, "[%6s] %s: %s\n", clock(at.Sub(v.run.start)), s.name(), text)
}

// take returns the lines that have not been printed yet.
func (v *plainView) take() string {
	defer v.queued.Reset()
	return v.queued.String()
}
