package plan

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"
)

// ErrFailed means that some steps failed. Their events have said why.
var ErrFailed = errors.New("some steps failed")

// Run starts each step as soon as all that it needs has finished. A failure skips only the steps
// that depend on it. Events reach emit one at a time.
func Run(ctx context.Context, p *Plan, emit func(Event)) error {
	if p.Blocked() {
		return errors.New("the plan has errors")
	}
	outcomes, err := newOutcomes(p.Steps)
	if err != nil {
		return err
	}
	var mu sync.Mutex
	serial := func(e Event) {
		mu.Lock()
		defer mu.Unlock()
		emit(e)
	}

	var wg sync.WaitGroup
	for _, s := range p.Steps {
		wg.Go(func() {
			own := outcomes[s.ID]
			defer close(own.done)
			r := Reporter{step: s, emit: serial}
			for _, need := range s.Needs {
				if <-outcomes[need].done; !outcomes[need].ok {
					r.send(Event{Type: Skipped, Message: fmt.Sprintf("needs %s", need)})
					return
				}
			}
			own.ok = runStep(ctx, s, r)
		})
	}
	wg.Wait()

	for _, o := range outcomes {
		if !o.ok {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			return ErrFailed
		}
	}
	return nil
}

func runStep(ctx context.Context, s Step, r Reporter) bool {
	if ctx.Err() != nil {
		r.send(Event{Type: Skipped, Message: context.Cause(ctx).Error()})
		return false
	}
	start := time.Now()
	r.send(Event{Type: Started})
	err := s.Run(ctx, r)
	switch {
	case err == nil:
		r.send(Event{Type: Finished, Seconds: time.Since(start).Seconds()})
	case ctx.Err() != nil:
		// The step is not at fault, and its error would only bury the real cause.
		r.send(Event{Type: Skipped, Message: context.Cause(ctx).Error()})
	default:
		r.send(failedEvent(err, time.Since(start)))
	}
	return err == nil
}

type outcome struct {
	done chan struct{}
	ok   bool // valid once done is closed
}

// newOutcomes also proves that the graph has no cycle: a step may only need earlier ones.
func newOutcomes(steps []Step) (map[ID]*outcome, error) {
	outcomes := make(map[ID]*outcome, len(steps))
	for _, s := range steps {
		for _, need := range s.Needs {
			if outcomes[need] == nil {
				return nil, fmt.Errorf("step %s needs %s, which is not before it in the plan", s.ID, need)
			}
		}
		if outcomes[s.ID] != nil {
			return nil, fmt.Errorf("step %s is in the plan twice", s.ID)
		}
		outcomes[s.ID] = &outcome{done: make(chan struct{})}
	}
	return outcomes, nil
}
