package ui

import (
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/charmbracelet/x/ansi"

	"slipway.dev/slipway/internal/plan"
)

// tinyShare is the part of a run below which a step is not worth a line.
const tinyShare = 0.02

// summary is the account of a run that has ended. Its JSON form is a public format.
type summary struct {
	Time     time.Time `json:"time"`
	Type     string    `json:"type"`
	OK       bool      `json:"ok"`
	Seconds  float64   `json:"seconds"`
	Steps    int       `json:"steps"`
	Finished int       `json:"finished"`
	Failed   int       `json:"failed"`
	Skipped  int       `json:"skipped"`
	// Bytes went to machines. The cluster's own transfers, such as downloads, are left out.
	Bytes        int64      `json:"bytes"`
	CriticalPath []pathStep `json:"criticalPath"`

	took time.Duration
}

type pathStep struct {
	Step    plan.ID `json:"step"`
	Machine string  `json:"machine,omitempty"`
	Title   string  `json:"title"`
	Seconds float64 `json:"seconds"`

	took time.Duration
}

func summarize(r *runState, now time.Time) summary {
	took := now.Sub(r.start)
	sum := summary{
		Time: now, Type: "summary", Seconds: took.Seconds(), took: took,
		Steps:        len(r.steps),
		Finished:     len(inPhase(r.steps, finished)),
		Failed:       len(inPhase(r.steps, failed)),
		Skipped:      len(inPhase(r.steps, skipped)),
		CriticalPath: []pathStep{},
	}
	sum.OK = sum.Finished == sum.Steps
	for _, s := range r.steps {
		if s.machine != "" {
			sum.Bytes += s.transferred()
		}
	}
	for s := lastToEnd(r.steps); s != nil; s = lastToEnd(s.needs) {
		sum.CriticalPath = append(sum.CriticalPath, pathStep{s.id, s.machine, s.title, s.took().Seconds(), s.took()})
	}
	slices.Reverse(sum.CriticalPath)
	return sum
}

func lastToEnd(steps []*stepState) *stepState {
	var last *stepState
	for _, s := range steps {
		if s.ran() && (last == nil || !s.ended.Before(last.ended)) {
			last = s
		}
	}
	return last
}

func writeSummary(w io.Writer, paint palette, sum summary) {
	line := fmt.Sprintf("%s Finished %s in %s", paint.green("✓"), count(sum.Steps, "step"), span(sum.took))
	if !sum.OK {
		line = fmt.Sprintf("Stopped after %s with %d of %s done", span(sum.took), sum.Finished, count(sum.Steps, "step"))
	}
	if sum.Bytes > 0 {
		line += "; sent " + byteSize(sum.Bytes)
	}
	fmt.Fprintf(w, "\n%s.\n", line)
	if len(sum.CriticalPath) == 0 {
		return
	}

	share := func(d time.Duration) float64 { return float64(d) / float64(max(sum.took, 1)) }
	long := slices.DeleteFunc(slices.Clone(sum.CriticalPath), func(s pathStep) bool { return share(s.took) < tinyShare })
	row := func(d time.Duration, text string) {
		fmt.Fprintf(w, "  %6s %3.0f%%  %s\n", span(d), 100*share(d), text)
	}
	nameWidth := 0
	for _, s := range long {
		nameWidth = max(nameWidth, ansi.StringWidth(owner(s.Machine)))
	}
	fmt.Fprintln(w, "Where the time went (the critical path):")
	var folded time.Duration
	for _, s := range sum.CriticalPath {
		if share(s.took) < tinyShare {
			folded += s.took
		} else {
			row(s.took, padRight(owner(s.Machine), nameWidth)+"  "+s.Title)
		}
	}
	if n := len(sum.CriticalPath) - len(long); n > 0 {
		row(folded, paint.faint(count(n, "short step")))
	}
}
