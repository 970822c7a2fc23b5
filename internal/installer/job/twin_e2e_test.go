//go:build linux && e2e

package job

import (
	"bytes"
	"maps"
	"testing"

	"slipway.dev/slipway/internal/installer/disk/disktest"
)

func TestTwinOnAnotherDisk(t *testing.T) {
	const partUUID = "11111111-2222-3333-4444-555555555555"
	namesake := fileSystem(t, "ext4", "root", nil)
	byLabel := func(string) string { return diskImage(t, "dos", 512, namesake) }
	for name, c := range map[string]struct {
		root, boot files
		other      func(root string) string
		want       string
	}{
		"UUID":         {other: func(root string) string { return diskImage(t, "gpt", 512, root) }, want: "UUID="},
		"no table":     {other: func(root string) string { return root }, want: "UUID="},
		"PARTUUID":     {other: func(string) string { return diskImage(t, "gpt", 512, namesake+",uuid="+partUUID) }, want: "PARTUUID=" + partUUID},
		"fstab":        {root: files{"etc/fstab": "LABEL=root / ext4"}, other: byLabel, want: "LABEL=root"},
		"kernel":       {boot: files{"grub/grub.cfg": "menuentry a {\nlinux /k root=LABEL=root\n}"}, other: byLabel, want: "LABEL=root"},
		"GRUB":         {boot: files{"grub/grub.cfg": "search --label --set 'root'"}, other: byLabel, want: "LABEL=root"},
		"unused label": {other: byLabel},
	} {
		t.Run(name, func(t *testing.T) {
			content := cloudImage()
			content["etc/fstab"], content["boot/.keep"] = "LABEL=boot /boot ext4", ""
			maps.Copy(content, c.root)
			root := fileSystem(t, "ext4", "root", content)
			path, other := disktest.File(t, 80*mib), c.other(root)
			r := attach(t, path, 512)
			image := r.image(diskImage(t, "gpt", 512, fileSystem(t, "ext4", "boot", c.boot), root+",uuid="+partUUID))
			r.plug("vda", path) // a second path to the same disk
			r.plug("vdb", other)
			if c.want == "" {
				r.install(image)
				return
			}
			before := disktest.Read(t, other)
			r.wantUnfinished(Run(t.Context(), r.job(image), r.env), "/dev/vdb (serial S-vdb), also has "+c.want)
			if left := disktest.Read(t, path); !bytes.Equal(left[:1024], make([]byte, 1024)) || bytes.Contains(left[len(left)-512:], []byte("EFI PART")) {
				t.Error("the disk still has boot code or a partition table")
			}
			if !bytes.Equal(disktest.Read(t, other), before) {
				t.Error("the other disk has changed")
			}
		})
	}
}

func TestTwinCostsNoPartitionThatWasThere(t *testing.T) {
	root := fileSystem(t, "ext4", "root", cloudImage())
	r := attach(t, diskImage(t, "gpt", 512, root), 512)
	r.plug("vdb", root)
	r.wantUnfinished(Run(t.Context(), r.job(), r.env), "don't start the machine from "+r.device)
	r.look(2, "ro", func(root tree) { wantFile(t, root, machineIDFile, cloudImage()["etc/machine-id"], 0o755) })
}
