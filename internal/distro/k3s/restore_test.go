package k3s

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"slipway.dev/slipway/internal/distro"
	"slipway.dev/slipway/internal/distro/distrotest"
	"slipway.dev/slipway/internal/distro/restore"
	"slipway.dev/slipway/internal/op"
	"slipway.dev/slipway/internal/plan"
	"slipway.dev/slipway/internal/survey"
	"slipway.dev/slipway/internal/survey/surveytest"
)

var thisRestore = op.Restored{Archive: "a1", Token: "t1"}

func decideRestore(t surveytest.TB, f *fleet) *plan.Plan {
	t.Helper()
	in := input(f)
	now := in.Survey
	in.Survey, in.Restore = restore.Foresee(now, thisRestore), &distro.Restore{
		ClusterID: surveytest.ClusterID,
		Keys:      map[string]string{serverToken: "K10abc::server:the-servers-token\n", agentToken: "K10abc::node:the-agents-token\n"},
		Send:      func(context.Context, plan.Reporter, *survey.Machine, string) error { return nil },
	}
	p := must(restore.Plan(Distribution{}, in, now, thisRestore))
	distrotest.CheckGraph(t, p)
	return p
}

// lost is a cluster whose servers have stopped. With wipe, all its machines are new.
func lost(t *testing.T, wipe bool, names string, yaml ...string) *fleet {
	f := created(t, names, yaml...)
	f.Members = nil
	stop(f, "cp1")
	if wipe {
		f.Wipe(strings.Fields(names)...)
	}
	return f
}

func TestRestore(t *testing.T) {
	p := decideRestore(t, edit(t, lost(t, false, four), four, mirror))
	equal(t, "steps on the agent", outcome(p, "w1/*"), "")
	equal(t, "who restores", ids(p, "*/restore"), "cp1/restore")
	waits(t, p, "cp1/restore", "cp1/aside cp2/aside cp3/aside cp1/configure", "*/aside", "*/configure")
	waits(t, p, "cp2/k3s", "cp1/restore cp1/k3s passwords", "*/restore", "*/k3s", "passwords")

	p = decideRestore(t, lost(t, true, four))
	waits(t, p, "w1/k3s", "passwords", "passwords")
	equal(t, "steps that would delete a Node", ids(p, "*/forget"), "")

	waits(t, decideRestore(t, lost(t, false, "cp1 w1", sqlite)), "cp1/joined", "passwords w1/rewatch", "passwords", "w1/*")
}

func TestTheFilesTokensMustBeTheBackups(t *testing.T) {
	for yaml, want := range map[string]string{
		"k3s: {token: the-servers-token}": "cp1/restore", "k3s: {token: some-other-token}": "error::token", "k3s: {agentToken: some-other-token}": "error::token",
	} {
		equal(t, yaml, outcome(decideRestore(t, edit(t, lost(t, true, four), four, yaml)), "*/restore"), want)
	}
}

func TestKilledRestoresAreFinished(t *testing.T) {
	for name, start := range map[string]func() *fleet{
		"in place":        func() *fleet { return lost(t, false, four) },
		"on new machines": func() *fleet { return lost(t, true, four) },
		"SQLite":          func() *fleet { return lost(t, false, "cp1 w1", sqlite) },
		"SQLite, anew":    func() *fleet { return lost(t, true, "cp1 w1", sqlite) },
	} {
		whole := decideRestore(t, start()).Steps
		for i, last := range whole {
			f, done, after := start(), &plan.Plan{Steps: whole[:i+1]}, fmt.Sprintf("%s, after %s: ", name, last.ID)
			if perform(t, f, done.Steps); ids(done, "*/aside") == "" || f.Survey().Established() {
				continue
			}
			p := decideRestore(t, f)
			equal(t, after+"what must run once", outcome(p, "*/aside", "*/record"), ids(&plan.Plan{Steps: whole[i+1:]}, "*/aside", "*/record"))
			equal(t, after+"it restores until the founder has run", ids(p, "*/restore") != "", ids(done, "cp1/k3s") == "")
			perform(t, f, p.Steps)
			equal(t, after+"an apply", outcome(decide(t, f)), "")
		}
	}
}

func TestTheTokenOfARestoreIsOnlyInTheEnvironment(t *testing.T) {
	f, founder := lost(t, true, "cp1"), &link{files: map[string][]byte{}, journal: []string{"can't use the-servers-token"}}
	f.M("cp1").Link = founder
	failure, ok := errors.AsType[*plan.Failure](runStep(t, decideRestore(t, f), "cp1/restore"))
	if !ok {
		t.Fatal("no failure")
	}
	equal(t, "the log", failure.Log[0], "can't use (hidden)")
	last := founder.done[len(founder.done)-2:]
	equal(t, "before the reset", last[0], op.BumpRevision{Path: op.K3sRestoreFile})
	reset := last[1].(op.Run)
	equal(t, "in its environment", slices.Contains(reset.Env, "K3S_TOKEN=the-servers-token"), true)
	equal(t, "in its arguments", strings.Contains(fmt.Sprint(reset.Argv), "token"), false)
}

func TestABackupNeedsWholeTokens(t *testing.T) {
	f, links := linked(t, "cp1")
	files := links["cp1"].files
	files[op.K3sServerDir+"/token"], files[op.K3sTLSDir+"/server-ca.crt"] = []byte("K10abc::server:a\n"), []byte("PEM")
	_, err := Distribution{}.Keys(t.Context(), f.M("cp1"))
	equal(t, "with an empty one", strings.Contains(fmt.Sprint(err), "damaged"), true)
	files[op.K3sServerDir+"/agent-token"] = []byte("K10abc::node:b\n")
	keys := must(Distribution{}.Keys(t.Context(), f.M("cp1")))
	equal(t, "keys", savedToken(keys, serverToken)+savedToken(keys, agentToken)+keys["server-ca.crt"], "abPEM")
}
