//go:build linux

package disk

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"slipway.dev/slipway/internal/installer/disk/disktest"
)

const fixtureScript = "label: gpt; label-id: 11111111-2222-3333-4444-555555555555; start=1MiB,size=2MiB,type=U; size=8MiB"

func format(t *testing.T, path, uuid string) {
	t.Helper()
	disktest.Run(t, "", "mkfs.ext4", "-qF", "-U", uuid, "-L", "data", "-E", "offset=3145728,nodiscard", path, "8M")
}

// installedDisk is the disk that the fixture was made on, before its stamp.
func installedDisk(t *testing.T, script string) string {
	t.Helper()
	path := disktest.File(t, imageSize)
	disktest.Partition(t, path, 512, script)
	format(t, path, "aaaaaaaa-bbbb-cccc-dddd-eeeeeeeeeeee")
	return path
}

func TestStampOfVersion1IsRead(t *testing.T) {
	t.Parallel()
	path, fixture := installedDisk(t, fixtureScript), disktest.Read(t, "testdata/stamp-v1.bin")
	disktest.Patch(t, path, mib-4096, fixture)
	if got := inspectFile(t, path, 512).Stamp; got == nil || *got != finished {
		t.Errorf("got %+v", got)
	}

	disktest.Patch(t, path, mib-4096+40, []byte("?"))
	if got := inspectFile(t, path, 512).Stamp; got == nil || *got != finished {
		t.Errorf("with one record damaged, got %+v", got)
	}
	disktest.Patch(t, path, mib-2048+40, []byte("?"))
	if got := inspectFile(t, path, 512); got.Stamp != nil || got.Problem != "" {
		t.Errorf("with both damaged, got %+v", got)
	}

	fixture[16] = 2
	disktest.Patch(t, path, mib-4096, fixture)
	sys, dev := disktest.Machine(t, path, 512)
	_, err := Claim(sys, dev, Inspect(sys, dev, "/dev/vda"), unfinished)
	wantError(t, err, "a newer Slipway installed it (stamp version 2)")
}

func TestStampDoesNotOutliveItsSystem(t *testing.T) {
	t.Parallel()
	sfdisk := func(input string, args ...string) func(string) {
		return func(path string) {
			disktest.Run(t, input, "sfdisk", append([]string{"--no-tell-kernel", "--no-reread", path}, args...)...)
		}
	}
	for _, script := range []string{fixtureScript, "label: dos; start=1MiB,size=2MiB; size=8MiB"} {
		target := claim(t, installedDisk(t, script), 512)
		finish(t, target)
		stamped, err := read(target, 0, imageSize)
		must(t, err)
		for name, c := range map[string]struct {
			change func(path string)
			stays  bool
		}{
			"root grown":      {sfdisk(",+", "-N2"), true},
			"partition added": {sfdisk(",2MiB", "--append"), true},
			"root moved":      {sfdisk("4MiB,", "-N2"), false},
			"new table":       {func(path string) { disktest.Partition(t, path, 512, gptScript) }, false},
			"root formatted":  {func(path string) { format(t, path, "random") }, false},
			"MBR cleared":     {func(path string) { disktest.Patch(t, path, 0, make([]byte, 512)) }, false},
		} {
			path := disktest.File(t, 0)
			disktest.Patch(t, path, 0, stamped)
			c.change(path)
			if !bytes.Equal(disktest.Read(t, path)[usualSlot:mib], stamped[usualSlot:mib]) {
				t.Fatalf("%s: the stamp was overwritten", name)
			}
			if got := inspectFile(t, path, 512).Stamp; (got != nil) != c.stays {
				t.Errorf("%.10s: %s: got %+v", script, name, got)
			}
		}
	}
}

func TestUnfinishedStampDoesNotClaimLaterData(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]func(path string){
		"new table": func(path string) { disktest.Partition(t, path, 512, gptScript) },
		// Like LVM's label, this leaves the first sector empty.
		"swap on the whole disk": func(path string) { disktest.Run(t, "", "mkswap", path) },
	} {
		path := disktest.File(t, imageSize)
		must(t, claim(t, path, 512).erase(imageSize))
		if got := inspectFile(t, path, 512); got.Stamp == nil || got.Blank {
			t.Fatalf("got %+v", got)
		}
		change(path)
		if got := inspectFile(t, path, 512).Stamp; got != nil {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestBeginHarmsNothing(t *testing.T) {
	t.Parallel()
	path := disktest.File(t, imageSize)
	wantError(t, claim(t, path, 512).Begin(), "no partition table")
	disktest.Partition(t, path, 512, "label: dos; start=63")
	before := disktest.Read(t, path)
	wantError(t, claim(t, path, 512).Begin(), "no room for the install's stamp")
	if !bytes.Equal(disktest.Read(t, path), before) {
		t.Error("a refusal changed the disk")
	}

	// A boot loader may lie in the gap before the first partition.
	disktest.Partition(t, path, 512, "label: dos; start=1MiB,size=8MiB")
	disktest.Patch(t, path, mib-100, []byte("U-Boot"))
	before = disktest.Read(t, path)
	must(t, claim(t, path, 512).Begin())
	if got := disktest.Read(t, path); !bytes.Equal(got[:imageSize-stampSize], before[:imageSize-stampSize]) || inspectFile(t, path, 512).Stamp == nil {
		t.Error("the stamp is not at the end of the disk")
	}

	target, j := recorded(t, path, 512)
	target.stamp.Machine = strings.Repeat("x", 2000)
	if wantError(t, target.Begin(), "shorten"); len(j.ops) > 0 {
		t.Error("it wrote a stamp that is too long")
	}
}

func TestClaimRefusesADiskThatHasChanged(t *testing.T) {
	t.Parallel()
	path := disktest.File(t, imageSize)
	sys, dev := disktest.Machine(t, path, 512)
	seen := Inspect(sys, dev, "/dev/vda")
	disktest.Patch(t, path, 5000, []byte{1})
	_, err := Claim(sys, dev, seen, unfinished)
	wantError(t, err, "is not as it was")

	seen = Inspect(sys, dev, "/dev/vda")
	disktest.Tree(t, sys, map[string]string{"block/vda/serial": "other", "block/vda/device/uevent": ""})
	_, err = Claim(sys, dev, seen, unfinished)
	wantError(t, err, "is not as it was")

	must(t, os.RemoveAll(sys))
	_, err = Claim(sys, dev, seen, unfinished)
	wantError(t, err, "has no disk /dev/vda")
}
