package kubeadm

import (
	"testing"

	"slipway.dev/slipway/internal/distro/distrotest"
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
			once := []string{"*/forget", "*/record", "*/seed", "*/kubelet", "*/containerd", "*/slipway-node", "*/joined"}
			distrotest.Model{Decide: decide, Perform: perform, Once: once}.Resumes(t, start)
		})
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
