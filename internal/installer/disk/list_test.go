//go:build linux

package disk

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"slipway.dev/slipway/internal/installer/disk/disktest"
	"slipway.dev/slipway/internal/installer/wire"
)

type attrs = map[string]string

// machine builds a sysfs, with files for disks.
type machine struct {
	t        *testing.T
	sys, dev string
}

// add makes a chain of devices below parent, each as "name [subsystem [module]]", and gives the last.
func (m machine) add(parent string, own attrs, chain ...string) string {
	for _, link := range chain {
		f := strings.Fields(link)
		parent = filepath.Join(parent, f[0])
		files := attrs{"uevent": ""}
		if len(f) > 1 {
			files["subsystem"] = "-> /bus/" + f[1]
		}
		if len(f) > 2 {
			files["driver/module"] = "-> /module/" + f[2]
		}
		disktest.Tree(m.t, parent, files)
	}
	return disktest.Tree(m.t, parent, own)
}

func (m machine) pci(address, module string) string {
	return m.add(m.sys+"/devices/pci0000:00", nil, address+" pci "+module)
}

func (m machine) disk(device, name string, own attrs) {
	files := attrs{"size": "2048", "queue/logical_block_size": "512", "device": "-> " + device}
	maps.Copy(files, own)
	disktest.Tree(m.t, m.sys, attrs{"block/" + name: "-> " + disktest.Tree(m.t, filepath.Join(device, "block", name), files)})
	must(m.t, os.Symlink(disktest.File(m.t, mib), filepath.Join(m.dev, name)))
}

func page(parts ...string) string {
	body := strings.Join(parts, "")
	return string([]byte{0, 0, byte(len(body) >> 8), byte(len(body))}) + body
}

func designator(kind byte, name string) string {
	return string([]byte{1, kind, 0, byte(len(name))}) + name
}

func TestList(t *testing.T) {
	m := machine{t, t.TempDir(), t.TempDir()}
	virtual := m.sys + "/devices/virtual"

	ahci := m.pci("0000:00:17.0", "ahci")
	m.disk(m.add(m.add(ahci, attrs{"ata_port/ata7/port_no": "3\n"}, "ata7"), attrs{
		"vendor": "ATA     \n", "model": "Samsung SSD 870 \n", "type": "0\n",
		"vpd_pg80": page("S5Y1NX0R            "),
		"vpd_pg83": page(designator(1, fmt.Sprintf("%-8s%-40s%-20s", "ATA", "Samsung SSD 870 EVO 1TB", "S5Y1NX0R")), designator(3, "\x50\x02\x53\x8f\x01\x02\x03\x04")),
	}, "host6 scsi", "target6:0:0 scsi", "6:0:0:0 scsi sd_mod"), "sda", nil)

	port := m.add(m.add(m.pci("0000:00:01.0", ""), nil, "0000:3b:00.0 pci mpt3sas"), attrs{"sas_port/port-0:1/num_phys": "1\n"}, "host0 scsi", "port-0:1")
	m.disk(m.add(m.add(port, attrs{"sas_device/end_device-0:1/phy_identifier": "4\n"}, "end_device-0:1"), attrs{
		"vendor": "SEAGATE ", "model": "ST4000NM0025    ", "vpd_pg80": page("  ZC1A"),
		"vpd_pg83": page(designator(0x13, "\x50\x00\xc5\x00\x00\x00\x00\x01"), designator(3, "\x50\x00\xc5\x00\x00\x00\x00\x03")),
	}, "target0:0:1 scsi", "0:0:1:0 scsi sd_mod"), "sdb", attrs{"queue/logical_block_size": "4096"})

	m.disk(m.add(m.pci("0000:00:05.0", "virtio_pci"), attrs{
		"vendor": "QEMU", "model": "QEMU HARDDISK", "vpd_pg80": page("d1"), "vpd_pg83": page(designator(0, "d1")),
	}, "virtio2 virtio virtio_scsi", "host3 scsi", "target3:0:2 scsi", "3:0:2:1 scsi sd_mod"), "sdc", attrs{"ro": "1"})

	stick := m.add(m.pci("0000:00:14.0", "xhci_pci"), attrs{"idVendor": "0781", "serial": "4C53\n"}, "usb2 usb", "2-1 usb", "2-1.4 usb")
	host := m.add(stick, nil, "2-1.4:1.0 usb usb_storage", "host9 scsi", "target9:0:0 scsi")
	m.disk(m.add(host, attrs{"vendor": "SanDisk ", "model": "Ultra Fit       "}, "9:0:0:0 scsi sd_mod"), "sdd", nil)
	m.disk(m.add(host, nil, "9:0:0:1 scsi"), "sde", attrs{"size": "0"})
	m.disk(m.add(host, nil, "9:0:0:2 scsi"), "sdf", nil)
	disktest.Patch(t, m.dev+"/sdf", 0x8000, fmt.Appendf(nil, "\x01CD001\x01\x00%32s%-32s", "", "SLIPWAY"))
	m.disk(m.add(host, attrs{"type": "5"}, "9:0:0:3 scsi"), "sr0", nil)

	controller := m.add(m.pci("0000:00:06.0", "nvme"), nil, "nvme", "nvme0 nvme")
	m.disk(controller, "nvme0c0n1", attrs{"hidden": "1"})
	m.disk(m.add(virtual, attrs{"serial": "PHLJ01  \n", "model": "INTEL SSDPE2KX   \n", "nvme0": "-> " + controller}, "nvme-subsys0 nvme-subsystem"),
		"nvme0n1", attrs{"wwid": "eui.01000000010000005cd2e4\n", "nsid": "1\n"})

	m.disk(m.add(m.pci("0000:00:04.0", "virtio_pci"), nil, "virtio1 virtio virtio_blk"), "vda", attrs{"serial": "d0"})
	card := m.add(m.sys+"/devices/platform", attrs{"name": "DG4064", "serial": "0x1a2b3c4d", "type": "MMC"}, "fe330000.mmc platform sdhci", "mmc_host", "mmc0 mmc_host", "mmc0:0001 mmc mmc_block")
	for _, name := range []string{"mmcblk0", "mmcblk0boot0", "mmcblk0rpmb"} {
		m.disk(card, name, nil)
	}
	for _, name := range []string{"loop0", "ram0", "zram0", "dm-0", "md127"} {
		m.disk(virtual, name, nil)
	}

	paths := func(names string) []string { return strings.Fields(strings.ReplaceAll(names, "by-", "/dev/disk/by-")) }
	want := []wire.Disk{{
		Device: "/dev/mmcblk0", Serial: "0x1a2b3c4d", Model: "DG4064", Modules: []string{"mmc_block", "sdhci"},
		Paths: paths("by-id/mmc-DG4064_0x1a2b3c4d by-path/platform-fe330000.mmc"),
	}, {
		Device: "/dev/nvme0n1", Serial: "PHLJ01", WWN: "01000000010000005cd2e4", Model: "INTEL SSDPE2KX", Modules: []string{"nvme"},
		Paths: paths("by-id/nvme-eui.01000000010000005cd2e4 by-id/nvme-INTEL_SSDPE2KX_PHLJ01 by-id/nvme-INTEL_SSDPE2KX_PHLJ01_1 by-path/pci-0000:00:06.0-nvme-1"),
	}, {
		Device: "/dev/sda", Serial: "S5Y1NX0R", WWN: "5002538f01020304", Model: "Samsung SSD 870 EVO 1TB", Modules: []string{"sd_mod", "ahci"},
		Paths: paths("by-id/ata-Samsung_SSD_870_EVO_1TB_S5Y1NX0R by-id/wwn-0x5002538f01020304 by-path/pci-0000:00:17.0-ata-3.0 by-path/pci-0000:00:17.0-ata-3"),
	}, {
		Device: "/dev/sdb", Serial: "ZC1A", WWN: "5000c50000000003", Model: "ST4000NM0025", Modules: []string{"sd_mod", "mpt3sas"}, SectorSize: 4096,
		Paths: paths("by-id/scsi-35000c50000000003 by-id/wwn-0x5000c50000000003 by-path/pci-0000:3b:00.0-sas-phy4-lun-0"),
	}, {
		Device: "/dev/sdc", Serial: "d1", Model: "QEMU HARDDISK", Modules: []string{"sd_mod", "virtio_scsi", "virtio_pci"}, Problem: "it is read-only",
		Paths: paths("by-id/scsi-0QEMU_QEMU_HARDDISK_d1 by-path/pci-0000:00:05.0-scsi-0:0:2:1"),
	}, {
		Device: "/dev/sdd", Serial: "4C53", Model: "Ultra Fit", Modules: []string{"sd_mod", "usb_storage", "xhci_pci"}, Removable: true,
		Paths: paths("by-id/usb-SanDisk_Ultra_Fit_4C53-0:0 by-path/pci-0000:00:14.0-usb-0:1.4:1.0-scsi-0:0:0:0"),
	}, {
		Device: "/dev/vda", Serial: "d0", Modules: []string{"virtio_blk", "virtio_pci"},
		Paths: paths("by-id/virtio-d0 by-path/pci-0000:00:04.0 by-path/virtio-pci-0000:00:04.0"),
	}}
	for i := range want {
		want[i].Size, want[i].SectorSize, want[i].Blank = mib, max(512, want[i].SectorSize), true
	}
	got, err := List(m.sys, m.dev)
	must(t, err)
	digests := map[string]bool{}
	for i := range got {
		digests[got[i].Digest], got[i].Digest = true, ""
	}
	if diff := cmp.Diff(want, got); diff != "" || len(digests) != len(want) {
		t.Errorf("%d digests; %s", len(digests), diff)
	}

	must(t, os.Remove(m.dev+"/vda"))
	if got := Inspect(m.sys, m.dev, "/dev/vda"); got.Problem == "" || got.Blank || got.Serial != "d0" {
		t.Errorf("with no device, got %+v", got)
	}
}
