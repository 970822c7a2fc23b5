package image

import (
	"fmt"
	"slices"
)

// bootTypes are the types of partitions that only serve the boot, as a GPT or an MBR stores them.
var bootTypes = []string{
	"\x28\x73\x2a\xc1\x1f\xf8\xd2\x11\xba\x4b\x00\xa0\xc9\x3e\xc9\x3b", "\xef", // EFI system
	"\xff\xc2\x13\xbc\xe6\x59\x62\x42\xa3\x52\xb2\x75\xfd\x6f\x71\x72", "\xea", // extended boot, for /boot
	"\x38\x2d\x1a\x9e\x12\xc6\x16\x43\xaa\x26\x8b\x49\x52\x1e\x5a\x8b", "\x41", // PReP
	"Hah!IdontNeedEFI", // BIOS boot
}

// candidate is a partition that might hold the root. A /boot of the ordinary type is one too: only
// its files tell it from a root, so such an image is left for the installer to refuse.
type candidate struct {
	number int
	start  uint64
	// container is LVM or LUKS, once its signature has been seen.
	container string
}

type candidates []candidate

// gptCandidates gives none if the entries are not all in head.
func gptCandidates(head []byte, sector int) (all candidates) {
	if len(head) < sector+88 {
		return nil
	}
	header := head[sector:]
	start, count, size := product(le.Uint64(header[72:]), uint64(sector)), uint64(le.Uint32(header[80:])), uint64(le.Uint32(header[84:]))
	if size < 128 || start > uint64(len(head)) || count*size > uint64(len(head))-start {
		return nil
	}
	for i := range count {
		entry := head[start+i*size:]
		all.add(int(i)+1, entry[:16], product(le.Uint64(entry[32:]), uint64(sector)))
	}
	return all
}

func (all *candidates) add(number int, kind []byte, start uint64) {
	if unused := slices.Max(kind) == 0; !unused && !slices.Contains(bootTypes, string(kind)) {
		*all = append(*all, candidate{number: number, start: start})
	}
}

// look notes the signatures in the chunk that starts at offset.
func (all candidates) look(chunk []byte, offset int64) {
	for i, c := range all {
		if c.start > maxRawSize {
			continue
		}
		switch start := int64(c.start) - offset; {
		case start < -chunkSize || start > chunkSize:
		case at(chunk, int(start), "LUKS\xba\xbe"):
			all[i].container = "LUKS"
		case at(chunk, int(start)+sectorSize+24, "LVM2 001"):
			all[i].container = "LVM"
		}
	}
}

// checkRoot refuses an image whose root is surely out of the installer's reach.
func (all candidates) checkRoot() error {
	if len(all) == 0 || slices.ContainsFunc(all, func(c candidate) bool { return c.container == "" }) {
		return nil
	}
	return fmt.Errorf("its root can only be inside %s (partition %d), where the installer can't configure it; use an image whose root is a plain partition",
		all[0].container, all[0].number)
}
