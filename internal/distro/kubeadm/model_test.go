package kubeadm

import (
	"context"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"
	"testing"

	"slipway.dev/slipway/internal/distro/host"
	"slipway.dev/slipway/internal/op"
	"slipway.dev/slipway/internal/plan"
	"slipway.dev/slipway/internal/spec"
	"slipway.dev/slipway/internal/survey"
	"slipway.dev/slipway/internal/survey/surveytest"
)

const four = "cp1 cp2 cp3 w1"

type fleet = surveytest.Fleet

// decide plans, and proves that the runner accepts the graph.
func decide(t surveytest.TB, f *fleet) *plan.Plan {
	t.Helper()
	p, err := Plan(Input{Cluster: f.Cluster, Survey: f.Survey(), Replace: f.Replace, Reveal: spec.Secret.Bytes, Addons: &fakeAddons{}})
	if err != nil {
		t.Fatal(err)
	}
	checkGraph(t, p)
	return p
}

func checkGraph(t surveytest.TB, p *plan.Plan) {
	t.Helper()
	if p.Blocked() && len(p.Steps) > 0 {
		t.Fatal("a refused plan has steps: ", ids(p))
	}
	// With its context ended, the runner checks the graph and starts no step.
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	if err := plan.Run(ctx, p, func(plan.Event) {}); len(p.Steps) > 0 && !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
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
	r, err := newRenderer(f.Cluster, spec.Secret.Bytes)
	if err != nil {
		t.Fatal(err)
	}
	wants := map[string]rendered{}
	for _, m := range f.Survey().Reached() {
		if wants[m.Name], err = r.render(m, nil); err != nil {
			t.Fatal(err)
		}
	}
	for _, s := range steps {
		if s.Machine != "" {
			performOne(f, f.M(s.Machine), s, wants[s.Machine])
		}
	}
}

func performOne(f *fleet, m *survey.Machine, s plan.Step, want rendered) {
	facts := &m.Facts
	write := func(files ...op.File) {
		for _, file := range files {
			facts.Files[file.Path] = file.State()
		}
	}
	start := func(unit string, files ...op.File) { write(files...); facts.Units[unit] = surveytest.Running }
	switch path.Base(string(s.ID)) {
	case "forget":
		f.RemoveMember(m.Name)
		delete(f.Nodes, m.Name)
	case "claim":
		facts.Member.Cluster, facts.Member.Machine, facts.Member.NodeIPs = f.Cluster.Name, m.Name, m.NodeIPs
		facts.Parts[op.NodePart] = op.Part{Intact: true}
	case "system":
		write(want.setup.Files...)
		question := host.Question(f.Cluster, m.Machine)
		for _, name := range question.Modules {
			facts.Modules[name] = op.Loaded
		}
		for _, name := range question.Sysctls {
			facts.Sysctls[name] = "1"
		}
	case "runtime", "cni-plugins", "kubernetes":
		for _, change := range s.Changes {
			words := strings.Fields(change)
			facts.Parts[words[1]] = op.Part{Version: words[2], Intact: true}
		}
	case "containerd":
		start(op.ContainerdUnit, want.setup.Containerd...)
	case "slipway-node":
		start(op.NodeUnit, append(want.serviceFiles, op.File{Path: op.ServiceCA}, op.File{Path: op.ServiceCert})...)
	case "record":
		record := f.Record()
		if holder := f.Survey().First(func(m *survey.Machine) bool { return m.Facts.Founding != nil }); holder != nil {
			record = holder.Facts.Founding
		}
		facts.Founding = record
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
		start(op.KubeletUnit, want.kubeletUnit)
		facts.Member.Settings = want.settings
		if member := f.Member(m.Name); member != nil {
			member.Name, member.Started, facts.EtcdData = m.Name, true, true
		}
	case "etcd":
		f.Member(m.Name).Learner, facts.Member.EtcdStarted = false, true
	case "node":
		want := (&planner{Input: Input{Cluster: f.Cluster}, hasWorkers: len(f.Cluster.Workers()) > 0}).wantNode(&node{Machine: m})
		n := f.Register(m)
		n.Labels, n.Spec.Taints = want.Labels, want.Taints
		var taints []string
		for _, taint := range want.Taints {
			taints = append(taints, taint.Key+":"+string(taint.Effect))
		}
		n.Annotations["slipway.dev/labels"] = strings.Join(slices.Sorted(maps.Keys(want.Labels)), ",")
		n.Annotations["slipway.dev/taints"] = strings.Join(taints, ",")
	case "joined":
		facts.Member.Joined = true
	}
}

// ids lists the steps whose IDs match any of the patterns, or all steps.
func ids(p *plan.Plan, patterns ...string) string {
	var found []string
	for _, s := range p.Steps {
		if len(patterns) == 0 || slices.ContainsFunc(patterns, func(pattern string) bool {
			ok, _ := path.Match(pattern, string(s.ID))
			return ok
		}) {
			found = append(found, string(s.ID))
		}
	}
	return strings.Join(found, " ")
}

func find(t *testing.T, p *plan.Plan, id string) plan.Step {
	t.Helper()
	i := slices.IndexFunc(p.Steps, func(s plan.Step) bool { return s.ID == plan.ID(id) })
	if i < 0 {
		t.Fatalf("no step %s among %q; findings: %+v", id, ids(p), p.Findings)
	}
	return p.Steps[i]
}

// before gives all that a step waits for, directly or not, in the plan's order.
func before(t *testing.T, p *plan.Plan, id string) []plan.Step {
	t.Helper()
	needed := find(t, p, id).Needs
	var steps []plan.Step
	for _, s := range slices.Backward(p.Steps) {
		if slices.Contains(needed, s.ID) {
			needed, steps = slices.Concat(needed, s.Needs), append(steps, s)
		}
	}
	slices.Reverse(steps)
	return steps
}

// waits checks which of the steps that match the patterns come before id.
func waits(t *testing.T, p *plan.Plan, id, want string, patterns ...string) {
	t.Helper()
	equal(t, "before "+id, ids(&plan.Plan{Steps: before(t, p, id)}, patterns...), want)
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s:\n got %v\nwant %v", what, got, want)
	}
}
