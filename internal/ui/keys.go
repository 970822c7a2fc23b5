package ui

import (
	"bytes"
	"context"
	"fmt"
	"io"

	"github.com/charmbracelet/x/term"
)

// leaveKey is Ctrl-], as in telnet. Ctrl-C must reach the other side.
const leaveKey = 0x1d

// Keys gives what the user types, key by key, for a console. It ends when they leave. Without a
// terminal it goes on after the input has ended, until ctx does, so that a console can be recorded.
func (t *Terminal) Keys(ctx context.Context, what string) (keys io.Reader, restore func(), err error) {
	if !isTerminal(t.in) {
		t.Note("This is %s. An interrupt ends it.", what)
		return io.MultiReader(t.in, untilDone{ctx}), func() {}, nil
	}
	t.Note("This is %s. Ctrl-] leaves it.", what)
	before, err := term.MakeRaw(t.in.Fd())
	if err != nil {
		return nil, nil, fmt.Errorf("set up the terminal: %w", err)
	}
	return &untilKey{from: t.in}, func() { _ = term.Restore(t.in.Fd(), before) }, nil
}

type untilDone struct{ ctx context.Context }

func (r untilDone) Read([]byte) (int, error) {
	<-r.ctx.Done()
	return 0, io.EOF
}

type untilKey struct {
	from io.Reader
	left bool
}

func (r *untilKey) Read(p []byte) (int, error) {
	if r.left {
		return 0, io.EOF
	}
	n, err := r.from.Read(p)
	if i := bytes.IndexByte(p[:n], leaveKey); i >= 0 {
		r.left = true
		return i, io.EOF
	}
	return n, err
}
