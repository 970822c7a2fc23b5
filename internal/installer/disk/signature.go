//go:build linux

package disk

import (
	"bytes"
	"fmt"
	"io"
	"slices"
)

// Content is what a disk or a partition holds, by its signature.
type Content struct {
	// Kind is empty if unknown. That of a file system is the type to mount it with.
	Kind string
	// Label and UUID are as fstab would name them.
	Label, UUID string
}

// Kinds of Content that hide file systems.
const (
	LVM  = "LVM"
	LUKS = "LUKS"
	RAID = "md RAID member"
)

const iso9660 = "iso9660"

func (c Content) String() string {
	switch {
	case c.Kind == "":
		return unknownData
	case c.Label == "":
		return c.Kind
	}
	return c.Kind + ", label " + c.Label
}

// Probe looks for a known signature in a partition.
func (d *Disk) Probe(p Partition) (Content, error) {
	return probe(io.NewSectionReader(d, p.Start, p.Size))
}

const mdMagic = "\xfc\x4e\x2b\xa9"

func probe(r *io.SectionReader) (Content, error) {
	// A mirror with its superblock at the end (formats 1.0 and 0.90) starts like the file system in it.
	for _, far := range []struct {
		kind, magic string
		at          int64
	}{
		{RAID, mdMagic, roundDown(r.Size(), 4*kib) - 8*kib},
		{RAID, mdMagic, roundDown(r.Size(), 64*kib) - 64*kib},
		{"VMFS", "\x0d\xd0\x01\xc0", mib},
		{"VMFS", "\x5e\xf1\xab\x2f", 2 * mib},
	} {
		magic, err := read(r, far.at, 4)
		if err != nil {
			return Content{}, err
		}
		if string(magic) == far.magic {
			return Content{Kind: far.kind}, nil
		}
	}
	head, err := read(r, 0, 256*kib)
	if err != nil {
		return Content{}, err
	}
	return probeHead(head), nil
}

func probeHead(b []byte) Content {
	has := func(magic string, places ...int) bool {
		return slices.ContainsFunc(places, func(at int) bool { return string(b[at:at+len(magic)]) == magic })
	}
	label := func(at, size int) string {
		text, _, _ := bytes.Cut(b[at:at+size], []byte{0})
		return printable(text)
	}
	uuid := func(at int) string {
		u := b[at:]
		return fmt.Sprintf("%x-%x-%x-%x-%x", u[:4], u[4:6], u[6:8], u[8:10], u[10:16])
	}
	fat := func(at int) Content {
		c := Content{"vfat", label(at+4, 11), fmt.Sprintf("%04X-%04X", le.Uint16(b[at+2:]), le.Uint16(b[at:]))}
		if c.Label == "NO NAME" {
			c.Label = ""
		}
		return c
	}
	switch {
	case has(mdMagic, 0, 4*kib):
		return Content{Kind: RAID}
	case has("LUKS\xba\xbe", 0):
		return Content{Kind: LUKS}
	case has("LVM2 001", 24, 512+24, 1024+24, 1536+24):
		return Content{Kind: LVM}
	case has("bluestore block device", 0):
		return Content{Kind: "Ceph BlueStore"}
	case has("XFSB", 0):
		return Content{"xfs", label(108, 12), uuid(32)}
	case has("NTFS    ", 3):
		return Content{Kind: "ntfs"}
	case has("EXFAT   ", 3):
		return Content{Kind: "exfat"}
	case has("-FVE-FS-", 3):
		return Content{Kind: "BitLocker"}
	case has("FAT32   ", 82):
		return fat(67)
	case has("FAT1", 54):
		return fat(39)
	case has("_BHRfS_M", 0x10040):
		return Content{"btrfs", label(0x1012b, 256), uuid(0x10020)}
	case has("SWAPSPACE2", 4*kib-10, 16*kib-10, 64*kib-10):
		return Content{"swap", label(1052, 16), uuid(1036)}
	case has("\x01CD001", 0x8000):
		return Content{Kind: iso9660, Label: label(0x8028, 32)}
	case has("\x53\xef", 0x438) && le.Uint32(b[0x418:]) <= 6: // two bytes alone also turn up in a GPT
		return Content{extKind(b[0x400:]), label(0x478, 16), uuid(0x468)}
	}
	for at := 128 * kib; at < len(b); at += kib { // the first label's ring of uberblocks
		if has("\x0c\xb1\xba\x00\x00\x00\x00\x00", at) || has("\x00\x00\x00\x00\x00\xba\xb1\x0c", at) {
			return Content{Kind: "ZFS"}
		}
	}
	return Content{}
}

func extKind(super []byte) string {
	const hasJournal, knownToExt3 = 0x4, 0x1f
	switch {
	case le.Uint32(super[0x60:])&^knownToExt3 != 0:
		return "ext4"
	case le.Uint32(super[0x5c:])&hasJournal != 0:
		return "ext3"
	}
	return "ext2"
}
