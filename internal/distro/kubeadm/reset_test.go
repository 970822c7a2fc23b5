package kubeadm

import (
	"slices"
	"strings"
	"testing"

	"slipway.dev/slipway/internal/distro"
	"slipway.dev/slipway/internal/distro/leave"
	"slipway.dev/slipway/internal/op"
	"slipway.dev/slipway/internal/plan"
	"slipway.dev/slipway/internal/survey"
	"slipway.dev/slipway/internal/survey/surveytest"
)

func resetOf(f *fleet, names string) distro.ResetInput {
	s := f.Survey()
	return distro.ResetInput{Cluster: "home", Survey: s, Targets: s.Where(func(m *survey.Machine) bool { return slices.Contains(strings.Fields(names), m.Name) })}
}

func TestReset(t *testing.T) {
	const five, cp1 = "cp1 cp2 cp3 cp4 cp5", "cp1/leave cp1/reset cp1/node"
	stop := func(name string) func(*fleet) {
		return func(f *fleet) { delete(f.M(name).Facts.Units, op.KubeletUnit) }
	}
	learner := func(f *fleet) { f.Member("cp2").Learner = true }
	for name, c := range map[string]struct {
		machines, targets string
		change            func(*fleet)
		want              string
	}{
		"a worker":                  {four, "w1", nil, "w1/reset w1/node"},
		"one of three":              {four, "cp1", nil, cp1},
		"two to one":                {"cp1 cp2", "cp1", nil, cp1},
		"the last member":           {"cp1 w1", "cp1", nil, "error:cp1:quorum"},
		"two of three":              {four, "cp1 cp2", nil, "cp1/leave cp2/leave cp1/reset cp1/node cp2/reset cp2/node"},
		"all three":                 {four, "cp1 cp2 cp3", nil, "error:cp3:quorum"},
		"while another is down":     {four, "cp1", func(f *fleet) { f.Down("cp3") }, "error:cp1:quorum"},
		"of five, with one down":    {five, "cp1", func(f *fleet) { f.Down("cp3") }, cp1},
		"two of five, two down":     {five, "cp1 cp2", func(f *fleet) { f.Down("cp3", "cp4") }, "error:cp1:quorum error:cp2:quorum"},
		"the unhealthy one":         {four, "cp1", stop("cp1"), cp1},
		"the unhealthy one first":   {four, "cp1 cp2", stop("cp2"), "cp2/leave cp1/leave cp1/reset cp1/node cp2/reset cp2/node"},
		"with no quorum":            {"cp1 cp2", "cp1", stop("cp2"), "error:cp1:quorum"},
		"a learner":                 {"cp1 cp2", "cp2", learner, "cp2/leave cp2/reset cp2/node"},
		"a learner is no voter":     {"cp1 cp2", "cp1", learner, "error:cp1:quorum"},
		"one that lost its data":    {four, "cp1", func(f *fleet) { f.M("cp1").Facts.EtcdData = false }, cp1},
		"killed after leaving":      {four, "cp1", func(f *fleet) { f.RemoveMember("cp1") }, "cp1/reset cp1/node"},
		"killed after cleaning":     {four, "cp1", func(f *fleet) { f.RemoveMember("cp1"); f.Wipe("cp1") }, "cp1/node"},
		"again":                     {four, "w1", func(f *fleet) { f.Wipe("w1"); delete(f.Nodes, "w1") }, ""},
		"a worker, the API is down": {"cp1 w1", "w1", stop("cp1"), "w1/reset warning:w1:api"},
		// Its API server must not be asked to delete a Node of the same name.
		"only another cluster's API is up": {"cp1 w1", "w1", func(f *fleet) { f.M("cp1").Facts.Member.Cluster = "work" }, "w1/reset warning:w1:api"},
	} {
		t.Run(name, func(t *testing.T) {
			f := surveytest.New(t, c.machines).Establish()
			if c.change != nil {
				c.change(f)
			}
			p := leave.Plan(resetOf(f, c.targets))
			checkGraph(t, p)
			equal(t, "plan", strings.TrimSpace(ids(p)+" "+surveytest.Checks(p.Findings)), c.want)
			for _, s := range p.Steps {
				equal(t, string(s.ID), s.Impact, plan.Destroys)
			}
		})
	}
}

func TestMembersLeaveInTurnBeforeTheyAreCleaned(t *testing.T) {
	p := leave.Plan(resetOf(surveytest.New(t, four).Establish(), "cp1 cp2"))
	waits(t, p, "cp2/node", "cp1/leave cp2/leave cp2/reset")
}

func TestResetOfTheWholeCluster(t *testing.T) {
	in := resetOf(surveytest.New(t, four).Establish(), "cp1 cp2 cp3")
	in.Whole = true
	p := leave.Plan(in)
	equal(t, "steps", ids(p), "cp1/reset cp2/reset cp3/reset")
	equal(t, "findings", surveytest.Checks(p.Findings), "warning::unlisted")
}

func TestResetKeepsVolumesUnlessTold(t *testing.T) {
	data, system := survey.Volume{Path: "/mnt/data"}, survey.Volume{Path: "/etc"}
	for verb, told := range map[string]bool{"keep ": false, "delete ": true} {
		in := resetOf(surveytest.New(t, four).Establish(), "w1")
		in.Volumes, in.DeleteVolumes = map[string][]survey.Volume{"w1": {data, system}}, told
		changes := find(t, leave.Plan(in), "w1/reset").Changes
		equal(t, "changes", strings.Join(changes[1:], "; "), verb+data.String()+"; keep "+system.String())
	}
}

func TestResetSparesAnotherClusterOfTheSameName(t *testing.T) {
	for _, whole := range []bool{true, false} {
		f := created(t, four)
		f.M("w1").Facts.Member.ClusterID = "another"
		s := f.Survey()
		p := leave.Plan(distro.ResetInput{Cluster: f.Cluster.Name, Survey: s, Targets: []*survey.Machine{f.M("w1")}, Whole: whole})
		equal(t, "refused", p.Blocked(), true)
		equal(t, "steps", ids(p), "")
	}
}
