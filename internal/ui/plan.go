package ui

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"slipway.dev/slipway/internal/plan"
)

// WritePlan prints the findings, then the steps. Steps with the same title make one entry. Long
// lists are shortened, but never those of an entry that destroys: the user must see what goes.
func WritePlan(w io.Writer, p *plan.Plan) {
	WriteFindings(w, p.Findings)
	if len(p.Steps) == 0 && p.Blocked() {
		return
	}
	if len(p.Findings) > 0 {
		fmt.Fprintln(w)
	}
	if len(p.Steps) == 0 {
		fmt.Fprintln(w, "Nothing to do.")
		return
	}
	paint := paletteFor(w)
	for _, steps := range groupBy(p.Steps, func(s plan.Step) string { return s.Title }) {
		writeEntry(w, paint, steps)
	}
	fmt.Fprintf(w, "\n%s\n", planTotal(p))
}

func writeEntry(w io.Writer, paint palette, steps []plan.Step) {
	machines := owners(steps)
	destroys, disrupts := owners(withImpact(steps, plan.Destroys)), owners(withImpact(steps, plan.Disrupts))
	list := nameList
	if len(destroys) > 0 {
		list = fullList
	}
	mark := func(impact plan.Impact, names []string) string {
		switch len(names) {
		case 0:
			return ""
		case len(machines):
			return fmt.Sprintf(" [%s]", impact)
		}
		return fmt.Sprintf(" [%s: %s]", impact, list(names))
	}
	fmt.Fprintf(w, "• %s%s%s: %s\n", paint.bold(oneLine(steps[0].Title)),
		paint.red(mark(plan.Destroys, destroys)), paint.yellow(mark(plan.Disrupts, disrupts)), list(machines))

	var differing [][]detail
	for _, block := range detailBlocks(steps) {
		if len(block[0].machines) == len(machines) {
			writeDetails(w, paint, "    ", block)
		} else {
			differing = append(differing, block)
		}
	}
	for i, block := range differing {
		if i == dozen && len(destroys) == 0 {
			var rest []string
			for _, block := range differing[i:] {
				rest = append(rest, block[0].machines...)
			}
			slices.Sort(rest)
			fmt.Fprintf(w, "    and more on %s; `slipway plan -o json` has it all\n", count(len(slices.Compact(rest)), "machine"))
			break
		}
		fmt.Fprintf(w, "    %s:\n", list(block[0].machines))
		writeDetails(w, paint, "      ", block)
	}
}

// detail is a reason or a change, with the machines that it is true of.
type detail struct {
	isWhy    bool
	text     string
	machines []string
}

// detailBlocks states each detail once, and gathers those that are true of the same machines.
func detailBlocks(steps []plan.Step) [][]detail {
	type mention struct {
		isWhy         bool
		text, machine string
	}
	var mentions []mention
	for _, s := range steps {
		if s.Why != "" {
			mentions = append(mentions, mention{true, s.Why, owner(s.Machine)})
		}
		for _, change := range s.Changes {
			mentions = append(mentions, mention{false, change, owner(s.Machine)})
		}
	}
	var details []detail
	for _, same := range groupBy(mentions, func(m mention) mention { return mention{isWhy: m.isWhy, text: m.text} }) {
		machines := distinct(same, func(m mention) string { return m.machine })
		details = append(details, detail{same[0].isWhy, same[0].text, machines})
	}
	return groupBy(details, func(d detail) string { return strings.Join(d.machines, "\n") })
}

func writeDetails(w io.Writer, paint palette, indent string, block []detail) {
	for _, d := range block {
		if d.isWhy {
			fmt.Fprintf(w, "%s%s %s\n", indent, paint.faint("why:"), hanging(d.text, indent+"     "))
		} else {
			fmt.Fprintf(w, "%s%s %s\n", indent, paint.faint("-"), hanging(d.text, indent+"  "))
		}
	}
}

func planTotal(p *plan.Plan) string {
	total := count(len(p.Steps), "step")
	if n := len(distinct(p.Steps, func(s plan.Step) string { return s.Machine })); n > 0 {
		total += " on " + count(n, "machine")
	}
	if n := len(withImpact(p.Steps, plan.Disrupts)); n > 0 {
		total += fmt.Sprintf(", %d disruptive", n)
	}
	if n := len(withImpact(p.Steps, plan.Destroys)); n > 0 {
		total += fmt.Sprintf(", %d destructive", n)
	}
	if p.Blocked() {
		return total + ". Nothing can run until the errors above are fixed."
	}
	return total + "."
}

func owners(steps []plan.Step) []string {
	return distinct(steps, func(s plan.Step) string { return owner(s.Machine) })
}

func withImpact(steps []plan.Step, impact plan.Impact) []plan.Step {
	return slices.DeleteFunc(slices.Clone(steps), func(s plan.Step) bool { return s.Impact != impact })
}
