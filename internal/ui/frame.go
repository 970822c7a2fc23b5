package ui

import (
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// frame is the lines of the live view that are on the screen, with the cursor below them.
//
// Drawing sets no terminal mode and doesn't hide the cursor. A run may be killed at any moment,
// and there must be nothing to undo.
type frame []string

// top returns what moves the cursor to the frame's first line. A window that has been narrowed
// since has wrapped the longer lines.
func (f frame) top(width int) string {
	if len(f) == 0 {
		return ""
	}
	rows := 0
	for _, line := range f {
		rows += max(1, (ansi.StringWidth(line)+width-1)/width)
	}
	return "\r" + ansi.CursorUp(rows)
}

// draw replaces the frame in one write, so that it doesn't flicker.
func (t *Terminal) draw(next frame) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.asking || slices.Equal(t.frame, next) {
		return
	}
	width, _ := t.size()
	var b strings.Builder
	b.WriteString(t.frame.top(width))
	for _, line := range next {
		// If only its end is erased, tmux keeps a line's old length and wraps that on a resize.
		b.WriteString(ansi.EraseEntireLine + line + "\n")
	}
	fmt.Fprint(t.out, b.String(), ansi.EraseScreenBelow)
	t.frame = next
}

// keepFrame leaves the frame on the screen as ordinary text.
func (t *Terminal) keepFrame() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.frame = nil
}

// eraseFrame forgets the frame and returns what wipes it. The caller holds t.mu.
func (t *Terminal) eraseFrame() string {
	if len(t.frame) == 0 {
		return ""
	}
	width, _ := t.size()
	top := t.frame.top(width)
	t.frame = nil
	return top + ansi.EraseScreenBelow
}
