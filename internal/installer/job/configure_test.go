//go:build linux

package job

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"slipway.dev/slipway/internal/installer/disk"
	"slipway.dev/slipway/internal/installer/disk/disktest"
	"slipway.dev/slipway/internal/installer/wire"
	"slipway.dev/slipway/internal/mac"
)

func cloudImage() files {
	return files{
		"usr/lib/os-release":                        "NAME=\"Test Linux\"\n",
		"etc/os-release":                            "-> ../usr/lib/os-release",
		"etc/machine-id":                            "0123456789abcdef0123456789abcdef\n",
		"var/lib/dbus/machine-id":                   "0123456789abcdef0123456789abcdef\n",
		"usr/bin/cloud-init":                        "#!/bin/sh\n",
		"lib":                                       "-> /usr/lib",
		"usr/lib/modules/6.9.0-1/modules.dep":       "kernel/drivers/net/ice.ko:\n",
		"usr/lib/modules/6.12.0-1/modules.dep":      "kernel/drivers/usb/xhci-pci.ko.xz: kernel/drivers/usb/xhci-hcd.ko.xz\n",
		"usr/lib/modules/6.12.0-1/modules.builtin":  "kernel/drivers/scsi/sd_mod.ko\n",
		"usr/lib/modules/7.0.0-removed/placeholder": "",
	}
}

func personalized(t *testing.T, root tree, j wire.Job) (wire.Stamp, string) {
	t.Helper()
	in := &install{job: j, env: Env{Report: &service{}}}
	stamp := wire.Stamp{Version: 1, Machine: "w1"}
	must(t, in.personalize(root, 2, &stamp))
	return stamp, strings.Join(in.warnings, "\n")
}

func TestPersonalize(t *testing.T) {
	root := newTree(t, cloudImage())
	stamp, warnings := personalized(t, root, wire.Job{
		Actions: []wire.Action{{Image: &wire.Blob{}}},
		Seed:    []wire.File{ownFile("/var/lib/cloud/seed/nocloud/user-data", []byte("#cloud-config"), 0o600)},
		BootNIC: wire.NIC{Modules: []string{"ice"}},
		Disk:    wire.Disk{Modules: []string{"sd_mod", "xhci_pci"}},
	})
	if !strings.HasPrefix(warnings, "the image's kernel 6.12.0-1 lacks ice, which the boot NIC needs") || strings.Contains(warnings, "\n") {
		t.Errorf("warnings: %s", warnings)
	}
	wantFile(t, root, "/var/lib/cloud/seed/nocloud/user-data", "#cloud-config", 0o600)
	wantFile(t, root, machineIDFile, "", 0o755)
	if root.hasFile(dbusIDFile) {
		t.Error("D-Bus still has the machine ID")
	}

	var config struct {
		Keys map[string]string `yaml:"ssh_keys"`
	}
	must(t, yaml.Unmarshal([]byte(root.text(hostKeyConfig)), &config))
	wantFile(t, root, hostKeyConfig, root.text(hostKeyConfig), 0o600)
	wantFile(t, root, hostKeyFile, config.Keys["ed25519_private"], 0o600)
	if got := disktest.Run(t, "", "ssh-keygen", "-y", "-f", string(root)+hostKeyFile); got != stamp.HostKey || config.Keys["ed25519_public"] != got+"\n" {
		t.Errorf("the private key is that of %s, not %s", got, stamp.HostKey)
	}
	var onFile wire.Stamp
	if err := json.Unmarshal([]byte(root.text(wire.StampFile)), &onFile); err != nil || onFile != stamp || stamp.Finished.IsZero() {
		t.Errorf("got %+v, %v", onFile, err)
	}
}

func TestSystemThatWasThereKeepsItsMachineID(t *testing.T) {
	image := cloudImage()
	delete(image, "usr/bin/cloud-init")
	root := newTree(t, image)
	_, warnings := personalized(t, root, wire.Job{Actions: []wire.Action{{Partition: 3, Image: &wire.Blob{}}, {Partition: 2, Archive: &wire.Archive{Path: "/opt"}}}})
	wantFile(t, root, machineIDFile, image["etc/machine-id"], 0o755)
	if !strings.Contains(warnings, "no cloud-init, so nothing will read") || root.hasFile(hostKeyConfig) || !root.hasFile(hostKeyFile) {
		t.Errorf("warnings: %s", warnings)
	}
}

func TestNoCloudInitFailsAJobThatNeedsIt(t *testing.T) {
	in := &install{job: wire.Job{NeedsCloudInit: true}, env: Env{Report: &service{}}}
	image := cloudImage()
	must(t, in.personalize(newTree(t, image), 2, &wire.Stamp{}))
	delete(image, "usr/bin/cloud-init")
	wantError(t, in.personalize(newTree(t, image), 2, &wire.Stamp{}), "the image has no cloud-init")
}

func TestDriversOfBondsAndVLANs(t *testing.T) {
	image := cloudImage()
	image["usr/lib/modules/6.12.0-1/modules.dep"] = "kernel/net/8021q/8021q.ko.xz:\nkernel/drivers/net/igb.ko.xz:\n"
	member, err := mac.Parse("52:54:00:00:00:02")
	must(t, err)
	_, warnings := personalized(t, newTree(t, image), wire.Job{
		BondMembers:    []wire.NIC{{Modules: []string{"igb"}}, {MAC: member, Modules: []string{"ice"}}},
		NetworkModules: []string{"bonding", "8021q"},
	})
	for _, want := range []string{"lacks bonding, which the machine's network needs", "lacks ice, which the bond member 52:54:00:00:00:02 needs"} {
		if !strings.Contains(warnings, want) || strings.Count(warnings, "\n") != 1 {
			t.Errorf("want %q as one of two warnings, got: %s", want, warnings)
		}
	}
}

func TestFstabNamesVolumes(t *testing.T) {
	v := volume{Partition: disk.Partition{Number: 2, UUID: "ab-02", Name: "part"}, Content: disk.Content{Label: "my var", UUID: "1A2B-3C4D"}}
	for source, want := range map[string]bool{
		"UUID=1a2b-3c4d": true, `LABEL=my\040var`: true, "PARTUUID=AB-02": true, `PARTLABEL="part"`: true,
		"/dev/disk/by-partlabel/part": true, "/dev/vda2": true,
		"/dev/vda12": false, "/dev/sdb2": false, "/dev/mapper/vg-var2": false, "UUID=ab-02": false, "tmpfs": false,
	} {
		entries := parseFstab("# /dev/vda2 /var ext4\nLABEL=root / ext4 defaults\n/swap none swap sw\n" + source + " /var/ ext4 defaults 0 2\n")
		if len(entries) != 1 || entries[0].names(v) != want || !entries[0].covers("/var/lib") || entries[0].covers("/various") {
			t.Errorf("%s: got %+v", source, entries)
		}
	}
}

func TestFindLoader(t *testing.T) {
	for _, c := range []struct{ arch, files, want string }{
		{"amd64", "BOOT/BOOTX64.EFI BOOT/grubx64.efi almalinux/grubx64.efi almalinux/shimx64.efi", `\EFI\almalinux\shimx64.efi`},
		{"amd64", "BOOT/BOOTX64.EFI a/shimx64.efi debian/grubx64.efi", `\EFI\debian\grubx64.efi`},
		{"amd64", "BOOT/BOOTX64.EFI BOOT/grubx64.efi debian/grub.cfg", `\EFI\BOOT\BOOTX64.EFI`},
		{"arm64", "boot/bootaa64.efi systemd/systemd-bootaa64.efi rocky/grubx64.efi", `\EFI\systemd\systemd-bootaa64.efi`},
		{"arm64", "BOOT/BOOTX64.EFI", ""},
	} {
		content := files{}
		for name := range strings.FieldsSeq(c.files) {
			content["EFI/"+name] = "MZ"
		}
		got, err := findLoader(bytes.NewReader(disktest.Read(t, disktest.FAT(t, 12, mib, content))), c.arch)
		if got != c.want || (err != nil) != (c.want == "") {
			t.Errorf("%s: got %q, %v", c.files, got, err)
		}
	}
}

func efiTree() files { return files{"EFI/BOOT/BOOTX64.EFI": "MZ", "EFI/BOOT/BOOTAA64.EFI": "MZ"} }

func TestFirmwareTroubleIsAWarning(t *testing.T) {
	r, path := rigOnFile(t)
	var got ESP
	prepare := func() string {
		target, err := disk.Claim(r.env.Sys, r.env.Dev, r.inspect(), wire.Stamp{})
		must(t, err)
		defer target.Close()
		in := &install{env: r.env, target: target}
		in.prepareFirmware("Test Linux")
		return strings.Join(in.warnings, "\n")
	}
	if warning := prepare(); !strings.Contains(warning, "no boot code") {
		t.Errorf("with a BIOS: %s", warning)
	}
	r.env.BootEntry = func(esp ESP) error {
		got = esp
		return errors.New("NVRAM is full")
	}
	if warning := prepare(); !strings.Contains(warning, "no EFI system partition") {
		t.Errorf("with UEFI: %s", warning)
	}
	disktest.Partition(t, path, 512, "label: dos; label-id: 0x01020304; start=1MiB,size=1MiB; size=1MiB,type=ef")
	disktest.Patch(t, path, 2*mib, disktest.Read(t, disktest.FAT(t, 12, mib, efiTree())))
	warning := prepare()
	if want := (ESP{2, 4096, 2048, [16]byte{4, 3, 2, 1}, true, got.Loader, "Test Linux"}); got != want || !strings.Contains(warning, "NVRAM is full") {
		t.Errorf("got %+v and %s", got, warning)
	}
}
