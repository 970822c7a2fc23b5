package survey_test

import (
	"fmt"
	"strings"
	"testing"

	"slipway.dev/slipway/internal/op"
	"slipway.dev/slipway/internal/survey"
	"slipway.dev/slipway/internal/survey/surveytest"
)

func TestPortsNeeded(t *testing.T) {
	f := surveytest.New(t, "cp1 cp2 cp3 w1").Establish()
	f.M("cp3").Facts.Units[op.KubeletUnit] = op.UnitState{}
	f.Edit(t, "cp1 cp2 cp3 cp4 cp5 w1 w2")
	s := f.Survey()
	find := func(name string) *survey.Machine {
		return s.First(func(m *survey.Machine) bool { return m.Name == name })
	}
	for pair, want := range map[string]string{
		"cp4 cp5": "[2379 2380 6443 10250]",
		"cp4 cp1": "[2379 2380 6443 10250]",
		"cp1 cp4": "[2379 2380 6443 10250]",
		"cp4 w1":  "[10250]",
		"cp1 w2":  "[10250]",
		"w2 cp1":  "[6443]",
		"w2 w1":   "[]",
		"cp4 cp4": "[]",
		"cp1 cp2": "[]", // both are members
		"cp4 cp3": "[]", // what is stopped is not blocked
	} {
		from, to, _ := strings.Cut(pair, " ")
		if got := fmt.Sprint(survey.PortsNeeded(f.Cluster, find(from), find(to))); got != want {
			t.Errorf("%s to %s: got %s, want %s", from, to, got, want)
		}
	}
}
