package kubeadm

import (
	"slices"
	"strings"
	"testing"

	"slipway.dev/slipway/internal/plan"
	"slipway.dev/slipway/internal/preflight"
	"slipway.dev/slipway/internal/survey/surveytest"
)

// Each run is killed after each of its steps, with the least and the most done by then.
func TestKilledRunsAreFinished(t *testing.T) {
	for name, start := range map[string]func(*testing.T) *fleet{
		"founding": func(t *testing.T) *fleet { return surveytest.New(t, four) },
		"joining": func(t *testing.T) *fleet {
			f := created(t, "cp1 w1")
			f.Edit(t, four+" w2")
			return f
		},
		"replacing": func(t *testing.T) *fleet {
			f := created(t, four)
			f.Wipe("cp1")
			f.M("cp1").HostKey, f.Replace["cp1"] = "new", true
			return f
		},
		"founding, with control planes added since the record": func(t *testing.T) *fleet {
			f := surveytest.New(t, "cp1")
			perform(t, f, before(t, decide(t, f), "cp1/configure"))
			f.Edit(t, "cp1 cp2 cp3")
			return f
		},
	} {
		t.Run(name, func(t *testing.T) {
			whole := decide(t, start(t))
			for i, last := range whole.Steps {
				if !strings.HasPrefix(string(last.ID), "fetch-") {
					resume(t, start(t), whole, append(before(t, whole, string(last.ID)), last))
					resume(t, start(t), whole, whole.Steps[:i+1])
				}
			}
		})
	}
}

func resume(t *testing.T, f *fleet, whole *plan.Plan, done []plan.Step) {
	t.Helper()
	after := "after " + string(done[len(done)-1].ID)
	perform(t, f, done)
	p := decide(t, f)
	if p.Findings = append(p.Findings, preflight.Check(f.Cluster, f.Survey(), f.Replace)...); p.Blocked() {
		t.Fatalf("%s: refused: %+v", after, p.Findings)
	}

	left := &plan.Plan{Steps: slices.DeleteFunc(slices.Clone(whole.Steps), func(s plan.Step) bool {
		return slices.ContainsFunc(done, func(d plan.Step) bool { return d.ID == s.ID })
	})}
	once := []string{"*/forget", "*/record", "*/seed", "*/kubelet", "*/containerd", "*/slipway-node", "*/joined"}
	sorted := func(p *plan.Plan) string { return strings.Join(slices.Sorted(strings.FieldsSeq(ids(p, once...))), " ") }
	equal(t, after+": steps that must run exactly once", sorted(p), sorted(left))

	perform(t, f, p.Steps)
	equal(t, after+": a third run", ids(decide(t, f)), "")
	for _, m := range f.Survey().Machines {
		equal(t, after+": "+m.Name+" votes", m.EtcdHealthy(), m.IsControlPlane())
	}
}

func TestFoundersCannotLeaveAnUnfinishedFounding(t *testing.T) {
	for _, next := range []string{"cp1/seed", "cp1/kubelet"} {
		t.Run("before "+next, func(t *testing.T) {
			f := surveytest.New(t, four)
			perform(t, f, before(t, decide(t, f), next))
			f.Edit(t, "cp1 w1")
			equal(t, "findings", surveytest.Checks(decide(t, f).Findings), "error::founding")
		})
	}
}
