package proxmox

import (
	"testing"

	"slipway.dev/slipway/internal/node/nodetest"
	"slipway.dev/slipway/internal/op"
)

const (
	lines    = "lxc.apparmor.profile: unconfined\nlxc.cgroup2.devices.allow: a\nlxc.cap.drop:\nlxc.mount.auto: proc:rw sys:rw\n"
	snapshot = "\n[before]\nhostname: old\nlxc.cap.drop: \nlxc.apparmor.profile: generated\n"
	gpu      = "lxc.cgroup2.devices.allow: c 226:0 rwm\n"
)

func TestUnconfine(t *testing.T) {
	const ansible = "lxc.apparmor.profile: unconfined\nlxc.cgroup2.devices.allow = a\nlxc.cap.drop: \nlxc.mount.auto: \"proc:rw sys:rw\"\n"
	for text, want := range map[string]string{
		"hostname: a":                             "hostname: a\n" + lines,
		"#a [note]\nhostname: a\n" + snapshot:     "#a [note]\nhostname: a\n" + lines + snapshot,
		"lxc.apparmor.profile: generated\n" + gpu: gpu + lines,
		ansible + snapshot:                        ansible + snapshot,
	} {
		c := parse(text)
		nodetest.Equal(t, text != want, len(c.unconfine(true)) > 0)
		nodetest.Equal(t, want, c.String())
		c = parse(want)
		nodetest.Equal(t, nil, c.unconfine(true))
	}
	c := parse(lines)
	nodetest.Equal(t, []string{"lxc.cgroup.devices.allow: a"}, c.unconfine(false))
}

// In pct's answers, 200 is the guest, 201 is its clone, and the others are stopped.
func host(t *testing.T) (h Host, tree nodetest.Tree, calls func() []string) {
	t.Helper()
	tree = nodetest.Tree{
		"sys/fs/cgroup/cgroup.controllers": "memory",
		"etc/pve/lxc/200.conf":             "hostname: W1.example.com\n" + snapshot,
		"etc/pve/lxc/201.conf":             "hostname: clone\n" + lines,
		"etc/pve/lxc/202.conf":             "hostname: stopped\n" + lines,
		"etc/pve/lxc/203.conf":             "hostname: busy\nlock: backup\n" + lines,
	}
	return Host{nodetest.Make(t, tree)}, tree, nodetest.Programs(t, map[string]string{
		"modprobe": "",
		"pct":      `case "$1 $2" in "exec 20"[01]) printf 'machine\nboot-%s\n1 (init) S\n' $2;; exec*) exit 2;; esac`,
	})
}

var guest = op.Guest{Hostname: "w1", MachineID: "machine", Boot: "boot-200"}

func withID(id uint32) op.Guest {
	g := guest
	g.ID = id
	return g
}

func TestFind(t *testing.T) {
	h, tree, _ := host(t)
	for g, want := range map[op.Guest][]op.Container{
		guest:             {{ID: 200, Missing: parse(lines).lines}},
		withID(201):       {{ID: 201, Problem: "it is another machine: its machine ID or its boot ID differs"}},
		withID(202):       {{ID: 202, Problem: "it is stopped, or can't be entered (pct exec 202: exit status 2)"}},
		withID(203):       {{ID: 203, Problem: "it is locked for a backup"}},
		withID(204):       nil,
		{Hostname: "old"}: nil,
	} {
		found, err := h.Find(t.Context(), op.FindContainers{Guest: g})
		nodetest.Must(t, err)
		nodetest.Equal(t, want, found)
	}
	nodetest.Equal(t, tree, nodetest.Read(t, h.Root))
}

func TestPrepare(t *testing.T) {
	h, tree, calls := host(t)
	if h.prepare(t.Context(), op.PrepareContainer{Guest: withID(201), Modules: []string{"overlay"}, Unconfine: true}) == nil {
		t.Error("the clone was taken for the guest")
	}
	nodetest.Equal(t, tree, nodetest.Read(t, h.Root))

	for _, module := range []string{"overlay", "vxlan"} {
		nodetest.Must(t, h.prepare(t.Context(), op.PrepareContainer{Guest: withID(200), Modules: []string{module}, Unconfine: true}))
	}
	tree["etc/pve/lxc/200.conf"] = "hostname: W1.example.com\n" + lines + snapshot
	tree["etc/modules-load.d/slipway-200.conf"] = "overlay\nvxlan\n"
	nodetest.Equal(t, tree, nodetest.Read(t, h.Root))
	const proof = "pct exec 200 -- cat /etc/machine-id /proc/sys/kernel/random/boot_id /proc/1/stat"
	nodetest.Equal(t, []string{proof, "modprobe --all overlay", "pct reboot 200", proof, "modprobe --all vxlan"}, calls()[1:])
}
