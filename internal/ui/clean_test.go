package ui

import (
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func TestOneLine(t *testing.T) {
	for text, want := range map[string]string{
		"naïve 東京 ✓":                   "naïve 東京 ✓",
		"\x1b[1;31mred\x1b[0m":         "red",
		"a\x1b]52;c;aGk=\x07b":         "ab",
		"a\x1b]0;never ends\nnext":     "a next",
		"10%\r100%\tdone\x00\a\b\x7f":  "10% 100% done",
		"a\u009bb\u202ec":              "abc",
		"broken \x9b\xff byte\n\n\r\n": "broken \uFFFD byte",
	} {
		equal(t, want, oneLine(text))
	}
}

func TestNothingThatATerminalObeysSurvives(t *testing.T) {
	piece := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{"\x1b", "[", "]", "P", "\a", "\x9b", "\xc2", "\xe2\x80", "\r", "2J"}))
	rapid.Check(t, func(t *rapid.T) {
		got := oneLine(strings.Join(rapid.SliceOf(piece).Draw(t, "pieces"), ""))
		if !utf8.ValidString(got) || strings.ContainsFunc(got, unicode.IsControl) {
			t.Fatalf("got %q", got)
		}
	})
}

func TestDurations(t *testing.T) {
	for d, want := range map[time.Duration][2]string{
		1250 * time.Millisecond:  {"1s", "1.3s"},
		59990 * time.Millisecond: {"59s", "1m00s"},
		125 * time.Second:        {"2m05s", "2m05s"},
		65 * time.Minute:         {"1h05m", "1h05m"},
	} {
		equal(t, want, [2]string{clock(d), span(d)})
	}
}
