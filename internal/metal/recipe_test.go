package metal

import (
	"reflect"
	"slices"
	"testing"

	"slipway.dev/slipway/internal/installer/wire"
	"slipway.dev/slipway/internal/mac"
	"slipway.dev/slipway/internal/spec"
)

func jobOf(t *testing.T, in Input) wire.Job {
	t.Helper()
	r, err := newPlanner(in).recipe(in.Machines[0], wire.Disk{})
	if err != nil {
		t.Fatal(err)
	}
	return r.job
}

func TestOnlyAWorkflowMayDoWithoutCloudInit(t *testing.T) {
	in := example(t)
	if !jobOf(t, in).NeedsCloudInit {
		t.Error("a plain install doesn't need cloud-init")
	}
	in.Machines[0].Install.Workflow = "testdata/one-action.yaml"
	if jobOf(t, in).NeedsCloudInit {
		t.Error("a workflow needs cloud-init")
	}
}

func TestJobNamesWhatTheNetworkNeeds(t *testing.T) {
	in := example(t)
	m := in.Machines[0]
	boot, member, spare := wire.NIC{MAC: m.MAC}, wire.NIC{MAC: mac.Addr{2, 0, 0, 0, 0, 1}}, wire.NIC{MAC: mac.Addr{2, 0, 0, 0, 0, 2}}
	m.Hardware = &wire.Hardware{NICs: []wire.NIC{spare, member, boot}}
	if j := jobOf(t, in); j.BootNIC.MAC != m.MAC || len(j.BondMembers)+len(j.NetworkModules) > 0 {
		t.Errorf("with one port, got %v, %v and %v", j.BootNIC, j.BondMembers, j.NetworkModules)
	}
	m.Network.Bond.Members = []mac.Addr{boot.MAC, member.MAC}
	m.Network.Interfaces = []spec.Interface{{Link: spec.Link{VLAN: 30}}}
	if j := jobOf(t, in); !reflect.DeepEqual(j.BondMembers, []wire.NIC{member}) || !slices.Equal(j.NetworkModules, []string{"bonding", "8021q"}) {
		t.Errorf("with a VLAN on a bond, got %v and %v", j.BondMembers, j.NetworkModules)
	}
}
