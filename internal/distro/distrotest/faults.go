package distrotest

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"slipway.dev/slipway/internal/op"
	"slipway.dev/slipway/internal/plan"
	"slipway.dev/slipway/internal/preflight"
	"slipway.dev/slipway/internal/survey"
	"slipway.dev/slipway/internal/survey/surveytest"
)

// Faults is a distribution, as a trial of faults needs it.
type Faults struct {
	// Old and New are the file's entry for Kubernetes, before and after an upgrade.
	Old, New              string
	Decide, DecideRestore func(surveytest.TB, *surveytest.Fleet) *plan.Plan
	// Performer gives what the steps of a plan that is made now do to the fleet.
	Performer func(surveytest.TB, *surveytest.Fleet) func(plan.Step)
	// Begin gives a machine the record that its upgrade starts with.
	Begin func(t surveytest.TB, f *surveytest.Fleet, name string)
	// Restored is the restore that DecideRestore plans.
	Restored op.Restored
}

type job string

const (
	create  job = "create"
	upgrade job = "upgrade"
	removal job = "removal"
	restore job = "restore"
)

type fault string

const (
	killed      fault = "kill"
	powerCut    fault = "power cut"
	droppedSSH  fault = "dropped SSH"
	fullDisk    fault = "full disk"
	partitioned fault = "partition"
)

var (
	jobs   = []job{create, upgrade, removal, restore}
	faults = []fault{killed, powerCut, droppedSSH, fullDisk, partitioned}
)

// Endure runs so many jobs, each from its own seed, and strikes each up to three times.
func (d Faults) Endure(t *testing.T, runs uint64) {
	struck := map[string]int{}
	for seed := range runs {
		w := &world{Faults: d, t: t, seed: seed, random: rand.New(rand.NewPCG(seed, 0)), job: jobs[seed%uint64(len(jobs))], struck: struck}
		w.setUp()
		for range 1 + w.random.IntN(3) {
			w.command(faults[w.random.IntN(len(faults))])
			if w.victim != nil && w.random.IntN(2) == 0 {
				w.applyUnhealed()
			}
			w.heal()
		}
		w.converges()
	}
	if len(struck) < len(jobs)*len(faults) {
		t.Errorf("not every fault has struck every job: %v", struck)
	}
	var total int
	for _, n := range struck {
		total += n
	}
	t.Logf("%d faults in %d jobs", total, runs)
}

// world is a fleet, its data, and what is wrong with it.
type world struct {
	Faults
	*surveytest.Fleet
	t      *testing.T
	seed   uint64
	random *rand.Rand
	job    job
	store  store
	// victim has fault, and mend undoes that.
	victim *survey.Machine
	fault  fault
	mend   func()
	struck map[string]int
	story  []string
}

func (w *world) note(format string, args ...any) {
	w.story = append(w.story, fmt.Sprintf(format, args...))
}

func (w *world) check(err error) {
	if err != nil {
		w.t.Fatalf("seed %d, %s: %v\n%s", w.seed, w.job, err, strings.Join(w.story, " "))
	}
}

func (w *world) setUp() {
	names := []string{"cp1 cp2 cp3 w1", "cp1 cp2 cp3 w1 w2", "cp1 w1 w2"}[w.random.IntN(3)]
	release := w.New
	if w.job == upgrade {
		release = w.Old
	}
	w.Fleet, w.store = surveytest.New(w.t, names, release), store{logs: map[string]log{}}
	if w.job == create {
		return
	}
	w.run(w.Decide(w.t, w.Fleet), "")
	w.story = []string{"a cluster of " + names + ":"}
	switch w.job {
	case upgrade:
		w.Edit(w.t, names, w.New)
	case removal:
		stay := strings.Fields(names)
		for range 1 + w.random.IntN(2) {
			i := 1 + w.random.IntN(len(stay)-1)
			w.Leaving, stay = append(w.Leaving, w.M(stay[i])), slices.Delete(stay, i, i+1)
		}
		w.Edit(w.t, strings.Join(stay, " "), w.New)
	case restore:
		w.Members = nil
		if w.random.IntN(2) == 0 {
			w.Wipe(strings.Fields(names)...)
		}
		w.store = store{logs: map[string]log{}, acknowledged: w.store.acknowledged, backup: w.store.acknowledged}
	}
}

// restoring reports whether restore, and not apply, is the command that finishes the job.
func (w *world) restoring() bool {
	return w.job == restore && slices.ContainsFunc(w.Machines, func(m *survey.Machine) bool {
		return m.IsControlPlane() && (m.Facts.Member.Restored != w.Restored || m.Restoring())
	})
}

func (w *world) planApply() *plan.Plan {
	// A machine is found for its removal by its Node or its member.
	w.Leaving = slices.DeleteFunc(w.Leaving, func(m *survey.Machine) bool { return w.Nodes[m.Name] == nil && w.Member(m.Name) == nil })
	p := w.Decide(w.t, w.Fleet)
	p.Findings = append(p.Findings, preflight.Check(w.Cluster, w.Survey(), nil)...)
	return p
}

// command is the user's next one on healed machines, which must never be refused. It reports whether it had any work.
func (w *world) command(f fault) bool {
	var p *plan.Plan
	if w.restoring() {
		p = w.DecideRestore(w.t, w.Fleet)
	} else {
		p = w.planApply()
	}
	if p.Blocked() {
		w.check(fmt.Errorf("refused: %+v", p.Findings))
	}
	if left := w.run(p, f); f == "" && len(left) > 0 {
		w.check(fmt.Errorf("these wait for ever: %v", left))
	}
	return len(p.Steps) > 0
}

// applyUnhealed may be refused, but must do no harm.
func (w *world) applyUnhealed() {
	s := w.Survey()
	switch {
	case len(s.Reached()) == 0, len(w.Leaving) > 0 && s.API == nil:
	case w.restoring() && !slices.ContainsFunc(w.Machines, (*survey.Machine).Restoring):
		// Nothing tells these from the machines of a new cluster yet.
	default:
		if p := w.planApply(); !p.Blocked() {
			w.run(p, "")
		}
	}
}

func (w *world) strike(f fault, m *survey.Machine) {
	w.struck[fmt.Sprint(w.job, f)]++
	if f == killed {
		w.note("[%s]", f)
		return
	}
	w.note("[%s of %s]", f, m.Name)
	w.victim, w.fault, w.mend = m, f, func() {}
	switch f {
	case powerCut, partitioned:
		m.Err, w.mend = errors.New(string(f)), func() { m.Err = nil }
	case fullDisk:
		free, ran := m.Facts.FreeDisk, w.setRunning(m, false) // etcd ends when it can't write
		m.Facts.FreeDisk, w.mend = 0, func() { m.Facts.FreeDisk = free; w.setRunning(m, ran) }
	}
}

func (w *world) heal() {
	if w.victim != nil {
		w.mend()
		w.note("[healed]")
		w.victim = nil
	}
}

// setRunning stops or starts a machine's Kubernetes, and reports whether it ran.
func (w *world) setRunning(m *survey.Machine, on bool) (was bool) {
	name := survey.KubeletUnit(w.Cluster, m.Machine)
	unit, exists := m.Facts.Units[name]
	if was, unit.Active = unit.Active, on; exists {
		m.Facts.Units[name] = unit
	}
	return was
}

func (w *world) converges() {
	// Both a restore and a plan that brings the API back are followed by another, in the same command.
	if s := w.Survey(); w.restoring() || s.API == nil && s.Established() {
		w.command("")
	}
	if w.command(""); w.command("") {
		w.check(errors.New("an apply on healed machines has left work"))
	}
	s := w.Survey()
	for _, m := range s.Machines {
		if m.Facts.APIReady != m.IsControlPlane() || !m.Facts.Member.Joined || w.Nodes[m.Name] == nil {
			w.check(fmt.Errorf("%s is not in service", m.Name))
		}
	}
	if len(w.Members) != len(s.ControlPlanes()) || len(w.Nodes) != len(w.Machines) {
		w.check(fmt.Errorf("%d members and %d Nodes are left", len(w.Members), len(w.Nodes)))
	}
	w.check(w.store.write(s))
}
