package plan_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"slipway.dev/slipway/internal/plan"
)

func TestAddTidiesNeeds(t *testing.T) {
	var p plan.Plan
	needs := []plan.ID{"b", "", "a", "b"}
	if id := p.Add(plan.Step{ID: "c", Needs: needs}); id != "c" {
		t.Errorf("Add returned %q", id)
	}
	want := []plan.Step{{ID: "c", Needs: []plan.ID{"a", "b"}, Impact: plan.Safe}}
	if diff := cmp.Diff(want, p.Steps); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff([]plan.ID{"b", "", "a", "b"}, needs); diff != "" {
		t.Errorf("Add changed its caller's slice:\n%s", diff)
	}
}

func TestOnlyErrorsBlock(t *testing.T) {
	p := plan.Plan{Findings: []plan.Finding{{Severity: plan.Warning}}}
	if p.Blocked() {
		t.Error("a warning blocks the plan")
	}
	p.Findings = append(p.Findings, plan.Finding{Severity: plan.Error})
	if !p.Blocked() {
		t.Error("an error doesn't block the plan")
	}
}

func TestEventJSONKeepsItsNames(t *testing.T) {
	got, err := json.Marshal(plan.Event{
		Time: time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC), Type: plan.Failed, Step: "s", Machine: "m", Title: "t",
		Message: "why", Bytes: 1, Total: 2, Seconds: 1.5, Log: []string{"l"}, Fix: "f",
	})
	want := `{"time":"2030-01-02T03:04:05Z","type":"failed","step":"s","machine":"m","title":"t",` +
		`"message":"why","bytes":1,"total":2,"seconds":1.5,"log":["l"],"fix":"f"}`
	if err != nil || string(got) != want {
		t.Errorf("got %s, %v\nwant %s", got, err, want)
	}
}
