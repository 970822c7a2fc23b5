package nodes

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"slipway.dev/slipway/internal/survey"
	"slipway.dev/slipway/internal/survey/surveytest"
)

func TestOnlyItsOwnLabelsAndTaintsAreRemoved(t *testing.T) {
	n := &corev1.Node{}
	n.Labels = map[string]string{"theirs": "1"}
	n.Spec.Taints = []corev1.Taint{{Key: "a", Effect: corev1.TaintEffectNoExecute}}
	for _, c := range []struct {
		yaml   string
		labels map[string]string
		taints []string
	}{
		{"labels: {a: x, b: x}\ntaints: [a=x:NoSchedule, b:NoSchedule]", map[string]string{"theirs": "1", "a": "x", "b": "x"}, []string{"a:NoExecute", "a=x:NoSchedule", "b:NoSchedule"}},
		{"labels: {a: z}\ntaints: [a=z:NoSchedule]", map[string]string{"theirs": "1", "a": "z"}, []string{"a:NoExecute", "a=z:NoSchedule"}},
		{"", map[string]string{"theirs": "1"}, []string{"a:NoExecute"}},
	} {
		f := surveytest.New(t, "cp1 w1", c.yaml)
		want := For(f.Cluster, f.M("w1"))
		// Had Changes changed the Node, apply would find nothing to do.
		if shown, made := want.Changes(n), want.apply(n); len(made) == 0 || !cmp.Equal(shown, made) {
			t.Errorf("%q: showed %q, and made %q", c.yaml, shown, made)
		}
		var taints []string
		for _, taint := range n.Spec.Taints {
			taints = append(taints, taint.ToString())
		}
		if diff := cmp.Diff(c.labels, n.Labels) + cmp.Diff(c.taints, taints); diff != "" {
			t.Errorf("%q: %s", c.yaml, diff)
		}
		if again := want.Changes(n); len(again) > 0 {
			t.Errorf("%q: a second run would %q", c.yaml, again)
		}
	}
}

func TestControlPlanesTakeTrafficOnlyWithoutWorkers(t *testing.T) {
	for names, hasWorkers := range map[string]bool{"cp1": false, "cp1 w1": true} {
		f := surveytest.New(t, names)
		want := For(f.Cluster, f.M("cp1"))
		if _, excluded := want.Labels[corev1.LabelNodeExcludeBalancers]; excluded != hasWorkers || (len(want.Taints) > 0) != hasWorkers {
			t.Errorf("%s: got %+v", names, want)
		}
	}
}

func TestIdentityIsRecordedOnce(t *testing.T) {
	f := surveytest.New(t, "cp1")
	m, n := f.M("cp1"), &corev1.Node{}
	For(f.Cluster, m).apply(n)
	if diff := cmp.Diff(m.Identity(), survey.RecordedIdentity(n)); diff != "" {
		t.Error(diff)
	}
	m.Facts.HostKeys = []string{"SHA256:added"}
	if changes := For(f.Cluster, m).Changes(n); len(changes) > 0 {
		t.Errorf("one more host key gives %q", changes)
	}
}
