package ui

import (
	"fmt"
	"io"

	"slipway.dev/slipway/internal/plan"
)

// WriteFindings prints errors, then warnings. A finding that many machines share is printed once.
func WriteFindings(w io.Writer, f []plan.Finding) {
	paint := paletteFor(w)
	groups := groupBy(f, func(f plan.Finding) plan.Finding {
		f.Machine = ""
		return f
	})
	for _, same := range groups {
		if same[0].Severity == plan.Error {
			writeFinding(w, paint, paint.red("✗"), same)
		}
	}
	for _, same := range groups {
		if same[0].Severity != plan.Error {
			writeFinding(w, paint, paint.yellow("!"), same)
		}
	}
}

func writeFinding(w io.Writer, paint palette, mark string, same []plan.Finding) {
	if names := distinct(same, func(f plan.Finding) string { return f.Machine }); len(names) > 0 {
		mark += " " + paint.bold(nameList(names)) + ":"
	}
	fmt.Fprintln(w, mark, hanging(same[0].Message, "  "))
	writeIndented(w, same[0].Fix)
}

func writeIndented(w io.Writer, text string) {
	for _, line := range cleanLines(text) {
		fmt.Fprintln(w, " ", line)
	}
}
