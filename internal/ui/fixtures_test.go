package ui

import (
	"flag"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"slipway.dev/slipway/internal/plan"
)

var update = flag.Bool("update", false, "rewrite the golden files")

// testdata is absolute, because some tests change the working directory.
var testdata, _ = filepath.Abs("testdata")

func golden(t *testing.T, name, got string) {
	t.Helper()
	path := filepath.Join(testdata, name)
	if *update {
		must(t, os.WriteFile(path, []byte(got), 0o644))
	}
	equal(t, readFile(t, path), got)
}

func equal[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	b, err := os.ReadFile(path)
	must(t, err)
	return string(b)
}

// fileTerminal is a Terminal whose output is redirected, and a way to read that output.
func fileTerminal(t *testing.T) (*Terminal, func() string) {
	t.Helper()
	out, err := os.Create(filepath.Join(t.TempDir(), "stderr"))
	must(t, err)
	t.Cleanup(func() { must(t, out.Close()) })
	return NewTerminal(nil, out), func() string { return readFile(t, out.Name()) }
}

// epoch is where a synctest clock starts.
var epoch = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

func at(seconds float64) time.Time { return epoch.Add(time.Duration(seconds * float64(time.Second))) }

func smallPlan() *plan.Plan {
	p := &plan.Plan{}
	add := func(id plan.ID, machine, title string, needs ...plan.ID) {
		p.Add(plan.Step{ID: id, Machine: machine, Title: title, Needs: needs})
	}
	add("get", "", "download files")
	add("send1", "cp1", "send files", "get")
	add("prep1", "cp1", "prepare host")
	add("send2", "cp2", "send files", "get")
	add("etcd1", "cp1", "start etcd", "send1", "prep1")
	add("etcd2", "cp2", "join etcd", "send2", "etcd1")
	add("join", "w1", "join", "etcd1", "etcd2")
	add("label", "w1", "set labels", "join")
	return p
}

// opening takes smallPlan up to the start of its etcd2 step.
func opening() []plan.Event {
	return []plan.Event{
		{Time: at(0), Step: "get", Type: plan.Started},
		{Time: at(0), Step: "prep1", Type: plan.Started},
		{Time: at(0.3), Step: "get", Type: plan.Progress, Bytes: 80e6},
		{Time: at(0.5), Step: "get", Type: plan.Finished, Seconds: 0.5},
		{Time: at(0.5), Step: "send1", Type: plan.Started},
		{Time: at(0.5), Step: "send2", Type: plan.Started},
		{Time: at(1.1), Step: "send1", Type: plan.Progress, Bytes: 10e6, Total: 80e6},
		{Time: at(1.3), Step: "send1", Type: plan.Progress, Bytes: 20e6, Total: 80e6},
		{Time: at(2.3), Step: "send1", Type: plan.Progress, Bytes: 40e6, Total: 80e6},
		{Time: at(2.5), Step: "send1", Type: plan.Progress, Bytes: 80e6, Total: 80e6},
		{Time: at(2.5), Step: "send2", Type: plan.Progress, Bytes: 80e6, Total: 80e6},
		{Time: at(3.1), Step: "prep1", Type: plan.Finished, Seconds: 3.1},
		{Time: at(4.1), Step: "send2", Type: plan.Finished, Seconds: 3.6},
		{Time: at(6.5), Step: "send1", Type: plan.Finished, Seconds: 6},
		{Time: at(6.5), Step: "etcd1", Type: plan.Started},
		{Time: at(8.5), Step: "etcd1", Type: plan.Finished, Seconds: 2},
		{Time: at(8.5), Step: "etcd2", Type: plan.Started},
		{Time: at(9.1), Step: "etcd2", Type: plan.Waiting, Message: "10.77.0.11:2380"},
		{Time: at(9.3), Step: "etcd2", Type: plan.Logged, Message: "\x1b[2Jdialling\r\nagain"},
		{Time: at(10.1), Step: "etcd2", Type: plan.Waiting, Message: "10.77.0.11:2380"},
	}
}

func success() []plan.Event {
	return append(opening(),
		plan.Event{Time: at(40.5), Step: "etcd2", Type: plan.Finished, Seconds: 32},
		plan.Event{Time: at(40.5), Step: "join", Type: plan.Started},
		plan.Event{Time: at(49.5), Step: "join", Type: plan.Finished, Seconds: 9},
		plan.Event{Time: at(49.5), Step: "label", Type: plan.Started},
		plan.Event{Time: at(49.75), Step: "label", Type: plan.Finished, Seconds: 0.25},
	)
}

func failure() []plan.Event {
	return append(opening(),
		plan.Event{
			Time: at(38.5), Step: "etcd2", Type: plan.Failed, Seconds: 30,
			Message: "no answer from 10.77.0.11:2380 after 30s",
			Log:     []string{"\x1b]0;title\acp2 reaches cp1 on port 22 but not on 2380."},
			Fix:     "Open TCP 2379-2380 between the control planes, then run apply again.",
		},
		plan.Event{Time: at(38.5), Step: "join", Type: plan.Skipped, Message: "needs etcd2"},
		plan.Event{Time: at(38.5), Step: "label", Type: plan.Skipped, Message: "needs join"},
	)
}

func interruption() []plan.Event {
	return append(opening(),
		plan.Event{Time: at(11.5), Step: "etcd2", Type: plan.Skipped, Message: "interrupt signal received"},
		plan.Event{Time: at(11.5), Step: "join", Type: plan.Skipped, Message: "needs etcd2"},
		plan.Event{Time: at(11.5), Step: "label", Type: plan.Skipped, Message: "needs join"},
	)
}
