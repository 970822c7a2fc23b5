package cluster

import (
	"context"
	"net/http"
	"strings"
	"testing"

	"slipway.dev/slipway/internal/op"
	"slipway.dev/slipway/internal/survey/surveytest"
)

// lockLink is a machine that knows only Lock.
type lockLink struct {
	http.RoundTripper
	ended  chan struct{}
	holder *op.Holder
	locked bool
}

func (l *lockLink) Ended() <-chan struct{} { return l.ended }

func (l *lockLink) Do(_ context.Context, _ op.Request, result any) error {
	*result.(**op.Holder), l.locked = l.holder, l.holder == nil
	return nil
}

func linkedFleet(t *testing.T, names string, down ...string) (*fleet, map[string]*lockLink) {
	machines := surveytest.New(t, names)
	machines.Down(down...)
	f, links := &fleet{cluster: machines.Cluster, survey: machines.Survey()}, map[string]*lockLink{}
	for _, m := range f.survey.Reached() {
		links[m.Name] = &lockLink{ended: make(chan struct{})}
		m.Link = links[m.Name]
	}
	return f, links
}

func TestLockNeedsAMajorityOfControlPlanes(t *testing.T) {
	for _, c := range []struct {
		names, down string
		want        bool
	}{
		{"cp1 w1 w2", "w1 w2", true},
		{"cp1 w1 w2", "cp1", false},
		{"cp1 cp2", "cp2", false},
		{"cp1 cp2 cp3", "cp1", true},
		{"cp1 cp2 cp3 w1 w2", "cp1 cp2", false},
		{"cp1 cp2 cp3 cp4", "cp1 cp2", false},
	} {
		f, _ := linkedFleet(t, c.names, strings.Fields(c.down)...)
		check(t, f.lock(t.Context(), "apply"))
		if err := f.checkMajority(); (err == nil) != c.want {
			t.Errorf("%s with %s down: got %v", c.names, c.down, err)
		}
	}
}

func TestSecondRunIsToldWhoHoldsTheLock(t *testing.T) {
	f, links := linkedFleet(t, "w1 cp3 cp2 cp1")
	links["cp1"].holder = &op.Holder{User: "ann"}
	if err := f.lock(t.Context(), "apply"); err == nil || !strings.Contains(err.Error(), "ann") {
		t.Errorf("got %v", err)
	}
	for name, link := range links {
		if link.locked {
			t.Errorf("it took the lock of %s from under the first run", name)
		}
	}
}

func TestLosingTheMajorityStopsTheRun(t *testing.T) {
	f, links := linkedFleet(t, "cp1 cp2 cp3")
	ctx, stop := f.whileLocked(t.Context())
	defer stop()
	close(links["cp1"].ended)
	check(t, f.checkMajority())
	close(links["cp2"].ended)
	<-ctx.Done()
	if cause := context.Cause(ctx); !strings.Contains(cause.Error(), "1 of 3") {
		t.Errorf("got %v", cause)
	}
}
