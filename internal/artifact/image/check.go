package image

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/bits"
)

const (
	sectorSize = 512
	// maxRawSize ends the work on a header or stream that is plainly wrong.
	maxRawSize = 16 << 40
)

var (
	errEmpty    = errors.New("it is not a disk image: it is empty")
	errTooLarge = fmt.Errorf("it is larger than %d TiB", maxRawSize>>40)
)

// checker makes sure that the chunks passing through it are one whole disk image.
type checker struct {
	facts  facts
	layout layout
	// vhdFooter is about the last chunk so far.
	vhdFooter bool
}

// wrap fails at the first chunk if it can, and otherwise in place of the end.
func (c *checker) wrap(next chunks) chunks {
	return func(buf []byte) ([]byte, error) {
		chunk, err := next(buf)
		if err != nil {
			return nil, err
		}
		if len(chunk) == 0 {
			return nil, c.checkEnd()
		}
		if c.facts.RawSize == 0 {
			if c.layout, err = layoutOf(chunk); err != nil {
				return nil, err
			}
			c.facts.FileSystem = c.layout.fileSystem
		}
		c.layout.roots.look(chunk, c.facts.RawSize)
		if c.facts.RawSize += int64(len(chunk)); c.facts.RawSize > maxRawSize {
			return nil, errTooLarge
		}
		c.vhdFooter = at(chunk, len(chunk)-sectorSize, vhdMagic)
		return chunk, nil
	}
}

func (c *checker) checkEnd() error {
	switch {
	case c.facts.RawSize == 0:
		return errEmpty
	case c.vhdFooter:
		return notADisk(vhd)
	case c.layout.end > uint64(c.facts.RawSize):
		return fmt.Errorf("it is truncated: its %s reaches to byte %d, but it has only %d", c.layout.name, c.layout.end, c.facts.RawSize)
	}
	return c.layout.roots.checkRoot()
}

// layout is what an image's start says of the whole.
type layout struct {
	name string
	// end is the least size that the image can have.
	end        uint64
	fileSystem string
	roots      candidates
}

func layoutOf(head []byte) (layout, error) {
	// Other formats may hold a partition table by chance, as a tar file of a disk does at sector 2.
	if what := foreignFormat(head); what != "" {
		return layout{}, notADisk(what)
	}
	for _, read := range []func([]byte) (layout, bool){gptLayout, mbrLayout, fileSystemLayout} {
		if l, ok := read(head); ok {
			return l, nil
		}
	}
	return layout{}, notADisk(unpartitioned(head))
}

func notADisk(what string) error {
	return fmt.Errorf("it is not a raw or qcow2 disk image: it looks like %s", what)
}

var le = binary.LittleEndian

// gptLayout reads the header of UEFI 2.10, section 5.3.2.
func gptLayout(head []byte) (layout, bool) {
	for _, sector := range []int{sectorSize, 4096} {
		if at(head, sector, "EFI PART") && len(head) >= sector+56 {
			backup, lastUsable := le.Uint64(head[sector+32:]), le.Uint64(head[sector+48:])
			end := product(min(max(backup, lastUsable), math.MaxInt64)+1, uint64(sector))
			return layout{name: "GPT", end: end, roots: gptCandidates(head, sector)}, true
		}
	}
	return layout{}, false
}

func mbrLayout(head []byte) (layout, bool) {
	if !at(head, 510, "\x55\xaa") {
		return layout{}, false
	}
	l := layout{name: "partition table"}
	for i := range 4 {
		entry := head[446+16*i:]
		if entry[0]&0x7f != 0 { // boot code, as in a FAT file system's first sector
			return layout{}, false
		}
		if entry[4] != 0 {
			l.end = max(l.end, (uint64(le.Uint32(entry[8:]))+uint64(le.Uint32(entry[12:])))*sectorSize)
		}
		l.roots.add(i+1, entry[4:5], uint64(le.Uint32(entry[8:]))*sectorSize)
	}
	return l, l.end > 0
}

// fileSystemLayout knows the file systems that a workflow may write into a partition.
func fileSystemLayout(head []byte) (layout, bool) {
	const btrfsSuper = 64 << 10
	found := func(name string, size uint64) (layout, bool) {
		return layout{name: name + " file system", end: size, fileSystem: name}, true
	}
	switch be := binary.BigEndian; {
	case len(head) < 2048:
	case at(head, 1024+56, "\x53\xef"):
		return found("ext4", product(uint64(le.Uint32(head[1024+4:])), 1024<<le.Uint32(head[1024+24:])))
	case at(head, 0, "XFSB"):
		return found("xfs", product(be.Uint64(head[8:]), uint64(be.Uint32(head[4:]))))
	case at(head, btrfsSuper+64, "_BHRfS_M") && len(head) >= btrfsSuper+120:
		return found("btrfs", le.Uint64(head[btrfsSuper+112:]))
	case at(head, 0, "hsqs"):
		return found("squashfs", le.Uint64(head[40:]))
	case at(head, 54, "FAT1"), at(head, 82, "FAT32"):
		sectors := max(uint64(le.Uint16(head[19:])), uint64(le.Uint32(head[32:])))
		return found("vfat", sectors*uint64(le.Uint16(head[11:])))
	}
	return layout{}, false
}

// product doesn't wrap around.
func product(a, b uint64) uint64 {
	if high, low := bits.Mul64(a, b); high == 0 {
		return low
	}
	return math.MaxUint64
}

func at(data []byte, offset int, magic string) bool {
	return offset >= 0 && len(data) >= offset+len(magic) && string(data[offset:offset+len(magic)]) == magic
}
