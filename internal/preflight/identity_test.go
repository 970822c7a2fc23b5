package preflight

import (
	"testing"

	"slipway.dev/slipway/internal/op"
	"slipway.dev/slipway/internal/remote"
	"slipway.dev/slipway/internal/survey/surveytest"
)

func TestIdentityOfMembers(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*fleet)
		want   string
	}{
		"unchanged":             {func(*fleet) {}, ""},
		"other host key":        {func(f *fleet) { f.M("w1").HostKey = "new" }, "error:w1:identity"},
		"other machine ID":      {func(f *fleet) { f.M("w1").Facts.MachineID = "new" }, "error:w1:identity"},
		"replaced":              {func(f *fleet) { f.Wipe("w1"); f.M("w1").HostKey, f.Replace["w1"] = "new", true }, ""},
		"another is replaced":   {func(f *fleet) { f.M("w1").HostKey, f.Replace["cp1"] = "new", true }, "error:w1:identity"},
		"addresses mixed up":    {func(f *fleet) { f.M("w1").Facts.Member.Machine, f.Replace["w1"] = "w2", true }, "error:w1:identity"},
		"Node not annotated":    {func(f *fleet) { f.Nodes["w1"].Annotations, f.Nodes["w1"].Status.NodeInfo.MachineID = nil, "old" }, "error:w1:identity"},
		"founder reset, reused": {func(f *fleet) { f.Wipe("cp3"); delete(f.Nodes, "cp3"); f.M("cp3").HostKey = "new" }, ""},
		"member down":           {func(f *fleet) { f.Down("cp3", "w1") }, "warning:cp3:ssh warning:w1:ssh"},
		"stranger down":         {func(f *fleet) { f.Down("w1"); delete(f.Nodes, "w1") }, "error:w1:ssh"},
		"member's key refused":  {func(f *fleet) { f.M("w1").Err = &remote.HostKeyError{Changed: true} }, "error:w1:host-key"},
		// Mending cp2 is what would bring the quorum back, and etcd's own list has cp3.
		"member down while the API is": {func(f *fleet) { f.Down("cp3"); f.M("cp2").Facts.Units[op.KubeletUnit] = op.UnitState{} }, "warning:cp3:ssh"},
	} {
		t.Run(name, func(t *testing.T) {
			f := surveytest.New(t, four).Establish()
			c.change(f)
			expect(t, f, f.Survey(), c.want)
		})
	}
}

func TestFoundingRecordStandsInForNodes(t *testing.T) {
	f := surveytest.New(t, four)
	f.M("cp1").Facts.Founding = f.Record()
	expect(t, f, f.Survey(), "")
	f.M("cp2").HostKey, f.M("cp3").Facts.MachineID, f.M("w1").HostKey = "new", "new", "new"
	expect(t, f, f.Survey(), "error:cp2:identity error:cp3:identity")
	f.Replace["cp2"] = true
	expect(t, f, f.Survey(), "error:cp3:identity")
}

func TestReset(t *testing.T) {
	f := surveytest.New(t, "cp1 w1 w2 w3 w4 w5").Establish()
	f.Down("w1")
	f.M("w2").Facts.Member.Cluster = "work"
	f.M("w3").Facts.Foreign = []string{op.KubeletUnit}
	f.M("w4").HostKey = "new"
	f.M("w5").Facts.Member.Machine = "old"
	const always = "error:w1:ssh error:w2:other-cluster error:w3:other-kubernetes"
	for whole, want := range map[bool]string{true: always, false: always + " error:w4:identity error:w5:identity"} {
		s := f.Survey()
		if got := surveytest.Checks(Reset(f.Cluster, s, s.Machines, whole, nil)); got != want {
			t.Errorf("whole=%t: got %q, want %q", whole, got, want)
		}
	}
}
