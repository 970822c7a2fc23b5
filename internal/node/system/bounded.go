package system

import (
	"os"
	"time"
)

// Bounded gives up on a call that a dead mount may block for ever. The call's thread stays blocked
// until the program ends.
func Bounded(limit time.Duration, call func() error) error {
	done := make(chan error, 1)
	go func() { done <- call() }()
	select {
	case err := <-done:
		return err
	case <-time.After(limit):
		return os.ErrDeadlineExceeded
	}
}
