package session

import (
	"context"
	"time"
)

// firstPause divides the longest pause to give the shortest.
const firstPause = 16

type backoff struct{ limit, pause time.Duration }

func (b *backoff) wait(ctx context.Context) error {
	b.pause = min(max(2*b.pause, b.limit/firstPause), b.limit)
	return sleep(ctx, b.pause)
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return context.Cause(ctx)
}
