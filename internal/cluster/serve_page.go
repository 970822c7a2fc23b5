package cluster

import (
	"context"
	"fmt"
	"time"

	"slipway.dev/slipway/internal/metal/control"
	"slipway.dev/slipway/internal/metal/service"
	"slipway.dev/slipway/internal/plan"
	"slipway.dev/slipway/internal/sight"
	"slipway.dev/slipway/internal/spec"
	"slipway.dev/slipway/internal/ui/web"
)

// followService keeps the page as the boot service is, until ctx ends.
func followService(ctx context.Context, board *web.Board, c *spec.Cluster, s *service.Service) {
	roles := map[string]string{}
	for _, m := range c.Metal() {
		roles[m.Name] = string(m.Role)
	}
	for {
		begun := time.Now()
		snapshot := s.Snapshot()
		var rows []web.Machine
		var installed int
		for _, v := range snapshot.Machines {
			row := sight.Machine(v)
			if row.Role = roles[v.Name]; row.Role == "" {
				continue
			}
			if rows = append(rows, row); v.Record.Stage == control.Running {
				installed++
			}
		}
		board.SetMachines(rows)
		board.SetDiscovered(sight.Strangers(snapshot))
		board.SetHealth([]web.Health{{Cluster: c.Name, Checks: []web.Check{
			{Name: "Boot service", Verdict: web.Good, Detail: "listening at " + c.Boot.Address.String()},
			{Name: "Installed", Verdict: web.Unknown, Detail: fmt.Sprintf("%d of %d machines", installed, len(rows))},
		}}})
		// With thousands of machines, a page that nobody reads must not take more than a hundredth of a core.
		for due := time.Now().Add(100 * time.Since(begun)); ; {
			select {
			case <-ctx.Done():
				return
			case <-time.After(500 * time.Millisecond):
			}
			if board.Watched() || time.Now().After(due) {
				break
			}
		}
	}
}

// timeline shows the requests that take time as steps, since the plan is another process's.
type timeline struct {
	control.Service
	board   *web.Board
	cluster string
}

var stepTitles = map[control.Verb]string{
	control.Installer: "get the installer", control.Fetch: "get the image", control.Inspect: "boot the installer",
	control.Install: "install the system", control.Boot: "boot the installed system",
}

func (t timeline) Do(ctx context.Context, q control.Request, r control.Reporter) (reply control.Reply, err error) {
	title, shown := stepTitles[q.Do]
	if !shown {
		return t.Service.Do(ctx, q, r)
	}
	p := &plan.Plan{}
	p.Add(plan.Step{ID: "request", Machine: q.Machine, Title: title, Run: func(_ context.Context, page plan.Reporter) error {
		// A boot lasts until its caller has seen the machine come up, and hangs up.
		if reply, err = t.Service.Do(ctx, q, both{r, page}); q.Do == control.Boot && ctx.Err() != nil {
			return nil //nolint:nilerr // that is how it succeeds
		}
		return err
	}})
	run := t.board.Plan(t.cluster, "apply", p)
	defer run.End()
	_ = plan.Run(context.WithoutCancel(ctx), p, run.Event) // err is the request's own
	return reply, err
}

type both [2]control.Reporter

func (b both) Waiting(what string)        { b[0].Waiting(what); b[1].Waiting(what) }
func (b both) Progress(done, total int64) { b[0].Progress(done, total); b[1].Progress(done, total) }
func (b both) Log(line string)            { b[0].Log(line); b[1].Log(line) }
