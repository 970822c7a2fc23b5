package ui

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
)

// dozen is how many of anything are listed before the rest are counted.
const dozen = 12

// owner names who does a step.
func owner(machine string) string { return cmp.Or(machine, "cluster") }

func nameList(names []string) string {
	if len(names) <= dozen {
		return fullList(names)
	}
	return fmt.Sprintf("%s and %d more", fullList(names[:dozen]), len(names)-dozen)
}

func fullList(names []string) string { return oneLine(strings.Join(names, ", ")) }

func count(n int, noun string) string { return english.Plural(n, noun, "") }

// clock is for a time that is still running, where tenths would only flicker.
func clock(d time.Duration) string {
	s := int(max(d, 0) / time.Second)
	switch {
	case s < 60:
		return fmt.Sprintf("%ds", s)
	case s < 3600:
		return fmt.Sprintf("%dm%02ds", s/60, s%60)
	}
	return fmt.Sprintf("%dh%02dm", s/3600, s/60%60)
}

// span is for a time that is over.
func span(d time.Duration) string {
	if d = d.Round(100 * time.Millisecond); d < time.Minute {
		return fmt.Sprintf("%.1fs", d.Seconds())
	}
	return clock(d.Round(time.Second))
}

func byteSize(n int64) string { return humanize.Bytes(uint64(max(n, 0))) }

func padRight(s string, width int) string {
	return s + strings.Repeat(" ", max(width-ansi.StringWidth(s), 0))
}
