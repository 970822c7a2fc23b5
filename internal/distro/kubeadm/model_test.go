package kubeadm

import (
	"context"
	"errors"
	"path"
	"slices"
	"testing"

	"slipway.dev/slipway/internal/distro"
	"slipway.dev/slipway/internal/distro/course"
	"slipway.dev/slipway/internal/distro/distrotest"
	"slipway.dev/slipway/internal/distro/host"
	"slipway.dev/slipway/internal/op"
	"slipway.dev/slipway/internal/plan"
	"slipway.dev/slipway/internal/spec"
	"slipway.dev/slipway/internal/survey"
	"slipway.dev/slipway/internal/survey/surveytest"
)

const four = "cp1 cp2 cp3 w1"

type fleet = surveytest.Fleet

// anyBackup is never taken.
type anyBackup struct{}

func (anyBackup) Describe() string { return "write a backup" }

func (anyBackup) Take(context.Context, plan.Reporter) error { return errors.ErrUnsupported }

func input(f *fleet) distro.Input {
	s := f.Survey()
	return distro.Input{
		Cluster: f.Cluster, Survey: s, Replace: f.Replace, Only: f.Only, Reveal: spec.Secret.Bytes, Addons: &distrotest.Addons{}, Backup: anyBackup{},
		Leaving: distro.ResetInput{Cluster: f.Cluster.Name, Survey: s, Targets: s.Leaving},
	}
}

// decide plans, and proves that the runner accepts the graph.
func decide(t surveytest.TB, f *fleet) *plan.Plan {
	t.Helper()
	p, err := Distribution{}.Plan(input(f))
	if err != nil {
		t.Fatal(err)
	}
	checkGraph(t, p)
	return p
}

// created is a cluster as a whole apply leaves it.
func created(t surveytest.TB, names string, yaml ...string) *fleet {
	t.Helper()
	f := surveytest.New(t, names, yaml...)
	perform(t, f, decide(t, f).Steps)
	return f
}

// perform gives the fleet the facts that the steps would leave behind.
func perform(t surveytest.TB, f *fleet, steps []plan.Step) {
	t.Helper()
	one := performer(t, f)
	for _, s := range steps {
		one(s)
	}
}

func performer(t surveytest.TB, f *fleet) func(plan.Step) {
	t.Helper()
	r, err := newRenderer(f.Cluster, spec.Secret.Bytes)
	if err != nil {
		t.Fatal(err)
	}
	if m := f.Survey().First(func(m *survey.Machine) bool { return m.Facts.Member.Joined }); m != nil {
		r.installed = m.Facts.Parts
	}
	wants := map[string]rendered{}
	for _, m := range f.Survey().Reached() {
		if wants[m.Name], err = r.render(m, nil); err != nil {
			t.Fatal(err)
		}
	}
	return func(s plan.Step) {
		if s.Machine != "" {
			performOne(t, f, f.M(s.Machine), s, wants[s.Machine])
		}
		for _, m := range f.Machines {
			if s.ID == "update" {
				m.Facts.Member.Unfinished = nil
			}
		}
	}
}

// begin gives a machine the record that its change starts with.
func begin(t surveytest.TB, f *fleet, name string) {
	t.Helper()
	p := &planner{Course: must(course.New(input(f)))}
	if err := p.readNodes(); err != nil {
		t.Fatal(err)
	}
	change := p.changes[slices.IndexFunc(p.changes, func(c course.Change) bool { return c.Name == name })]
	member := &f.M(name).Facts.Member
	member.Settings, member.Unfinished = change.Settings, slices.Concat(change.Parts, change.Later)
	if p.Upgrades(change.Machine) {
		member.Unfinished = append(member.Unfinished, course.Upgrade)
	}
}

func performOne(t surveytest.TB, f *fleet, m *survey.Machine, s plan.Step, want rendered) {
	facts := &m.Facts
	distrotest.Perform(f, s, want.setup.Files, want.serviceFiles)
	switch path.Base(string(s.ID)) {
	case "containerd":
		distrotest.Start(m, op.ContainerdUnit, want.setup.Containerd...)
	case "upgrade", "change":
		begin(t, f, m.Name)
		facts.Member.Unfinished = slices.DeleteFunc(facts.Member.Unfinished, func(part string) bool { return !slices.Contains(clusterParts, part) })
		if staged, ok := facts.Parts["kubelet-next"]; ok {
			facts.Parts["kubelet"] = staged
		}
	case "joined":
		facts.Parts[host.PausePart] = op.Part{Version: want.setup.Versions.Pause, Intact: true}
	case "aside":
		facts.Member.SetAside(thisRestore)
		facts.EtcdData, facts.Founding = false, nil
		delete(facts.Units, op.KubeletUnit)
	case "configure":
		facts.Member.ClusterID = surveytest.ClusterID
	case "seed":
		facts.EtcdData, facts.Member.EtcdStarted = true, true
		if f.Members == nil {
			for _, founder := range facts.Founding.Founders {
				f.AddMember(founder.Name, founder.Name)
			}
		}
	case "learner":
		if f.Member(m.Name) == nil {
			f.AddMember(m.Name, "").Learner = true
		}
	case "kubelet":
		distrotest.Start(m, op.KubeletUnit, want.kubeletUnit)
		facts.Member.Settings = want.settings
		if member := f.Member(m.Name); member != nil {
			member.Name, member.Started, facts.EtcdData = m.Name, true, true
		}
	case "etcd":
		f.Member(m.Name).Learner, facts.Member.EtcdStarted = false, true
	}
}

var checkGraph, ids, find, before, waits = distrotest.CheckGraph, distrotest.IDs, distrotest.Find, distrotest.Before, distrotest.Waits

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	distrotest.Equal(t, what, got, want)
}
