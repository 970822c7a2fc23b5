package session

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"slipway.dev/slipway/internal/installer/wire"
)

// Bounds on an install's output. The first two are in bytes.
const (
	maxLine   = 2 << 10
	maxReport = 64 << 10
	maxQueue  = 2000
)

// reporter queues an install's news. When the queue is full, Log waits for a service that
// answers, and drops the oldest lines for one that doesn't.
type reporter struct {
	session *session
	urgent  chan struct{}

	mu      sync.Mutex
	room    sync.Cond
	state   wire.Report // without Log
	queue   []string
	dropped int
	unheard bool

	// unsent has left the queue but has not arrived. Only flush uses it.
	unsent []string
}

func newReporter(s *session, intent string) *reporter {
	r := &reporter{session: s, urgent: make(chan struct{}, 1), state: wire.Report{Intent: intent}}
	r.room.L = &r.mu
	return r
}

func (r *reporter) Doing(name string) {
	r.session.say(name)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.state.Doing, r.state.Bytes, r.state.Total = name, 0, 0
	r.hurry()
}

func (r *reporter) Progress(done, total int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.state.Bytes, r.state.Total = done, total
}

func (r *reporter) Log(line string) {
	if len(line) > maxLine {
		line = strings.ToValidUTF8(line[:maxLine], "") + "..."
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for len(r.queue) >= maxQueue && !r.unheard {
		r.hurry()
		r.room.Wait()
	}
	if len(r.queue) >= maxQueue {
		r.queue = r.queue[1:]
		r.dropped++
	}
	r.queue = append(r.queue, line)
}

func (r *reporter) hurry() {
	select {
	case r.urgent <- struct{}{}:
	default:
	}
}

// run reports until finished is closed, or returns why the job must stop.
func (r *reporter) run(ctx context.Context, finished <-chan struct{}) error {
	defer r.setUnheard(true)
	beat := time.NewTicker(r.session.Heartbeat)
	defer beat.Stop()
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-finished:
			return nil
		case <-beat.C:
		case <-r.urgent:
		}
		switch err := r.flush(ctx); {
		case errors.Is(err, errGone):
			return err
		case err != nil:
			r.session.sayTrouble(ctx, err)
		}
	}
}

// flush sends one report, and more while lines are left.
func (r *reporter) flush(ctx context.Context) error {
	for {
		report, more := r.next()
		err := r.session.client.post(ctx, wire.ReportPath, r.session.Stall, report, nil)
		r.setUnheard(err != nil)
		if err != nil {
			return err
		}
		if r.unsent = nil; !more {
			return nil
		}
	}
}

func (r *reporter) next() (report wire.Report, more bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.unsent) == 0 {
		if r.dropped > 0 {
			r.unsent = []string{fmt.Sprintf("(%d lines were dropped while the service was away)", r.dropped)}
			r.dropped = 0
		}
		for size := 0; len(r.queue) > 0 && size < maxReport; r.queue = r.queue[1:] {
			r.unsent = append(r.unsent, r.queue[0])
			size += len(r.queue[0])
		}
	}
	report = r.state
	report.Log = r.unsent
	return report, len(r.queue) > 0
}

func (r *reporter) setUnheard(unheard bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.unheard = unheard
	r.room.Broadcast()
}
