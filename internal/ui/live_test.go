package ui

import (
	"fmt"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"

	"slipway.dev/slipway/internal/plan"
)

func stateAt(p *plan.Plan, events []plan.Event, seconds float64) *runState {
	r := newRunState(p, epoch)
	for _, e := range events {
		if !e.Time.After(at(seconds)) {
			r.byID[e.Step].apply(e)
		}
	}
	return r
}

func crowd() *runState {
	p := &plan.Plan{}
	var events []plan.Event
	for i := range 500 {
		id := p.Add(plan.Step{ID: plan.ID(fmt.Sprint(i)), Machine: fmt.Sprint("w", i), Title: "pull 東京 images"})
		events = append(events, plan.Event{Time: epoch, Step: id, Type: plan.Started})
		switch {
		case i == 499:
			events = append(events, plan.Event{Time: at(1), Step: id, Type: plan.Failed, Message: "disk full"})
		case i < 400:
			events = append(events, plan.Event{Time: at(1), Step: id, Type: plan.Finished})
		}
	}
	return stateAt(p, events, 2)
}

func TestLiveFrames(t *testing.T) {
	var b strings.Builder
	show := func(r *runState, seconds float64, width, height int) {
		lines := liveFrame(r, palette{}, at(seconds), width, height)
		fmt.Fprintf(&b, "--- %vs, %dx%d\n%s\n", seconds, width, height, strings.Join(lines, "\n"))
	}
	for _, seconds := range []float64{0.4, 2.4, 20, 39} {
		show(stateAt(smallPlan(), failure(), seconds), seconds, 80, 24)
	}
	show(stateAt(smallPlan(), failure(), 2.4), 2.4, 60, 24)
	show(crowd(), 2, 80, 7)
	golden(t, "live.txt", b.String())
}

func TestLiveFrameFitsAnyWindow(t *testing.T) {
	for _, r := range []*runState{stateAt(smallPlan(), failure(), 2.4), crowd()} {
		for width := 2; width < 90; width += 3 {
			for height := 2; height < 10; height++ {
				lines := liveFrame(r, palette{on: true}, at(3), width, height)
				if len(lines) >= height {
					t.Fatalf("%dx%d: %d lines leave no room for the cursor", width, height, len(lines))
				}
				for _, line := range lines {
					if ansi.StringWidth(line) >= width {
						t.Fatalf("%dx%d: %q is too wide", width, height, line)
					}
				}
			}
		}
	}
}

func TestFrameTopCountsWrappedLines(t *testing.T) {
	f := frame{strings.Repeat("x", 41), strings.Repeat("x", 40), ""}
	equal(t, "\r\x1b[3A", f.top(80))
	equal(t, "\r\x1b[4A", f.top(40))
}
