package metal

import (
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"slipway.dev/slipway/internal/bmc"
	"slipway.dev/slipway/internal/installer/wire"
	"slipway.dev/slipway/internal/metal/control"
	"slipway.dev/slipway/internal/plan"
	"slipway.dev/slipway/internal/spec"
)

func example(t *testing.T) Input {
	c, err := spec.Load("testdata/cluster.yaml")
	if err != nil {
		t.Fatal(err)
	}
	return offline(c).Input
}

func stampOf(machine, image string) *wire.Stamp {
	return &wire.Stamp{Version: 1, Cluster: "site", Machine: machine, Image: "sha256:" + strings.Repeat(image, 64), Finished: time.Now()}
}

func TestDecide(t *testing.T) {
	state := func(power bmc.Power, stage control.Stage) control.State {
		return control.State{Power: power, Record: control.Record{Stage: stage, Since: time.Now()}}
	}
	on, off, unknown, dead := state(bmc.On, ""), state(bmc.Off, ""), state(bmc.Unknown, ""), control.State{Power: bmc.Unknown, Problem: "no answer"}
	for name, c := range map[string]struct {
		Machine
		unnamed, named move
	}{
		"off":                       {Machine{State: off}, inspect, inspect},
		"no BMC":                    {Machine{State: unknown}, inspect, inspect},
		"dead BMC":                  {Machine{State: dead}, refuse, refuse},
		"on and silent":             {Machine{State: on}, refuse, refuse},
		"silent, and no member":     {Machine{Standing: Outsider, State: on}, refuse, restart},
		"first boot, no BMC":        {Machine{State: state(bmc.Unknown, control.Installed)}, await, await},
		"never booted, no BMC":      {Machine{State: control.State{Power: bmc.Unknown, Record: control.Record{Stage: control.Installed}}}, await, inspect},
		"woken earlier":             {Machine{State: state(bmc.On, control.Woken)}, inspect, inspect},
		"woken, and then stuck":     {Machine{State: control.State{Power: bmc.On, Record: control.Record{Stage: control.Woken, Heard: true}}}, inspect, restart},
		"refuses, and is no member": {Machine{Access: Refused, Standing: Outsider, State: on}, refuse, restart},
		"in the installer":          {Machine{State: control.State{Power: bmc.On, InInstaller: true}}, inspect, inspect},
		"in its first boot":         {Machine{State: state(bmc.On, control.Installed)}, await, await},
		"first boot, key not kept":  {Machine{Access: Doubtful, State: state(bmc.On, control.Installed)}, await, await},
		"installed and silent":      {Machine{State: state(bmc.On, control.Running)}, leave, leave},
		"installed and off":         {Machine{State: state(bmc.Off, control.Running)}, start, inspect},
		"member, cut off":           {Machine{Standing: Member, State: on}, leave, leave},
		"member, off":               {Machine{Standing: Member, State: off}, start, inspect},
		"member, dead BMC":          {Machine{Standing: Member, State: dead}, leave, leave},
		"member, no BMC":            {Machine{Standing: Member, State: unknown}, leave, inspect},
		"perhaps a member, silent":  {Machine{Standing: Likely, State: on}, leave, leave},
		"perhaps a member, off":     {Machine{Standing: Likely, State: off}, inspect, inspect},
		"unknown host key":          {Machine{Access: Doubtful, State: on}, leave, leave},
		"refuses the login":         {Machine{Access: Refused, State: on}, refuse, refuse},
		"another has its address":   {Machine{Access: Refused, State: off}, refuse, refuse},
		"runs another system":       {Machine{Access: Entered, Standing: Outsider, State: on}, refuse, restart},
		"runs another's install":    {Machine{Access: Entered, Standing: Outsider, State: on, Stamp: stampOf("w9", "a")}, refuse, restart},
		"runs its install":          {Machine{Access: Entered, Standing: Outsider, Stamp: stampOf("cp1", "a")}, leave, leave},
		"runs an older image":       {Machine{Access: Entered, Standing: Outsider, State: on, Stamp: stampOf("cp1", "b")}, leave, restart},
		"member with older image":   {Machine{Access: Entered, Standing: Member, Stamp: stampOf("cp1", "b")}, leave, leave},
		"member that was ssh first": {Machine{Access: Entered, Standing: Member}, leave, leave},
	} {
		in := example(t)
		c.Machine.Machine = in.Machines[0].Machine
		for named, want := range map[bool]move{false: c.unnamed, true: c.named} {
			if c.Named = named; c.decide(in.Cluster).move != want {
				t.Errorf("%s, named %t: got %+v, want move %d", name, named, c.decide(in.Cluster), want)
			}
		}
	}
}

func anyStamp(t *rapid.T) *wire.Stamp {
	unfinished := stampOf("cp1", "a")
	unfinished.Finished = time.Time{}
	return rapid.SampledFrom([]*wire.Stamp{nil, stampOf("cp1", "a"), stampOf("cp1", "b"), stampOf("w9", "a"), unfinished}).Draw(t, "stamp")
}

func TestNothingIsCycledOrErasedByInference(t *testing.T) {
	in := example(t)
	m := in.Machines[0]
	rapid.Check(t, func(t *rapid.T) {
		m.Named, m.Standing = rapid.Bool().Draw(t, "named"), rapid.SampledFrom([]Standing{Unknown, Outsider, Likely, Member}).Draw(t, "standing")
		m.Access, m.Stamp = rapid.SampledFrom([]Access{Silent, Refused, Doubtful, Entered}).Draw(t, "access"), anyStamp(t)
		m.State = control.State{
			Power:  rapid.SampledFrom([]bmc.Power{bmc.On, bmc.Off, bmc.Unknown}).Draw(t, "power"),
			Record: control.Record{Stage: rapid.SampledFrom([]control.Stage{"", control.Woken, control.Installed, control.Running}).Draw(t, "stage")},
		}
		wake, _ := Wake(in)
		if slices.ContainsFunc(wake.Steps, func(s plan.Step) bool { return s.Impact != plan.Safe }) && (!m.Named || m.Standing != Outsider) {
			t.Fatalf("it is restarted: %+v", wake.Steps)
		}

		disk := wire.Disk{Device: "/dev/sda", Size: 1 << 40, Stamp: anyStamp(t)}
		disk.Blank = disk.Stamp == nil && rapid.Bool().Draw(t, "blank")
		m.Hardware = &wire.Hardware{Disks: []wire.Disk{disk}}
		written := slices.ContainsFunc(Install(in).Steps, func(s plan.Step) bool { return s.ID == "cp1/install" })
		ours := m.owns(in.Cluster, disk.Stamp)
		want := disk.Blank || m.Named
		if ours {
			want = disk.Stamp.Finished.IsZero() || m.Named && m.Standing == Outsider && m.outdated(disk.Stamp)
		}
		if written != want {
			t.Fatalf("written: %t, want %t", written, want)
		}
	})
}

func TestAnInstallOnAnotherDiskCounts(t *testing.T) {
	in := example(t)
	m := in.Machines[0]
	m.Named, m.Disk = true, spec.Disk{Serial: "B"}
	m.Hardware = &wire.Hardware{Disks: []wire.Disk{{Device: "/dev/sda", Serial: "A", Stamp: stampOf("cp1", "a")}, {Device: "/dev/sdb", Serial: "B", Blank: true}}}
	if p := Install(in); len(p.Steps) != 1 || p.Steps[0].ID != "cp1/boot" || len(p.Findings) != 1 {
		t.Errorf("got %+v", p)
	}
}

func TestBothFlagsCallForAnInstall(t *testing.T) {
	in := example(t)
	m := in.Machines[0]
	m.Named, m.Anew, m.Standing = true, true, Member
	m.Hardware = &wire.Hardware{Disks: []wire.Disk{{Device: "/dev/sda", Stamp: stampOf("cp1", "a")}}}
	if p := Install(in); p.Steps[0].ID != "cp1/install" || p.Steps[0].Impact != plan.Destroys {
		t.Errorf("got %+v", p)
	}
}

func TestMixedUpMachinesAreNotErased(t *testing.T) {
	in := example(t)
	sound, mixed := in.Machines[0], *in.Machines[0]
	mixed.Name, mixed.Named = "cp2", true
	sound.Hardware = &wire.Hardware{Disks: []wire.Disk{{Device: "/dev/sda", Stamp: stampOf("cp1", "a")}}}
	mixed.Hardware, in.Machines = sound.Hardware, append(in.Machines, &mixed)
	if p := Install(in); len(p.Steps) > 0 || p.Findings[0].Check != "identity" {
		t.Errorf("got %+v", p)
	}
	if p := Release(in); len(p.Steps) != 1 || p.Steps[0].ID != "cp1/boot" {
		t.Errorf("the sound machine stays in the installer: %+v", p)
	}
}

func TestABadWorkflowStopsAllMachines(t *testing.T) {
	in := example(t)
	other := *in.Machines[0]
	other.Name, other.Install.Workflow = "cp2", "testdata/unknown-action.yaml"
	in.Machines = append(in.Machines, &other)
	for _, m := range in.Machines {
		m.State.Power = bmc.Off
	}
	if p, _ := Wake(in); len(p.Steps) > 0 || !p.Blocked() || !strings.Contains(p.Findings[0].Message, "rootio") {
		t.Errorf("got %+v", p)
	}
}

func TestRenderHidesSecrets(t *testing.T) {
	var all strings.Builder
	if err := Render(example(t).Cluster, func(_ string, content []byte) error { all.Write(content); return nil }); err != nil {
		t.Fatal(err)
	}
	if text := all.String(); strings.Contains(text, "hidden") || !strings.Contains(text, "192.0.2.11/24") {
		t.Errorf("got:\n%s", text)
	}
}
