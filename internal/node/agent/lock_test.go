//go:build linux

package agent

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"slipway.dev/slipway/internal/node/nodetest"
	"slipway.dev/slipway/internal/op"
)

var must = nodetest.Must

func TestLock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		first, second := &lock{path: dir + "/lock"}, &lock{path: dir + "/lock"}
		take := func(l *lock, user string) *op.Holder {
			other, err := l.take(t.Context(), op.Lock{Holder: op.Holder{User: user}})
			must(t, err)
			return other
		}
		change := locked(&agent{lock: second}, func(context.Context, op.Run) (string, error) { return "changed", nil })

		nodetest.Equal(t, nil, take(first, "alexandra"))
		nodetest.Equal(t, nil, first.other())
		nodetest.Equal(t, &op.Holder{User: "alexandra"}, take(second, "bo"))
		if got, err := change(t.Context(), op.Run{}); got != "" || err == nil {
			t.Errorf("a change without the lock gave %q, %v", got, err)
		}
		must(t, second.release())
		first.finishing()
		nodetest.Equal(t, &op.Holder{User: "alexandra", Finishing: true}, second.other())

		// A holder that is killed leaves its file.
		must(t, first.file.Close())
		first.file = nil
		nodetest.Equal(t, nil, second.other())
		nodetest.Equal(t, nil, take(second, "bo"))
		nodetest.Equal(t, &op.Holder{User: "bo"}, first.other())
		_, err := change(t.Context(), op.Run{})
		must(t, err)

		must(t, second.release())
		nodetest.Equal(t, nodetest.Tree{}, nodetest.Read(t, dir))
	})
}

func TestRacingTakersNeverShareTheLock(t *testing.T) {
	path := t.TempDir() + "/lock"
	var holders atomic.Int32
	var takers sync.WaitGroup
	for range 8 {
		takers.Go(func() {
			l := &lock{path: path}
			for won := 0; won < 50 && !t.Failed(); {
				if err := l.try(); err != nil {
					t.Error(err)
				}
				if !l.held() {
					continue
				}
				won++
				if n := holders.Add(1); n > 1 || readHolder(path) == nil {
					t.Errorf("%d holders, or a lock that others can't see", n)
				}
				holders.Add(-1)
				if err := l.release(); err != nil {
					t.Error(err)
				}
			}
		})
	}
	takers.Wait()
}
