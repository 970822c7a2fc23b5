package remote

import (
	"context"
	"fmt"
	"sync"
	"time"
)

// deadline is a context that times out, on a clock that can stand still while
// the user is asked something.
type deadline struct {
	context.Context
	cancel context.CancelCauseFunc
	limit  time.Duration

	mu     sync.Mutex
	timer  *time.Timer
	due    time.Time
	paused time.Duration // in all
}

// timeoutError is the cause of a deadline that has passed.
type timeoutError time.Duration

func (e timeoutError) Error() string { return fmt.Sprintf("no answer within %s", time.Duration(e)) }

func newDeadline(ctx context.Context, limit time.Duration) *deadline {
	d := &deadline{limit: limit, due: time.Now().Add(limit)}
	d.Context, d.cancel = context.WithCancelCause(ctx)
	d.timer = time.AfterFunc(limit, func() { d.cancel(timeoutError(limit)) })
	return d
}

func (d *deadline) release() {
	d.timer.Stop()
	d.cancel(nil)
}

// renew allows the whole limit again.
func (d *deadline) renew() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.due = time.Now().Add(d.limit)
	d.timer.Reset(d.limit)
}

func (d *deadline) timePaused() time.Duration {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.paused
}

// pause stops the clock until resume is called. Pauses must not nest.
func (d *deadline) pause() (resume func()) {
	d.timer.Stop()
	start := time.Now()
	return func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.paused += time.Since(start)
		d.due = d.due.Add(time.Since(start))
		d.timer.Reset(time.Until(d.due))
	}
}

// offClock runs f with d's clock stopped. It returns early if d is cancelled,
// since a prompt or an agent can't be interrupted.
func offClock[T any](d *deadline, f func() (T, error)) (T, error) {
	defer d.pause()()
	return interruptible(d, f)
}

// interruptible returns f's result, or leaves f running if ctx ends first.
func interruptible[T any](ctx context.Context, f func() (T, error)) (T, error) {
	var value, zero T
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = f()
		done <- err
	}()
	select {
	case err := <-done:
		return value, err
	case <-ctx.Done():
		return zero, context.Cause(ctx)
	}
}
