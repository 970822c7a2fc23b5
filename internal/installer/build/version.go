package build

import (
	"cmp"
	"regexp"
	"strings"
)

var versionPart = regexp.MustCompile(`^([^0-9]*)0*([0-9]*)`)

// compareVersions orders kernel releases and package versions much as dpkg
// does: runs of digits are numbers, and ~ comes before everything.
func compareVersions(a, b string) int {
	// The end of the text stands between ~ and all other characters.
	key := func(text string) string { return strings.ReplaceAll(text, "~", "\x00") + "\x01" }
	for a != "" || b != "" {
		x, y := versionPart.FindStringSubmatch(a), versionPart.FindStringSubmatch(b)
		if c := cmp.Or(cmp.Compare(key(x[1]), key(y[1])), cmp.Compare(len(x[2]), len(y[2])), cmp.Compare(x[2], y[2])); c != 0 {
			return c
		}
		a, b = a[len(x[0]):], b[len(y[0]):]
	}
	return 0
}
