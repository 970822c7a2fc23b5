package ui

import (
	"strings"
	"unicode"

	"github.com/charmbracelet/x/ansi"

	"slipway.dev/slipway/internal/plan"
)

// cleanLines splits text into its non-blank lines, without anything that a terminal would obey.
// It splits first, so that an escape sequence with no end swallows one line at most.
func cleanLines(text string) []string {
	var lines []string
	isBreak := func(r rune) bool { return r == '\n' || r == '\r' }
	for line := range strings.FieldsFuncSeq(strings.ToValidUTF8(text, "\uFFFD"), isBreak) {
		line = strings.TrimRight(strings.Map(printable, ansi.Strip(line)), " ")
		if line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

func printable(r rune) rune {
	switch {
	case r == '\t':
		return ' '
	case unicode.IsControl(r), unicode.Is(unicode.Bidi_Control, r):
		return -1
	}
	return r
}

func oneLine(text string) string { return strings.Join(cleanLines(text), " ") }

// hanging cleans text and starts each line after the first with indent.
func hanging(text, indent string) string { return strings.Join(cleanLines(text), "\n"+indent) }

func cleanEvent(e plan.Event) plan.Event {
	e.Machine, e.Title = oneLine(e.Machine), oneLine(e.Title)
	e.Message, e.Fix = hanging(e.Message, ""), hanging(e.Fix, "")
	e.Log = cleanLines(strings.Join(e.Log, "\n"))
	return e
}
