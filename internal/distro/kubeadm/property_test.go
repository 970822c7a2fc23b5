package kubeadm

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"slipway.dev/slipway/internal/distro"
	"slipway.dev/slipway/internal/distro/leave"
	"slipway.dev/slipway/internal/op"
	"slipway.dev/slipway/internal/survey"
	"slipway.dev/slipway/internal/survey/surveytest"
)

// mix stops each machine at a point of its own in a founding, and then damages some.
func mix(t *testing.T, r *rand.Rand) *fleet {
	names := []string{"cp1 w1 w2", "cp1 cp2 cp3 w1 w2"}[r.IntN(2)]
	f := surveytest.New(t, names)
	steps := decide(t, f).Steps
	common := r.IntN(len(steps) * 3 / 2)
	done := steps[:0:0]
	reach := map[string]int{}
	for _, m := range f.Machines {
		reach[m.Name] = []int{common, common, len(steps), r.IntN(len(steps))}[r.IntN(4)]
	}
	for i, s := range steps {
		if i < reach[s.Machine] {
			done = append(done, s)
		}
	}
	perform(t, f, done)
	f.Edit(t, names+[]string{"", "", " w3", " cp4 cp5"}[r.IntN(4)])
	for _, m := range f.Machines {
		f.Replace[m.Name] = r.IntN(4) == 0
		switch r.IntN(16) {
		case 0, 1:
			f.Down(m.Name)
		case 2, 3:
			f.Wipe(m.Name)
		case 4:
			m.Facts.EtcdData = false
		case 5:
			delete(m.Facts.Units, op.KubeletUnit)
		case 6:
			f.RemoveMember(m.Name)
		case 7:
			m.Facts.Founding = nil
		case 8:
			delete(f.Nodes, m.Name)
		}
	}
	return f
}

func TestNoMixOfStatesFoundsASecondCluster(t *testing.T) {
	seen := map[string]bool{}
	for seed := range uint64(400) {
		ok := t.Run(fmt.Sprint(seed), func(t *testing.T) {
			defer func() { equal(t, "panic", recover(), nil) }()
			f := mix(t, rand.New(rand.NewPCG(seed, 0)))
			s, p := f.Survey(), decide(t, f)
			mayExist := slices.ContainsFunc(s.Machines, func(m *survey.Machine) bool { return m.Facts.EtcdData || m.IsControlPlane() && m.Err != nil })
			for id := range strings.FieldsSeq(ids(p, "*/record", "*/seed", "*/learner", "*/forget")) {
				name, key, _ := strings.Cut(id, "/")
				seen[key] = true
				facts := f.M(name).Facts
				if key == "record" && mayExist || key == "seed" && (facts.Member.EtcdStarted || mayExist && facts.Founding == nil) || key == "forget" && !f.Replace[name] {
					t.Errorf("the plan has %s", id)
				}
			}
			checkGraph(t, leave.Plan(distro.ResetInput{Cluster: "home", Survey: s, Targets: s.Where(func(m *survey.Machine) bool { return f.Replace[m.Name] })}))
		})
		if !ok {
			return
		}
	}
	equal(t, "kinds of step that the mixes led to", strings.Join(slices.Sorted(maps.Keys(seen)), " "), "forget learner record seed")
}
