package k3s

import (
	"path"
	"slices"
	"strings"
	"testing"

	"slipway.dev/slipway/internal/distro"
	"slipway.dev/slipway/internal/distro/course"
	"slipway.dev/slipway/internal/distro/distrotest"
	"slipway.dev/slipway/internal/op"
	"slipway.dev/slipway/internal/plan"
	"slipway.dev/slipway/internal/spec"
	"slipway.dev/slipway/internal/survey"
	"slipway.dev/slipway/internal/survey/surveytest"
)

const (
	four = "cp1 cp2 cp3 w1"
	k3s  = `kubernetes: {distribution: k3s, version: "1.34.3+k3s1"}`
	// mirror is a change that needs a restart.
	mirror = "registries: {docker.io: {mirrors: [https://mirror.example.com]}}"
)

type fleet = surveytest.Fleet

var ids, find, before, waits, equal = distrotest.IDs, distrotest.Find, distrotest.Before, distrotest.Waits, distrotest.Equal[any]

func withK3s(yaml []string) []string {
	if slices.ContainsFunc(yaml, func(entry string) bool { return strings.HasPrefix(entry, "kubernetes:") }) {
		return yaml
	}
	return append(yaml, k3s)
}

func bare(t *testing.T, names string, yaml ...string) *fleet {
	t.Helper()
	return surveytest.New(t, names, withK3s(yaml)...)
}

func edit(t *testing.T, f *fleet, names string, yaml ...string) *fleet {
	t.Helper()
	f.Edit(t, names, withK3s(yaml)...)
	return f
}

// created is a cluster as a whole apply leaves it.
func created(t *testing.T, names string, yaml ...string) *fleet {
	t.Helper()
	f := bare(t, names, yaml...)
	perform(t, f, decide(t, f).Steps)
	return f
}

func input(f *fleet) distro.Input {
	s := f.Survey()
	return distro.Input{
		Cluster: f.Cluster, Survey: s, Replace: f.Replace, Only: f.Only, Reveal: spec.Secret.Bytes,
		Leaving: distro.ResetInput{Cluster: f.Cluster.Name, Survey: s, Targets: s.Leaving},
	}
}

func decide(t surveytest.TB, f *fleet) *plan.Plan {
	t.Helper()
	p := must(Distribution{}.Plan(input(f)))
	distrotest.CheckGraph(t, p)
	return p
}

// outcome is a plan's findings and then those of its steps that match.
func outcome(p *plan.Plan, patterns ...string) string {
	return strings.TrimSpace(surveytest.Checks(p.Findings) + " " + ids(p, patterns...))
}

func stop(f *fleet, names ...string) {
	for _, name := range names {
		m := f.M(name)
		m.Facts.Units[survey.KubeletUnit(f.Cluster, m.Machine)] = op.UnitState{Exists: true, Enabled: true}
	}
}

// perform gives the fleet the facts that the steps would leave behind.
func perform(t surveytest.TB, f *fleet, steps []plan.Step) {
	t.Helper()
	one := performer(t, f)
	for _, s := range steps {
		one(s)
	}
}

func performer(_ surveytest.TB, f *fleet) func(plan.Step) {
	r, wants := must(newRenderer(f.Cluster, spec.Secret.Bytes)), map[string]rendered{}
	for _, m := range f.Survey().Reached() {
		wants[m.Name] = must(r.render(m))
	}
	return func(s plan.Step) {
		if s.Machine != "" {
			performOne(f, f.M(s.Machine), s, wants[s.Machine])
		}
	}
}

func performOne(f *fleet, m *survey.Machine, s plan.Step, want rendered) {
	distrotest.Perform(f, s, want.systemFiles, want.serviceFiles)
	facts := &m.Facts
	switch path.Base(string(s.ID)) {
	case "record":
		facts.Founding.Founders = facts.Founding.Founders[:1]
	case "links":
		facts.K3s.Links = map[string]string{}
		for _, name := range m.K3s.Links {
			link := op.File{Path: path.Join(op.BinDir, string(name)), Link: "k3s"}
			facts.K3s.Links[link.Path] = link.Link
			distrotest.Write(m, link)
		}
	case "configure":
		if facts.Member.ClusterID = surveytest.ClusterID; !facts.Member.Joined {
			facts.Member.Settings = want.settings
		}
		distrotest.Write(m, tokenFiles(m, tokens{})...)
	case "aside":
		facts.Member.SetAside(thisRestore)
		facts.EtcdData, facts.K3s.SQLite, facts.Founding = false, false, nil
		stop(f, m.Name)
	case "restore":
		facts.K3s.SQLite = f.Cluster.K3s.Datastore == spec.SQLite
		facts.EtcdData = !facts.K3s.SQLite
	case "upgrade":
		activate(m)
		fallthrough
	case "k3s":
		facts.Member.Settings, facts.Member.Unfinished = want.settings, nil
		distrotest.Start(m, want.unit, want.files...)
		if !m.IsControlPlane() {
			return
		}
		facts.K3s.SQLite = f.Cluster.K3s.Datastore == spec.SQLite
		facts.Member.EtcdStarted, facts.EtcdData = true, !facts.K3s.SQLite
		facts.K3s.Token, facts.K3s.AgentToken = op.Digest([]byte("the-servers-token")), op.Digest([]byte("the-agents-token"))
		if facts.EtcdData && f.Member(m.Name) == nil {
			f.AddMember(m.Name, m.Name).Started = true
		}
	}
}

// begin gives a machine the record that its upgrade starts with.
func begin(_ surveytest.TB, f *fleet, name string) {
	seen := f.Survey().First(func(m *survey.Machine) bool { return m.Name == name })
	member := &f.M(name).Facts.Member
	member.Settings, member.Unfinished = must(must(newRenderer(f.Cluster, spec.Secret.Bytes)).render(seen)).settings, []string{restartPart, course.Upgrade}
}

func activate(m *survey.Machine) {
	if staged, ok := m.Facts.Parts["k3s-next"]; ok {
		m.Facts.Parts["k3s"] = staged
		delete(m.Facts.Parts, "k3s-next")
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
