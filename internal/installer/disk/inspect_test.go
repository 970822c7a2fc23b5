//go:build linux

package disk

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
	"syscall"
	"testing"

	"slipway.dev/slipway/internal/installer/disk/disktest"
)

func TestBlankMeansZeros(t *testing.T) {
	t.Parallel()
	const size = 2 << 40
	blank := inspectFile(t, disktest.File(t, size), 512)
	if !blank.Blank || blank.Contents != nil || blank.Problem != "" {
		t.Fatalf("got %+v", blank)
	}
	for _, at := range []int64{0, 4*mib - 1, 64 * mib, 128 * mib, 129 * mib, 256 * gib, 10 * gib, size / 4, size - 4*mib, size - 1} {
		path := disktest.File(t, size)
		disktest.Patch(t, path, at, []byte{1})
		if got := inspectFile(t, path, 512); got.Blank || got.Digest == blank.Digest || !slices.Equal(got.Contents, []string{unknownData}) {
			t.Errorf("with a byte at %d, got %+v", at, got)
		}
	}
}

type badSector struct {
	medium
	at int64
}

func (b badSector) ReadAt(p []byte, at int64) (int, error) {
	if at <= b.at && b.at < at+int64(len(p)) {
		return 0, syscall.EIO
	}
	return b.medium.ReadAt(p, at)
}

func TestFailedReadIsNotBlank(t *testing.T) {
	target := claim(t, disktest.File(t, diskSize), 512)
	target.medium = badSector{target.medium, diskSize / 2}
	if got := target.inspect(); got.Blank || got.Digest != "" || !strings.Contains(got.Problem, "input/output error") {
		t.Errorf("got %+v", got)
	}
}

func TestContents(t *testing.T) {
	t.Parallel()
	path := installedDisk(t, fixtureScript)
	want := []string{"partition 1: 2.0 MiB, " + unknownData, "partition 2: 8.0 MiB, ext4, label data"}
	if got := inspectFile(t, path, 512).Contents; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	disktest.Patch(t, path, 0, make([]byte, mib))
	if got := inspectFile(t, path, 512).Contents; !slices.Equal(got, append([]string{"the remains of a GPT"}, want...)) {
		t.Errorf("with only the backup, got %q", got)
	}
}

func TestProbeAgreesWithBlkid(t *testing.T) {
	t.Parallel()
	for kind, command := range map[string]string{
		"ext2": "mkfs.ext2 -q -L DATA", "ext3": "mkfs.ext3 -q -L DATA", "ext4": "mkfs.ext4 -q -L DATA", "xfs": "mkfs.xfs -q -L DATA",
		"btrfs": "mkfs.btrfs -q -L DATA", "vfat": "mkfs.vfat -n DATA", "vfat 32": "mkfs.vfat -F 32 -n DATA", "swap": "mkswap -L DATA",
	} {
		t.Run(kind, func(t *testing.T) {
			path, args := disktest.File(t, 320*mib), strings.Fields(command)
			disktest.Run(t, "", args[0], append(args[1:], path)...)
			blkid := func(tag string) string { return disktest.Run(t, "", "blkid", "-p", "-o", "value", "-s", tag, path) }
			target := claim(t, path, 512)
			want := Content{blkid("TYPE"), "DATA", blkid("UUID")}
			if got, err := target.Probe(target.Whole()); err != nil || got != want {
				t.Errorf("got %+v, %v, want %+v", got, err, want)
			}
			if got := target.inspect().Contents; !slices.Equal(got, []string{want.Kind + ", label DATA"}) {
				t.Errorf("got %q", got)
			}
		})
	}
}

func TestProbeKnowsOtherSignatures(t *testing.T) {
	for _, c := range []struct {
		kind, magic string
		at          int
	}{
		{LVM, "LABELONE\x01\x00\x00\x00\x00\x00\x00\x00crc.\x20\x00\x00\x00LVM2 001", 512},
		{LUKS, "LUKS\xba\xbe\x00\x02", 0},
		{RAID, "\xfc\x4e\x2b\xa9", 4096},
		{RAID, "\xfc\x4e\x2b\xa9", 4*mib - 8192},
		{RAID, "\xfc\x4e\x2b\xa9", 4*mib - 65536},
		{"ZFS", "\x0c\xb1\xba\x00", 144 * kib},
		{"Ceph BlueStore", "bluestore block device\n", 0},
		{"VMFS", "\x0d\xd0\x01\xc0", mib},
		{"ntfs", "\xeb\x52\x90NTFS    ", 0},
	} {
		data := make([]byte, 4*mib)
		copy(data[c.at:], c.magic)
		if got, err := probe(io.NewSectionReader(bytes.NewReader(data), 0, 4*mib)); err != nil || got.Kind != c.kind {
			t.Errorf("%s at %d: got %+v, %v", c.kind, c.at, got, err)
		}
	}
}

func TestFATFoldersSpanClusters(t *testing.T) {
	t.Parallel()
	files, want := map[string]string{}, []string{"UPPER.EFI", "lower.efi"}
	for i := range 40 {
		want = append(want, fmt.Sprintf("with a name of several entries %02d.efi", i))
	}
	for _, name := range want {
		files["top/"+name] = "x"
	}
	for bits, size := range map[int]int64{12: mib, 16: 8 * mib, 32: 40 * mib} {
		fat, err := OpenFAT(bytes.NewReader(disktest.Read(t, disktest.FAT(t, bits, size, files))))
		must(t, err)
		root, err := fat.List(FATEntry{})
		if err != nil || len(root) != 1 || root[0].Name != "top" || root[0].IsFile {
			t.Fatalf("FAT%d: got %+v, %v", bits, root, err)
		}
		entries, err := fat.List(root[0])
		var got []string
		for _, e := range entries {
			got = append(got, e.Name)
		}
		if slices.Sort(got); err != nil || !slices.Equal(got, want) {
			t.Errorf("FAT%d: got %q, %v", bits, got, err)
		}
	}
}

// FuzzParsers feeds them what a disk may hold, which is anything.
func FuzzParsers(f *testing.F) {
	loop := make([]byte, 1024)
	for _, at := range []int{0, 512} {
		copy(loop[at+446:], "\x00\x00\x00\x00\x83\x00\x00\x00\x01\x00\x00\x00\x01\x00\x00\x00\x00\x00\x00\x00\x05\x00\x00\x00\x01\x00\x00\x00\x09")
		copy(loop[at+510:], "\x55\xaa")
	}
	f.Add(loop)
	f.Add([]byte("\xeb\x3c\x90mkfs.fat\x00\x02\x01\x01\x00\x01\x10\x00\x00\x08\xf8\x01\x00"))
	f.Fuzz(func(t *testing.T, data []byte) {
		r := bytes.NewReader(data)
		table, err := readTable(r, r.Size(), 512)
		must(t, err)
		for _, p := range table.Partitions {
			if p.Start < 0 || p.Size <= 0 {
				t.Errorf("got %+v", p)
			}
		}
		parseDesignators(data)
		if fat, err := OpenFAT(r); err == nil {
			entries, _ := fat.List(FATEntry{})
			for _, e := range entries[:min(len(entries), 2)] {
				_, _ = fat.List(e)
			}
		}
	})
}
