package rawdisk

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func newDisk(t *testing.T) string {
	t.Setenv("PATH", os.Getenv("PATH")+":/usr/sbin:/sbin")
	for _, tool := range []string{"sfdisk", "mke2fs"} {
		if _, err := exec.LookPath(tool); err != nil && os.Getenv("CI") != "" {
			t.Fatal(err)
		} else if err != nil {
			t.Skip(err)
		}
	}
	return filepath.Join(t.TempDir(), "disk")
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestBootable(t *testing.T) {
	for _, test := range []struct {
		name, table, code string
		bios, uefi        bool
	}{
		{name: "blank"},
		{name: "code without a table", code: "\xeb\x63"},
		{name: "data", table: "label: gpt\n,,linux"},
		{name: "ESP", table: "label: gpt\n,,uefi", uefi: true},
		{name: "MBR with code", table: "label: dos\n,,linux", code: "\xeb\x63", bios: true},
		{name: "hybrid", table: "label: dos\n,,uefi", code: "\xeb\x63", bios: true, uefi: true},
	} {
		disk := newDisk(t)
		check(t, errors.Join(os.WriteFile(disk, []byte(test.code), 0o600), os.Truncate(disk, 8<<20)))
		if test.table != "" {
			sfdisk := exec.Command("sfdisk", "--no-tell-kernel", disk)
			sfdisk.Stdin = strings.NewReader(test.table + "\n")
			check(t, run(sfdisk))
		}
		for uefi, want := range map[bool]bool{false: test.bios, true: test.uefi} {
			if got, err := Bootable(disk, uefi); got != want || err != nil {
				t.Errorf("%s, with UEFI %t: got %t, %v", test.name, uefi, got, err)
			}
		}
	}
}

func TestRootGrowsToTheEnd(t *testing.T) {
	disk := newDisk(t)
	// As after dd, the backup table is not at the end.
	check(t, errors.Join(Used(disk, 2<<30), os.Truncate(disk, 3<<30)))
	root, err := growRoot(disk)
	check(t, err)
	if left := 3<<30 - (root.Start+root.Size)*sectorSize; root.Start != 2048 || left > 2<<20 {
		t.Errorf("%+v leaves %d bytes", root, left)
	}

	check(t, Blank(disk, 1<<20))
	if _, err := growRoot(disk); err == nil || !strings.Contains(err.Error(), "no partition with ext4") {
		t.Errorf("on a blank disk: %v", err)
	}
}

func TestNoiseFollowsItsSeed(t *testing.T) {
	noise := func(seed string) []byte {
		disk := filepath.Join(t.TempDir(), "disk")
		check(t, Noise(disk, 4096, seed))
		data, err := os.ReadFile(disk)
		check(t, err)
		return data
	}
	if first := noise("a"); !bytes.Equal(first, noise("a")) || bytes.Equal(first, noise("b")) {
		t.Error("the data does not depend on the seed alone")
	}
}
