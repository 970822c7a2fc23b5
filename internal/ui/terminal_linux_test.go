package ui

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"slipway.dev/slipway/internal/plan"
)

func TestConfirm(t *testing.T) {
	for keys, want := range map[string]bool{"y\r": true, " YES \r": true, "\r": false, "n\r": false, "yep\r": false, "\x04": false} {
		p := openPTY(t)
		p.press(keys)
		got, err := p.terminal().Confirm("Apply?")
		if got != want || err != nil {
			t.Errorf("%q gave %v, %v", keys, got, err)
		}
		p.await("Apply? [y/N] ")
	}
}

func TestSecretIsNotShown(t *testing.T) {
	p := openPTY(t)
	before, term := p.settings(), p.terminal()
	answer := make(chan string)
	go func() {
		secret, err := term.Secret("Password")
		answer <- fmt.Sprintf("%q %v", secret, err)
	}()
	p.await("Password: ")
	term.Note("cp2 answered")
	p.press(" sésame!\x7f\r")
	equal(t, `" sésame" <nil>`, <-answer)
	p.await("answered\n")
	equal(t, "Password: \ncp2 answered\n", p.screen())
	equal(t, before, p.settings())
}

// Only the process that a terminal controls gets its Ctrl-C, so this test runs itself as one.
func TestCtrlCEndsEveryPromptAndRestoresEcho(t *testing.T) {
	if os.Getenv("SLIPWAY_TEST_PROMPT") != "" {
		term := NewTerminal(os.Stdin, os.Stderr)
		_, first := term.Secret("Password")
		_, second := term.Confirm("Apply?")
		term.Note("interrupted: %v %v", errors.Is(first, ErrInterrupted), errors.Is(second, ErrInterrupted))
		return
	}
	p := openPTY(t)
	before := p.settings()
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), "SLIPWAY_TEST_PROMPT=1")
	cmd.Stdin, cmd.Stderr = p.tty, p.tty
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	must(t, cmd.Start())
	p.await("Password: ")
	p.press("half\x03")
	p.await("Password: \ninterrupted: true true\n")
	must(t, cmd.Wait())
	equal(t, before, p.settings())
}

func TestLiveViewRedrawsInPlaceAndLeavesTheTerminalAlone(t *testing.T) {
	p := openPTY(t)
	before, term := p.settings(), p.terminal()
	p.press("y\r")
	p.await("y\n")
	w, err := term.Watch(smallPlan(), RunOptions{})
	must(t, err)
	send := func(events []plan.Event) {
		for _, e := range events {
			e.Time = time.Now()
			w.Event(e)
		}
	}
	send(opening())
	p.await("waiting for 10.77.0.11:2380")
	equal(t, before, p.settings())
	term.Note("a note")
	send(failure()[len(opening()):])
	p.await("2 steps not done")
	must(t, w.Close())
	p.await("Stopped after")

	want := `y
a note
✓ cluster  1/1  done
✓ cp1      3/3  done
✗ cp2      1/2  join etcd: no answer from 10.77.0.11:2380 after 30s
- w1       0/2  2 steps not done
  5 of 8 steps, `
	if got := p.screen(); !strings.HasPrefix(got, want) || strings.Contains(got, "\x1b") {
		t.Errorf("the screen shows:\n%s", got)
	}
	if yes, err := term.Confirm("Was the typed line left unread?"); !yes || err != nil {
		t.Errorf("got %v, %v", yes, err)
	}
}

func TestPlainLinesWhenJSONSharesTheScreen(t *testing.T) {
	p := openPTY(t)
	w, err := p.terminal().Watch(smallPlan(), RunOptions{JSON: p.tty})
	must(t, err)
	w.Event(plan.Event{Time: time.Now(), Step: "get", Type: plan.Started})
	must(t, w.Close())
	p.await(`"type":"summary"`)
	p.await("] cluster: download files: started\n")
}

func TestColour(t *testing.T) {
	for _, tt := range []struct{ name, value, want string }{
		{"TERM", "xterm", "\x1b[31m✗\x1b[m bad\r\n"},
		{"TERM", "dumb", "✗ bad\r\n"},
		{"NO_COLOR", "1", "✗ bad\r\n"},
	} {
		p := openPTY(t)
		t.Setenv(tt.name, tt.value)
		WriteFindings(p.tty, []plan.Finding{{Severity: plan.Error, Message: "bad"}})
		p.await("bad\n")
		equal(t, tt.want, p.raw)
	}
}
