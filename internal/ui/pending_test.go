package ui

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestPending(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		term, output := fileTerminal(t)
		done, stop := term.Pending("the survey", []string{"cp1", "cp2", "w1"})
		done("cp1")
		time.Sleep(999 * time.Millisecond)
		equal(t, "", output())
		time.Sleep(2 * time.Second)
		done("w1")
		time.Sleep(4 * time.Second)
		done("cp2")
		time.Sleep(time.Minute)
		stop()
		stop()
		equal(t, "Waiting for the survey from cp2, w1 (1s)\nWaiting for the survey from cp2 (6s)\n", output())
	})
}

func TestPendingWithoutMachinesLastsUntilStopped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		term, output := fileTerminal(t)
		_, stop := term.Pending("the lock", nil)
		time.Sleep(2 * time.Second)
		stop()
		time.Sleep(time.Minute)
		equal(t, "Waiting for the lock (1s)\n", output())
	})
}

func TestNothingWritesOverAPrompt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		term, output := fileTerminal(t)
		_, stop := term.Pending("the survey", []string{"cp1"})
		defer stop()
		term.openPrompt("Password: ")
		term.Note("%s answered", "cp2\x1b[2J")
		term.draw(frame{"live"})
		time.Sleep(8 * time.Second)
		equal(t, "Password: ", output())
		term.closePrompt(true)
		time.Sleep(4 * time.Second)
		equal(t, "Password: \ncp2 answered\nWaiting for the survey from cp1 (11s)\n", output())
	})
}

func TestNoPromptWithoutATerminal(t *testing.T) {
	term, output := fileTerminal(t)
	if yes, err := term.Confirm("Apply?"); yes || !errors.Is(err, ErrNoTerminal) {
		t.Errorf("Confirm gave %v, %v", yes, err)
	}
	if _, err := term.Secret("Password"); !errors.Is(err, ErrNoTerminal) {
		t.Errorf("Secret gave %v", err)
	}
	equal(t, "", output())
}
