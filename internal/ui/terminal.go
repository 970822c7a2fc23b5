// Package ui shows plans and runs to people and to scripts. It reads events and decides nothing.
package ui

import (
	"fmt"
	"os"
	"strings"
	"sync"

	"github.com/charmbracelet/x/term"
)

// Terminal is the user's side of a command. Its methods are safe to call from many goroutines:
// notes, prompts and the live view never write over each other.
type Terminal struct {
	in, out *os.File
	paint   palette

	turn        sync.Mutex // held for the whole of a prompt
	interrupted bool       // guarded by turn

	mu     sync.Mutex // guards what follows, and writes to out
	asking bool
	held   strings.Builder // lines that came during a prompt
	frame  frame
}

// NewTerminal reads answers from in and writes everything to out, which is standard error.
func NewTerminal(in *os.File, out *os.File) *Terminal {
	return &Terminal{in: in, out: out, paint: paletteFor(out)}
}

// Interactive reports whether the user can be asked a question.
func (t *Terminal) Interactive() bool { return isTerminal(t.in) && isTerminal(t.out) }

// Note prints one line of progress outside a run.
func (t *Terminal) Note(format string, args ...any) {
	t.print(oneLine(fmt.Sprintf(format, args...)) + "\n")
}

// print writes whole lines above the live view, or keeps them until the open prompt is answered.
func (t *Terminal) print(text string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.asking {
		t.held.WriteString(text)
		return
	}
	fmt.Fprint(t.out, t.eraseFrame(), text)
}

// size falls back on the classic size, because a serial console reports none.
func (t *Terminal) size() (width, height int) {
	width, height, err := term.GetSize(t.out.Fd())
	if err != nil || width <= 0 || height <= 0 {
		return 80, 24
	}
	return width, height
}

func isTerminal(f *os.File) bool { return f != nil && term.IsTerminal(f.Fd()) }

func takesEscapes(f *os.File) bool { return isTerminal(f) && os.Getenv("TERM") != "dumb" }
