package election

import (
	"testing"
	"time"
)

func TestAHealthyHolderStays(t *testing.T) {
	simulate(t, func(w *world) {
		first := w.holder(nil, time.Second)
		for range 100 {
			time.Sleep(300 * time.Millisecond)
			if now := w.holder(nil, time.Millisecond); now != first {
				w.t.Fatalf("the prize moved from %s to %s", first.name, now.name)
			}
		}
	})
}

func TestTakeover(t *testing.T) {
	const away = 10 * time.Second
	for name, tc := range map[string]struct {
		strike func(*machine)
		within time.Duration
	}{
		"death":          {func(m *machine) { m.dead = true }, 8 * time.Second},
		"partition":      {func(m *machine) { m.cutUntil = time.Now().Add(away) }, 8 * time.Second},
		"freeze":         {func(m *machine) { m.frozenUntil = time.Now().Add(away) }, 8 * time.Second},
		"shutdown":       {func(m *machine) { m.stop() }, time.Second},
		"lost interface": {func(m *machine) { m.cannotHold = true }, 2 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(w *world) {
				old := w.holder(nil, time.Second)
				w.do(func() { tc.strike(old) })
				next := w.holder(old, tc.within)
				time.Sleep(2 * away)
				if now := w.holder(nil, time.Millisecond); now != next {
					w.t.Errorf("the prize moved on from %s to %s", next.name, now.name)
				}
			})
		})
	}
}

func TestAFormerHolderReturnsToADeletedLease(t *testing.T) {
	for name, until := range map[string]func(*machine) *time.Time{
		"from a partition": func(m *machine) *time.Time { return &m.cutUntil },
		"from a freeze":    func(m *machine) *time.Time { return &m.frozenUntil },
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(w *world) {
				old := w.holder(nil, time.Second)
				w.do(func() { *until(old) = time.Now().Add(10 * time.Second) })
				time.Sleep(10 * time.Second)
				w.deleteLease()
				time.Sleep(leaseTime)
				w.holder(nil, 3*time.Second)
			})
		})
	}
}

func TestNeverTwoHoldersInChaos(t *testing.T) {
	simulate(t, func(w *world) {
		for range 100 {
			m := w.machines[w.upTo(3)]
			until := time.Now().Add(w.upTo(12 * time.Second))
			switch w.upTo(6) {
			case 0:
				w.do(func() { m.cutUntil = until })
			case 1:
				w.do(func() { m.frozenUntil = until })
			case 2:
				w.deleteLease()
			case 3:
				w.do(func() { w.delay, w.stale, w.lost = 2*time.Second, 8*time.Second, 0.3 })
			default:
				w.do(func() { w.delay, w.stale, w.lost = 200*time.Millisecond, time.Second, 0.05 })
			}
			time.Sleep(w.upTo(8 * time.Second))
		}
		w.do(func() { w.delay, w.stale, w.lost = 50*time.Millisecond, 50*time.Millisecond, 0 })
		time.Sleep(12 * time.Second)
		w.holder(nil, 8*time.Second)
	})
}
