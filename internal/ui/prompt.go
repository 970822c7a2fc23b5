package ui

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"time"

	"github.com/charmbracelet/x/term"
	"golang.org/x/sys/unix"
)

var (
	// ErrNoTerminal means that there is nobody to ask.
	ErrNoTerminal = errors.New("no terminal to ask on")
	// ErrInterrupted means that a signal, such as Ctrl-C, ended this prompt or an earlier one.
	ErrInterrupted = errors.New("interrupted")
)

// Confirm asks a question whose answer is no unless the user types y or yes.
func (t *Terminal) Confirm(question string) (bool, error) {
	answer, err := t.ask(hanging(question, "")+" [y/N] ", false)
	if errors.Is(err, io.EOF) {
		return false, nil
	}
	answer = strings.ToLower(strings.TrimSpace(answer))
	return answer == "y" || answer == "yes", err
}

// Secret asks for a line without showing what is typed.
func (t *Terminal) Secret(question string) (string, error) {
	question = hanging(question, "")
	if !strings.HasSuffix(question, ":") && !strings.HasSuffix(question, "?") {
		question += ":"
	}
	return t.ask(question+" ", true)
}

func (t *Terminal) ask(question string, hidden bool) (answer string, err error) {
	if !t.Interactive() {
		return "", ErrNoTerminal
	}
	t.turn.Lock()
	defer t.turn.Unlock()
	// Many machines may be queued for a password, and one Ctrl-C must end them all.
	if t.interrupted {
		return "", ErrInterrupted
	}
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, unix.SIGINT, unix.SIGTERM, unix.SIGQUIT)
	defer signal.Stop(signals)

	fd := t.in.Fd()
	before, err := term.GetState(fd)
	if err != nil {
		return "", fmt.Errorf("read the terminal's settings: %w", err)
	}
	during := *before
	if hidden {
		during.Lflag &^= unix.ECHO
	}
	setMode := func() error { return term.SetState(fd, &during) }
	if err := setMode(); err != nil {
		return "", fmt.Errorf("set up the terminal: %w", err)
	}
	defer func() {
		if restoreErr := term.SetState(fd, before); err == nil {
			err = restoreErr
		}
	}()

	t.openPrompt(question)
	answer, err = readLine(int(fd), func() error {
		select {
		case <-signals:
			t.interrupted = true
			return ErrInterrupted
		default:
			return setMode() // after Ctrl-Z and fg, the shell leaves echo on
		}
	})
	t.closePrompt(hidden || err != nil)
	return answer, err
}

func (t *Terminal) openPrompt(question string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.asking = true
	fmt.Fprint(t.out, t.eraseFrame(), question)
}

func (t *Terminal) closePrompt(endLine bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if endLine {
		fmt.Fprintln(t.out)
	}
	fmt.Fprint(t.out, t.held.String())
	t.held.Reset()
	t.asking = false
}

// readLine reads one line and no more. While it waits it calls check, whose error ends it: a
// blocked read can't be cancelled, and would steal the next line.
func readLine(fd int, check func() error) (string, error) {
	var line []byte
	for {
		if err := check(); err != nil {
			return "", err
		}
		b, ok, err := readByte(fd, 50*time.Millisecond)
		switch {
		case errors.Is(err, unix.EINTR), errors.Is(err, unix.EAGAIN):
		case err != nil:
			return "", fmt.Errorf("read the answer: %w", err)
		case ok && b == '\n':
			return string(line), nil
		case ok:
			line = append(line, b)
		}
	}
}

// readByte waits with select, because poll doesn't work on terminals in macOS.
func readByte(fd int, patience time.Duration) (b byte, ok bool, err error) {
	var readable unix.FdSet
	readable.Set(fd)
	timeout := unix.NsecToTimeval(patience.Nanoseconds())
	if n, err := unix.Select(fd+1, &readable, nil, nil, &timeout); err != nil || n == 0 {
		return 0, false, err
	}
	var buf [1]byte
	n, err := unix.Read(fd, buf[:])
	if err == nil && n == 0 {
		err = io.EOF
	}
	return buf[0], err == nil, err
}
