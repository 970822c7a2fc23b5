package plan_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"slipway.dev/slipway/internal/plan"
)

// step takes some seconds of a synctest clock and then returns err.
func step(id plan.ID, seconds int, err error, needs ...plan.ID) plan.Step {
	return plan.Step{ID: id, Needs: needs, Run: func(ctx context.Context, _ plan.Reporter) error {
		select {
		case <-time.After(time.Duration(seconds) * time.Second):
			return err
		case <-ctx.Done():
			return ctx.Err()
		}
	}}
}

// histories runs the steps and tells what happened to each, and when.
func histories(ctx context.Context, steps ...plan.Step) (map[plan.ID]string, error) {
	got, start := map[plan.ID]string{}, time.Now()
	err := plan.Run(ctx, &plan.Plan{Steps: steps}, func(e plan.Event) {
		got[e.Step] = strings.TrimSpace(fmt.Sprintf("%s %s@%s %s", got[e.Step], e.Type, e.Time.Sub(start), e.Message))
	})
	return got, err
}

func TestRun(t *testing.T) {
	errStop := errors.New("lock lost")
	tests := []struct {
		name      string
		steps     []plan.Step
		stopAfter time.Duration
		want      map[plan.ID]string
		wantErr   error
	}{
		{name: "no steps", want: map[plan.ID]string{}},
		{
			name: "a slow step holds up only what needs it",
			steps: []plan.Step{
				step("slow", 9, nil), step("fast", 1, nil), step("next", 1, nil, "fast"), step("both", 1, nil, "slow", "next"),
			},
			want: map[plan.ID]string{
				"slow": "started@0s finished@9s",
				"fast": "started@0s finished@1s",
				"next": "started@1s finished@2s",
				"both": "started@9s finished@10s",
			},
		},
		{
			name: "a failure skips only its dependants",
			steps: []plan.Step{
				step("bad", 1, errors.New("boom")), step("child", 1, nil, "bad"), step("grandchild", 1, nil, "child"),
				step("other", 2, nil), step("later", 1, nil, "other"),
			},
			want: map[plan.ID]string{
				"bad":        "started@0s failed@1s boom",
				"child":      "skipped@1s needs bad",
				"grandchild": "skipped@1s needs child",
				"other":      "started@0s finished@2s",
				"later":      "started@2s finished@3s",
			},
			wantErr: plan.ErrFailed,
		},
		{
			name: "cancellation blames no step and starts no more",
			steps: []plan.Step{
				step("cut", 9, nil), step("child", 1, nil, "cut"),
				{ID: "deaf", Run: func(context.Context, plan.Reporter) error { time.Sleep(5 * time.Second); return nil }},
				step("late", 1, nil, "deaf"),
			},
			stopAfter: 2 * time.Second,
			want: map[plan.ID]string{
				"cut":   "started@0s skipped@2s lock lost",
				"child": "skipped@2s needs cut",
				"deaf":  "started@0s finished@5s",
				"late":  "skipped@5s lock lost",
			},
			wantErr: errStop,
		},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx, cancel := context.WithCancelCause(t.Context())
				defer cancel(nil)
				if tt.stopAfter > 0 {
					time.AfterFunc(tt.stopAfter, func() { cancel(errStop) })
				}
				got, err := histories(ctx, tt.steps...)
				if !errors.Is(err, tt.wantErr) {
					t.Errorf("got error %v, want %v", err, tt.wantErr)
				}
				if diff := cmp.Diff(tt.want, got); diff != "" {
					t.Error(diff)
				}
			})
		})
	}
}

func TestBadPlansRunNothing(t *testing.T) {
	first := step("first", 0, nil)
	for want, p := range map[string]plan.Plan{
		"step a needs gone, which is not before it in the plan": {Steps: []plan.Step{first, step("a", 0, nil, "gone")}},
		"step a needs a, which is not before it in the plan":    {Steps: []plan.Step{first, step("a", 0, nil, "a")}},
		"step a needs b, which is not before it in the plan":    {Steps: []plan.Step{step("a", 0, nil, "b"), step("b", 0, nil, "a")}},
		"step first is in the plan twice":                       {Steps: []plan.Step{first, first}},
		"the plan has errors":                                   {Steps: []plan.Step{first}, Findings: []plan.Finding{{Severity: plan.Error}}},
	} {
		err := plan.Run(t.Context(), &p, func(e plan.Event) { t.Errorf("%s: got event %+v", want, e) })
		if err == nil || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestEventsCarryTheStepAndItsFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		var p plan.Plan
		p.Add(plan.Step{ID: "s", Machine: "cp2", Title: "join etcd", Run: func(_ context.Context, r plan.Reporter) error {
			r.Waiting("cp1")
			r.Progress(1, 2)
			r.Log("dialling")
			plan.Reporter{}.Log("goes nowhere")
			time.Sleep(3 * time.Second)
			return fmt.Errorf("add member: %w", &plan.Failure{Err: errors.New("no answer"), Log: []string{"refused"}, Fix: "Open 2380."})
		}})
		var got []plan.Event
		if err := plan.Run(t.Context(), &p, func(e plan.Event) { got = append(got, e) }); !errors.Is(err, plan.ErrFailed) {
			t.Errorf("got error %v", err)
		}
		want := []plan.Event{
			{Time: start, Type: plan.Started},
			{Time: start, Type: plan.Waiting, Message: "cp1"},
			{Time: start, Type: plan.Progress, Bytes: 1, Total: 2},
			{Time: start, Type: plan.Logged, Message: "dialling"},
			{
				Time: start.Add(3 * time.Second), Type: plan.Failed, Seconds: 3,
				Message: "add member: no answer", Log: []string{"refused"}, Fix: "Open 2380.",
			},
		}
		for i := range want {
			want[i].Step, want[i].Machine, want[i].Title = "s", "cp2", "join etcd"
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
	})
}
