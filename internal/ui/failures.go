package ui

import (
	"fmt"
	"io"
	"slices"

	"github.com/dustin/go-humanize/english"
)

// writeFailures explains each failed step, and accounts for the other steps that were not done.
func writeFailures(w io.Writer, paint palette, r *runState, logs *machineLogs) {
	failures := inPhase(r.steps, failed)
	for _, s := range failures {
		fmt.Fprintf(w, "\n%s %s: %s\n", paint.red("✗"), paint.bold(s.name()), hanging(s.last.Message, "  "))
		for _, line := range s.last.Log {
			fmt.Fprintln(w, " ", paint.faint(line))
		}
		writeIndented(w, s.last.Fix)
		if path := logs.shownPath(s.machine); path != "" {
			fmt.Fprintln(w, "  Full log:", oneLine(path))
		}
	}

	byFailure, byInterrupt := skippedSteps(r)
	if n := len(byFailure); n > 0 {
		fmt.Fprintf(w, "\n%s skipped because of %s.\n", english.Plural(n, "step was", "steps were"),
			english.PluralWord(len(failures), "this failure", "these failures"))
	}
	if n := len(byInterrupt); n > 0 {
		fmt.Fprintf(w, "\n%s %s not done: %s\n", paint.yellow("!"),
			english.Plural(n, "step was", "steps were"), interruptCause(byInterrupt))
	}
}

func skippedSteps(r *runState) (byFailure, byInterrupt []*stepState) {
	doomed := map[*stepState]bool{}
	for _, s := range inPhase(r.steps, skipped) {
		if slices.ContainsFunc(s.needs, func(need *stepState) bool { return need.phase == failed || doomed[need] }) {
			doomed[s] = true
			byFailure = append(byFailure, s)
		} else {
			byInterrupt = append(byInterrupt, s)
		}
	}
	return byFailure, byInterrupt
}

// interruptCause asks the first step: the later ones may only say that they needed it.
func interruptCause(steps []*stepState) string { return oneLine(steps[0].last.Message) }

// WriteError writes the error that ends a command. It may quote a machine, so it is cleaned too.
func WriteError(w io.Writer, err error) {
	fmt.Fprintf(w, "slipway: %s\n", hanging(err.Error(), "  "))
}
