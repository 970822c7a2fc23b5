package remote

import (
	"errors"
	"fmt"
	"os"
	"strings"
)

// directive is one line of an ssh config file.
//
// The files are read here because kevinburke/ssh_config refuses most Match
// lines, among them the "Match final all" that Fedora and RHEL ship.
type directive struct {
	keyword string // lower case
	args    []string
	raw     string // the arguments as written, for commands
	source  string // file:line
	err     error  // matters only if the keyword is one that we read
}

func readConfig(path string) ([]directive, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("read ssh config: %w", err)
	}
	var directives []directive
	for i, line := range strings.Split(string(text), "\n") {
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' {
			continue
		}
		end := strings.IndexAny(line+" ", " \t=")
		d := directive{
			keyword: strings.ToLower(line[:end]),
			raw:     strings.TrimLeft(line[end:], " \t="),
			source:  fmt.Sprintf("%s:%d", path, i+1),
		}
		d.args, d.err = splitWords(d.raw)
		if d.err == nil && len(d.args) == 0 {
			d.err = fmt.Errorf("%s needs a value", line[:end])
		}
		directives = append(directives, d)
	}
	return directives, nil
}

// splitWords splits at blanks outside quotes, up to a word that starts with #.
func splitWords(s string) ([]string, error) {
	var words []string
	for {
		if s = strings.TrimLeft(s, " \t"); s == "" || s[0] == '#' {
			return words, nil
		}
		var word []byte
		var quote byte
		for ; s != "" && (quote != 0 || (s[0] != ' ' && s[0] != '\t')); s = s[1:] {
			switch c := s[0]; {
			case c == '\\' && len(s) > 1 && (strings.Contains(`\"'`, s[1:2]) || (quote == 0 && s[1] == ' ')):
				s = s[1:]
				word = append(word, s[0])
			case quote == 0 && (c == '"' || c == '\''):
				quote = c
			case quote != 0 && c == quote:
				quote = 0
			default:
				word = append(word, c)
			}
		}
		if quote != 0 {
			return nil, errors.New("a quote is not closed")
		}
		words = append(words, string(word))
	}
}

// matchList reports whether name matches a pattern and no negated one. It
// serves both ssh config and known_hosts.
func matchList(patterns []string, name string) bool {
	matched := false
	for _, p := range patterns {
		p, negated := strings.CutPrefix(p, "!")
		if matchPattern(p, name) {
			if negated {
				return false
			}
			matched = true
		}
	}
	return matched
}

// matchPattern knows only * and ?. path.Match would take the brackets of
// "[host]:port" for a character class.
func matchPattern(pattern, name string) bool {
	p, n := 0, 0
	afterStar, retry := -1, 0
	for n < len(name) {
		switch {
		case p < len(pattern) && pattern[p] == '*':
			p++
			afterStar, retry = p, n
		case p < len(pattern) && (pattern[p] == '?' || pattern[p] == name[n]):
			p++
			n++
		case afterStar >= 0:
			retry++
			p, n = afterStar, retry
		default:
			return false
		}
	}
	return strings.Trim(pattern[p:], "*") == ""
}
