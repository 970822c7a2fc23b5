package addon

import (
	"context"
	"sync"
	"time"

	"slipway.dev/slipway/internal/addon/source"
)

// previewTimeout bounds the downloads that only make a plan say more.
const previewTimeout = 30 * time.Second

// Survey reads all else that a plan depends on, with nothing but GET requests. It templates the charts
// that are to change, and for that downloads those of upgrades, unless f is nil.
func (s *Set) Survey(ctx context.Context, state *State, f *source.Fetcher) error {
	if state.client != nil {
		if err := state.check(ctx, s); err != nil {
			return err
		}
	}
	cluster := sync.OnceValues(func() (target, error) {
		if state.client == nil {
			return offlineTarget(s.cluster.Kubernetes.Version.String())
		}
		return liveTarget(state.client)
	})
	ctx, cancel := context.WithTimeout(ctx, previewTimeout)
	defer cancel()
	var wg sync.WaitGroup
	for _, w := range s.addons {
		todo, r := state.workFor(w), state.records[w.Name]
		if todo.scope < applyObjects {
			continue
		}
		wg.Go(func() {
			if f != nil && r != nil {
				_ = w.fetch(ctx, *f, todo.scope == applyAll) // the plan's own step tries again, and reports
			}
			if todo.scope < applyAll || w.chart == nil {
				return
			}
			on, err := cluster()
			if err != nil {
				return
			}
			if r != nil {
				on.revision, on.upgrade = r.Release.Revision+1, r.Release.Revision > 0
			}
			preview, err := w.template(ctx, on)
			if err == nil {
				w.preview = preview
			} else if ctx.Err() == nil && w.certain(err) {
				w.mistake = s.hider.error(w.chart.Locate(err))
			}
		})
	}
	wg.Wait()
	return nil
}
