package ui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"
)

const frameEvery = 200 * time.Millisecond

// standing is how a machine is doing. The lower it is, the sooner the machine gets a line.
type standing int

const (
	broken standing = iota
	busy
	idle
	stopped
	complete
)

type machineRow struct {
	steps    []*stepState
	standing standing
	done     int
}

func newMachineRow(steps []*stepState) machineRow {
	row := machineRow{steps: steps, standing: complete}
	for _, s := range steps {
		switch s.phase {
		case failed:
			row.standing = broken
		case running:
			row.standing = min(row.standing, busy)
		case queued:
			row.standing = min(row.standing, idle)
		case skipped:
			row.standing = min(row.standing, stopped)
		case finished:
			row.done++
		}
	}
	return row
}

// liveFrame draws a line for each machine that fits, and one for the whole run.
func liveFrame(r *runState, paint palette, now time.Time, width, height int) frame {
	var rows []machineRow
	done, nameWidth, mostSteps := 0, 0, 0
	for _, steps := range r.machines {
		row := newMachineRow(steps)
		rows, done = append(rows, row), done+row.done
		nameWidth = max(nameWidth, ansi.StringWidth(owner(steps[0].machine)))
		mostSteps = max(mostSteps, len(steps))
	}
	width = max(width-1, 1) // terminals disagree on where the cursor is after the last column
	nameWidth = min(nameWidth, width/2)
	countWidth := len(fmt.Sprintf("%d/%d", mostSteps, mostSteps))

	var hidden []machineRow
	if room := height - 2; len(rows) > room { // the total and the cursor take a line each
		slices.SortStableFunc(rows, func(a, b machineRow) int { return cmp.Compare(a.standing, b.standing) })
		shown := max(room-1, 0)
		rows, hidden = rows[:shown], rows[shown:]
	}

	var lines frame
	for _, row := range rows {
		name := padRight(ansi.Truncate(owner(row.steps[0].machine), nameWidth, "…"), nameWidth)
		progress := fmt.Sprintf("%*s", countWidth, fmt.Sprintf("%d/%d", row.done, len(row.steps)))
		head := fmt.Sprintf("%s %s  %s  ", row.mark(paint, now.Sub(r.start)), paint.bold(name), paint.faint(progress))
		lines = append(lines, head+row.text(paint, now, width-ansi.StringWidth(head)))
	}
	if len(hidden) > 0 && height > 2 {
		lines = append(lines, paint.faint(hiddenLine(hidden)))
	}
	lines = append(lines, paint.faint(fmt.Sprintf("  %d of %s, %s", done, count(len(r.steps), "step"), clock(now.Sub(r.start)))))
	for i, line := range lines {
		lines[i] = ansi.Truncate(line, width, "…")
	}
	return lines
}

func hiddenLine(rows []machineRow) string {
	var counts [complete + 1]int
	for _, row := range rows {
		counts[row.standing]++
	}
	var parts []string
	for s, word := range [...]string{broken: "failed", busy: "running", idle: "waiting", stopped: "stopped", complete: "done"} {
		if counts[s] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[s], word))
		}
	}
	return fmt.Sprintf("  and %d more: %s", len(rows), strings.Join(parts, ", "))
}

func (m machineRow) mark(paint palette, elapsed time.Duration) string {
	switch m.standing {
	case broken:
		return paint.red("✗")
	case busy:
		spinner := []rune("⠋⠙⠸⠴⠦⠇")
		return paint.cyan(string(spinner[int(max(elapsed, 0)/frameEvery)%len(spinner)]))
	case idle:
		return paint.faint("·")
	case stopped:
		return paint.yellow("-")
	}
	return paint.green("✓")
}

func (m machineRow) text(paint palette, now time.Time, width int) string {
	active := inPhase(m.steps, running)
	switch m.standing {
	case broken:
		s := inPhase(m.steps, failed)[0]
		if len(active) > 0 { // the run goes on for these, so they must stay in sight
			head := paint.red(s.title+" failed") + " · "
			return head + runningText(active, now, width-ansi.StringWidth(head))
		}
		return paint.red(s.title + ": " + oneLine(s.last.Message))
	case busy:
		return runningText(active, now, width)
	case idle:
		return paint.faint(blockedText(inPhase(m.steps, queued)[0]))
	case stopped:
		return count(len(m.steps)-m.done, "step") + " not done"
	}
	return "done"
}

// runningText shows all the steps if they fit, and otherwise the one with most to say.
func runningText(active []*stepState, now time.Time, width int) string {
	parts := make([]string, len(active))
	for i, s := range active {
		parts[i] = fmt.Sprintf("%s (%s)", s.title, s.activity(now))
	}
	if all := strings.Join(parts, " · "); len(active) == 1 || ansi.StringWidth(all) <= width {
		return all
	}
	telling := slices.IndexFunc(active, func(s *stepState) bool { return s.waiting != "" || s.bytes != s.total })
	others := fmt.Sprintf(" +%d more", len(active)-1)
	return ansi.Truncate(parts[max(telling, 0)], max(width-len(others), 1), "…") + others
}

// blockedText names a step that holds up next: for choice, one that is running.
func blockedText(next *stepState) string {
	open := append(inPhase(next.needs, running), inPhase(next.needs, queued)...)
	switch len(open) {
	case 0:
		return "next: " + next.title
	case 1:
		return "waiting for " + open[0].name()
	}
	return fmt.Sprintf("waiting for %s and %d more", open[0].name(), len(open)-1)
}
