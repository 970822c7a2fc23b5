package metal

import (
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"slipway.dev/slipway/internal/installer/wire"
	"slipway.dev/slipway/internal/mac"
	"slipway.dev/slipway/internal/spec"
)

func TestChooseDisk(t *testing.T) {
	small := wire.Disk{Device: "/dev/sda", Serial: "SMALL", WWN: "5000c5", Size: 240e9, Paths: []string{"/dev/disk/by-path/pci-0000:00:1f.2-ata-1"}, Blank: true}
	large := wire.Disk{Device: "/dev/sdb", Serial: "LARGE", Size: 4e12, Contents: []string{"Ceph"}}
	stick := wire.Disk{Device: "/dev/sdc", Serial: "STICK", Size: 16e9, Removable: true}
	all := []wire.Disk{small, large, stick}
	for _, c := range []struct {
		want         spec.Disk
		disks        []wire.Disk
		device, text string
	}{
		{spec.Disk{Serial: "large"}, all, "/dev/sdb", ""},
		{spec.Disk{WWN: "5000c5"}, all, "/dev/sda", ""},
		{spec.Disk{Path: small.Paths[0]}, all, "/dev/sda", ""},
		{spec.Disk{MaxSize: 1e12}, all, "/dev/sda", ""},
		{spec.Disk{Serial: "STICK"}, all, "/dev/sdc", ""},
		{spec.Disk{}, []wire.Disk{stick, small}, "/dev/sda", ""},
		{spec.Disk{Path: "/dev/sda"}, []wire.Disk{small}, "/dev/sda", ""},
		{spec.Disk{Path: "/dev/sda"}, all, "", "can be another disk"},
		{spec.Disk{}, all, "", "several disks"},
		{spec.Disk{}, []wire.Disk{stick}, "", "none of its disks"},
		{spec.Disk{MinSize: 100e9}, all, "", "2 of its disks match minSize 100GB"},
		{spec.Disk{Serial: "SMALL", MinSize: 1e12}, all, "", "none of its disks matches serial SMALL"},
		{spec.Disk{}, nil, "", "no disk"},
	} {
		got, err := ChooseDisk(c.want, c.disks)
		if got.Device != c.device || (err == nil) != (c.text == "") || err != nil && !strings.Contains(err.Error(), c.text) {
			t.Errorf("%+v: got %q, %v", c.want, got.Device, err)
		}
		for _, d := range c.disks {
			if err != nil && !strings.Contains(err.Error(), "serial "+d.Serial) {
				t.Errorf("%+v: %s is not listed in: %v", c.want, d.Serial, err)
			}
		}
	}
}

func TestEntryStaysOneItem(t *testing.T) {
	serial := "S1\"}\n  - name: other"
	text := Entry("m-1", mac.Addr{2, 5: 1}, wire.Hardware{Arch: "arm64", System: wire.System{Product: "Box\n  - name: other"}, Disks: []wire.Disk{{Serial: serial}}})
	var items []struct {
		Name, MAC, Arch string
		Disk            struct{ Serial string }
	}
	if err := yaml.Unmarshal([]byte(text), &items); err != nil || len(items) != 1 {
		t.Fatalf("%v:\n%s", err, text)
	}
	if m := items[0]; m.MAC != "02:00:00:00:00:01" || m.Arch != "arm64" || m.Disk.Serial != serial {
		t.Errorf("got %+v", m)
	}
}
