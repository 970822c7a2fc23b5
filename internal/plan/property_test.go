package plan_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"slipway.dev/slipway/internal/plan"
)

// randomGraph also works out, one step after another, the events that a run must send: a step
// starts at the moment its last need finishes, and never if one of them doesn't.
func randomGraph(rng *rand.Rand) (p *plan.Plan, want map[plan.ID][]string, wantErr error) {
	p, want = &plan.Plan{}, map[plan.ID][]string{}
	finishedAt := map[plan.ID]int{}
	density, failRate := rng.Float64()/3, rng.Float64()/8
	for i := range rng.IntN(40) {
		id, seconds := plan.ID(fmt.Sprint("s", i)), rng.IntN(5)
		var needs []plan.ID
		start, runs := 0, true
		for _, earlier := range p.Steps {
			if rng.Float64() < density {
				at, ok := finishedAt[earlier.ID]
				needs, start, runs = append(needs, earlier.ID), max(start, at), runs && ok
			}
		}
		var err error
		switch {
		case !runs:
			want[id] = []string{"skipped"}
		case rng.Float64() < failRate:
			err, wantErr = errors.New("boom"), plan.ErrFailed
			want[id] = []string{fmt.Sprint("started@", start), fmt.Sprint("failed@", start+seconds)}
		default:
			finishedAt[id] = start + seconds
			want[id] = []string{fmt.Sprint("started@", start), fmt.Sprint("finished@", start+seconds)}
		}
		p.Add(step(id, seconds, err, needs...))
	}
	return p, want, wantErr
}

func TestRandomGraphsRunAsEarlyAsTheyMay(t *testing.T) {
	for seed := range uint64(300) {
		synctest.Test(t, func(t *testing.T) {
			p, want, wantErr := randomGraph(rand.New(rand.NewPCG(seed, 0)))
			got, start := map[plan.ID][]string{}, time.Now()
			var emitting atomic.Bool
			err := plan.Run(t.Context(), p, func(e plan.Event) {
				if emitting.Swap(true) {
					t.Errorf("seed %d: two events at once", seed)
					return
				}
				defer emitting.Store(false)
				runtime.Gosched()
				text := string(e.Type)
				if e.Type != plan.Skipped {
					text += fmt.Sprint("@", e.Time.Sub(start).Seconds())
				}
				got[e.Step] = append(got[e.Step], text)
			})
			if !errors.Is(err, wantErr) {
				t.Errorf("seed %d: got error %v, want %v", seed, err, wantErr)
			}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Fatalf("seed %d:\n%s", seed, diff)
			}
		})
	}
}
