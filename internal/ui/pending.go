package ui

import (
	"fmt"
	"slices"
	"sync"
	"time"
)

const (
	pendingQuiet = time.Second
	pendingEvery = 5 * time.Second
)

// Pending keeps a wait outside a run from being silent. After a second, and then every few, it
// prints "Waiting for <what> from <machines>", leaving out those passed to done. Nothing is printed
// once stop has returned. Both functions may be called from any goroutine, and more than once.
func (t *Terminal) Pending(what string, machines []string) (done func(machine string), stop func()) {
	var answered sync.Map
	machines = slices.Clone(machines)
	start := time.Now()
	remind := func() {
		left := slices.DeleteFunc(slices.Clone(machines), func(m string) bool {
			_, ok := answered.Load(m)
			return ok
		})
		line := "Waiting for " + oneLine(what)
		if len(left) > 0 {
			line += " from " + nameList(left)
		} else if len(machines) > 0 {
			return
		}
		t.printUnlessAsking(fmt.Sprintf("%s (%s)\n", line, clock(time.Since(start))))
	}

	quit := make(chan struct{})
	var wg sync.WaitGroup
	wg.Go(func() {
		for pause := pendingQuiet; ; pause = pendingEvery {
			select {
			case <-quit:
				return
			case <-time.After(pause):
				remind()
			}
		}
	})
	done = func(machine string) { answered.Store(machine, true) }
	return done, sync.OnceFunc(func() {
		close(quit)
		wg.Wait()
	})
}

// printUnlessAsking drops text that would be stale by the time the open prompt is answered.
func (t *Terminal) printUnlessAsking(text string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.asking {
		fmt.Fprint(t.out, t.eraseFrame(), text)
	}
}
