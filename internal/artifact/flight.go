package artifact

import (
	"context"
	"sync/atomic"
	"time"
)

const progressEvery = 100 * time.Millisecond

// flight is the work for one key, shared by all who ask for it.
type flight struct {
	waiters  int // guarded by Cache.mu
	cancel   context.CancelFunc
	position atomic.Pointer[position] // nil unless a download has begun

	finished chan struct{} // closed once result and err are set
	result   any
	err      error
}

type position struct{ done, total int64 }

// share does work once for all who ask with the same key. It lasts while any of them waits.
func share[T any](ctx context.Context, c *Cache, key any, progress func(done, total int64),
	work func(ctx context.Context, progress func(done, total int64)) (T, error),
) (none T, _ error) {
	if err := ctx.Err(); err != nil {
		return none, err
	}
	f, verified := c.join(ctx, key, func(ctx context.Context, f *flight) {
		f.result, f.err = work(ctx, func(done, total int64) { f.position.Store(&position{done, total}) })
	})
	if !verified {
		defer c.leave(key, f)
		if err := f.wait(ctx, progress); err != nil {
			return none, err
		}
	}
	return f.result.(T), nil
}

// join returns key's flight, and starts it if there is none. A flight that
// succeeded stays for the rest of the run; one that failed is tried anew.
func (c *Cache) join(ctx context.Context, key any, run func(context.Context, *flight)) (f *flight, verified bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	f = c.flights[key]
	over := f != nil && f.over()
	if over && f.err == nil {
		return f, true
	}
	if f == nil || over {
		// The first caller may give up while others still wait.
		ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
		f = &flight{cancel: cancel, finished: make(chan struct{})}
		if c.flights == nil {
			c.flights = map[any]*flight{}
		}
		c.flights[key] = f
		go func() {
			defer close(f.finished)
			defer cancel()
			run(ctx, f)
		}()
	}
	f.waiters++
	return f, false
}

// leave stops a flight that nobody waits for any more.
func (c *Cache) leave(key any, f *flight) {
	c.mu.Lock()
	f.waiters--
	abandoned := f.waiters == 0 && !f.over()
	if abandoned {
		delete(c.flights, key)
	}
	c.mu.Unlock()
	if abandoned {
		f.cancel()
		<-f.finished // the process may be about to exit: let the partial file go first
	}
}

func (f *flight) over() bool {
	select {
	case <-f.finished:
		return true
	default:
		return false
	}
}

func (f *flight) wait(ctx context.Context, progress func(done, total int64)) error {
	var shown *position
	show := func() {
		if now := f.position.Load(); now != shown && progress != nil {
			shown = now
			progress(now.done, now.total)
		}
	}
	tick := time.NewTicker(progressEvery)
	defer tick.Stop()
	for {
		select {
		case <-tick.C:
			show()
		case <-f.finished:
			show()
			return f.err
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
