package spec

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

var separators = strings.NewReplacer("-", "", "_", "", " ", "", "\u00a0", "")

// nearest gives the first of the names closest to word, if it is within limit edits.
// Letter case and separators cost nothing.
func nearest(word string, names []string, limit int) (string, bool) {
	fold := func(s string) string { return separators.Replace(strings.ToLower(s)) }
	word = fold(word)
	best, bestDistance := "", limit+1
	for _, name := range names {
		folded := fold(name)
		if max(len(folded)-len(word), len(word)-len(folded)) >= bestDistance {
			continue
		}
		distance := levenshtein.ComputeDistance(word, folded)
		if distance == 2 && swapped(word, folded) {
			distance = 1
		}
		if distance < bestDistance {
			best, bestDistance = name, distance
		}
	}
	return best, bestDistance <= limit
}

// swapped reports whether a is b with two neighbours exchanged: one slip, but two edits.
func swapped(a, b string) bool {
	for i := 0; len(a) == len(b) && i+1 < len(a); i++ {
		if a[i] != b[i] {
			return a[i] == b[i+1] && a[i+1] == b[i] && a[i+2:] == b[i+2:]
		}
	}
	return false
}

// meant gives the name that word is likely a typing mistake for.
func meant(word string, names []string) (string, bool) {
	return nearest(word, names, min(max(len(word)/3, 1), 3))
}

// choose ends a message about an unknown word with the nearest name, or else the first few.
func choose(word string, names []string) string {
	const shown = 20
	if name, ok := meant(word, names); ok {
		return fmt.Sprintf("did you mean %q?", name)
	}
	if len(names) > shown {
		return fmt.Sprintf("expected %s or one of %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return "expected " + either(names)
}

// either lists alternatives in prose.
func either(names []string) string {
	if len(names) < 2 {
		return strings.Join(names, "")
	}
	return strings.Join(names[:len(names)-1], ", ") + " or " + names[len(names)-1]
}
