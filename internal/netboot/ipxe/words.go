package ipxe

import (
	"errors"
	"fmt"
	"strings"
)

// CheckArg refuses a kernel argument that iPXE would interpret or split; it has no way to quote one.
// An operator counts only as a whole word, so ds=nocloud;s=URL is fine.
func CheckArg(arg string) error {
	err := checkWord(arg)
	if err == nil && strings.Contains(arg, "${") {
		err = errors.New("iPXE would replace ${...} with a setting")
	}
	if err != nil {
		return fmt.Errorf("kernel argument %q: %w", arg, err)
	}
	return nil
}

// checkURL doesn't repeat url, which may hold a token.
func checkURL(url string) error {
	err := checkWord(url)
	if err == nil && url[0] == '-' {
		err = errors.New("iPXE would take it for an option")
	}
	if err != nil {
		return fmt.Errorf("bad URL: %w", err)
	}
	return nil
}

func checkWord(word string) error {
	switch {
	case word == "":
		return errors.New("it is empty")
	case strings.ContainsAny(word, " \t\r\n"):
		return errors.New("iPXE would split it at the white space; give each word separately")
	case strings.ContainsFunc(word, unprintable):
		return errors.New("iPXE passes on only printable ASCII")
	case word == "||" || word == "&&" || word == ";":
		return errors.New("iPXE would end the command there")
	case word[0] == '#':
		return errors.New("iPXE would take it for a comment")
	case strings.HasSuffix(word, `\`):
		return errors.New("iPXE would join lines at the final backslash")
	}
	return nil
}

func unprintable(r rune) bool { return r < ' ' || r > '~' }

// echo gives commands that show message, altered where iPXE would otherwise act on it.
func echo(message string) string {
	var b strings.Builder
	for line := range strings.Lines(strings.ReplaceAll(message, "${", "$ {")) {
		b.WriteString("echo")
		for i, word := range strings.Fields(line) {
			word = strings.Map(func(r rune) rune {
				if unprintable(r) {
					return '?'
				}
				return r
			}, word)
			if checkWord(word) != nil || i == 0 && word[0] == '-' {
				word = "'" + word + "'"
			}
			b.WriteString(" " + word)
		}
		b.WriteString("\n")
	}
	return b.String()
}
