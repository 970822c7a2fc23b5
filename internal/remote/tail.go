package remote

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"unicode"
)

const tailSize = 4 << 10

// tail keeps the end of a program's output, for error messages.
type tail struct {
	mu   sync.Mutex
	text []byte
}

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, p...)
	t.text = t.text[max(0, len(t.text)-tailSize):]
	return len(p), nil
}

func (t *tail) reset() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return string(t.text)
}

// withOutput makes an error of msg and what a program printed, if anything.
func withOutput(msg, output string) error {
	if output = printable(output); output == "" {
		return errors.New(msg)
	}
	return fmt.Errorf("%s: %s", msg, output)
}

// printable keeps a remote machine's control characters off the user's terminal.
func printable(text string) string {
	return strings.TrimSpace(strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, text))
}
