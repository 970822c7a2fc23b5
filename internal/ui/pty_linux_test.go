package ui

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// pty is a real pseudo-terminal, seen from the user's chair.
type pty struct {
	t           *testing.T
	master, tty *os.File
	raw         string
}

func openPTY(t *testing.T) *pty {
	t.Setenv("TERM", "xterm")
	t.Setenv("NO_COLOR", "")
	fd, err := unix.Open("/dev/ptmx", unix.O_RDWR|unix.O_NOCTTY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	must(t, err)
	must(t, unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0))
	must(t, unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Row: 24, Col: 80}))
	n, err := unix.IoctlGetInt(fd, unix.TIOCGPTN)
	must(t, err)
	p := &pty{t: t, master: os.NewFile(uintptr(fd), "ptmx")}
	p.tty, err = os.OpenFile(fmt.Sprint("/dev/pts/", n), os.O_RDWR|unix.O_NOCTTY, 0)
	must(t, err)
	t.Cleanup(func() {
		must(t, p.tty.Close())
		must(t, p.master.Close())
	})
	return p
}

func (p *pty) terminal() *Terminal { return NewTerminal(p.tty, p.tty) }

func (p *pty) press(keys string) {
	_, err := p.master.WriteString(keys)
	must(p.t, err)
}

func (p *pty) settings() unix.Termios {
	s, err := unix.IoctlGetTermios(int(p.tty.Fd()), unix.TCGETS)
	must(p.t, err)
	return *s
}

// await reads until the screen shows text. The deadline only turns a hang into a failure.
func (p *pty) await(text string) {
	p.t.Helper()
	must(p.t, p.master.SetReadDeadline(time.Now().Add(time.Minute)))
	buf := make([]byte, 1<<16)
	for !strings.Contains(p.screen(), text) {
		n, err := p.master.Read(buf)
		if err != nil {
			p.t.Fatalf("%v; no %q on the screen:\n%s", err, text, p.screen())
		}
		p.raw += string(buf[:n])
	}
}

// token matches only the sequences that leave no state behind; any other shows on the screen.
var token = regexp.MustCompile(`(?s)\x1b\[([0-9;]*)([AJKm])|.`)

// screen plays the output so far as a terminal would.
func (p *pty) screen() string {
	lines, row, col := [][]rune{nil}, 0, 0
	for _, m := range token.FindAllStringSubmatch(p.raw, -1) {
		switch {
		case m[2] == "m":
		case m[2] == "A":
			n, _ := strconv.Atoi(m[1])
			row = max(row-max(n, 1), 0)
		case m[2] == "J":
			lines = lines[:row+1]
			lines[row] = lines[row][:min(col, len(lines[row]))]
		case m[0] == "\x1b[2K":
			lines[row] = nil
		case m[0] == "\r":
			col = 0
		case m[0] == "\n":
			if row++; row == len(lines) {
				lines = append(lines, nil)
			}
		default:
			for len(lines[row]) <= col {
				lines[row] = append(lines[row], ' ')
			}
			lines[row][col] = []rune(m[0])[0]
			col++
		}
	}
	text := make([]string, len(lines))
	for i, line := range lines {
		text[i] = string(line)
	}
	return strings.Join(text, "\n")
}
