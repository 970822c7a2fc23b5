package syslog

import (
	"regexp"
	"strings"
	"unicode"

	"github.com/charmbracelet/x/ansi"
)

const maxLine = 1024

var (
	priority = regexp.MustCompile(`^<\d{1,3}>`)
	// Version, time, host, program, process, message ID, structured data.
	rfc5424 = regexp.MustCompile(`^1 (?:-|\d{4}-\S+) \S+ (\S+) \S+ \S+ (?:-|(?:\[(?:[^\]\\]|\\.)*\])+)(?: |$)`)
	// Time, also as RFC 3339, and then a host, unless that word is already the program's tag.
	rfc3164 = regexp.MustCompile(`^(?:[A-Z][a-z]{2} [ \d]\d |\d{4}-\d\d-\d\dT)\d\d:\d\d:\d\d\S* (?:\S*[^\s:] )?`)
)

// message strips the header, but for the program's name. A netbooting machine's clock and name say little.
func message(datagram string) string {
	head := priority.FindString(datagram)
	if head == "" {
		return datagram
	}
	rest := datagram[len(head):]
	m := rfc5424.FindStringSubmatch(rest)
	switch {
	case m == nil:
		return rest[len(rfc3164.FindString(rest)):]
	case m[1] == "-":
		return rest[len(m[0]):]
	}
	return m[1] + ": " + rest[len(m[0]):]
}

// printable leaves nothing that a terminal would act on, and shortens a long line.
func printable(line string) string {
	line = strings.Map(func(r rune) rune {
		switch {
		case r == '\t':
			return ' '
		case unicode.IsGraphic(r):
			return r
		}
		return -1
	}, ansi.Strip(strings.ToValidUTF8(line, "?")))
	if len(line) > maxLine {
		line = strings.ToValidUTF8(line[:maxLine-len("...")], "") + "..."
	}
	return strings.TrimRight(line, " ")
}
