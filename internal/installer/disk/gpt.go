//go:build linux

package disk

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"slices"
	"unicode/utf16"
)

// gptFields is a GPT header, as in section 5.3.2 of the UEFI specification.
type gptFields struct {
	Signature                      [8]byte
	Revision, Size, CRC, _         uint32
	Self, Other                    int64
	FirstUsable, LastUsable        int64
	GUID                           [16]byte
	EntriesAt                      int64
	Entries, EntrySize, EntriesCRC uint32
}

type gptHeader struct {
	gptFields
	sector int64
	// array holds the entries, padded to whole sectors.
	array []byte
}

const (
	gptSignature = "EFI PART"
	// maxLBA keeps the arithmetic on a damaged table from overflowing.
	maxLBA = 1 << 48
)

// readGPT reads the copy whose header is in the given sector. A damaged one is no table.
func readGPT(r io.ReaderAt, lba, sector int64) (Table, error) {
	raw, err := read(r, lba*sector, sector)
	if err != nil {
		return Table{}, err
	}
	h := &gptHeader{sector: sector}
	used, err := binary.Decode(raw, le, &h.gptFields)
	if err != nil {
		return Table{}, err
	}
	clear(raw[16:20])
	arraySize := uint64(h.Entries) * uint64(h.EntrySize)
	outOfRange := func(lba int64) bool { return lba < 0 || lba > maxLBA }
	if string(h.Signature[:]) != gptSignature || int(h.Size) < used || int64(h.Size) > sector ||
		crc32.ChecksumIEEE(raw[:h.Size]) != h.CRC || h.Self != lba || h.EntrySize < 128 || arraySize == 0 || arraySize > mib ||
		slices.ContainsFunc([]int64{h.Other, h.LastUsable, h.EntriesAt}, outOfRange) {
		return Table{}, nil
	}
	if h.array, err = read(r, h.EntriesAt*sector, roundUp(int64(arraySize), sector)); err != nil {
		return Table{}, err
	}
	if crc32.ChecksumIEEE(h.array[:arraySize]) != h.EntriesCRC {
		return Table{}, nil
	}
	t := Table{Kind: GPT, ID: formatGUID(h.GUID[:]), gpt: h}
	for i := range int(h.Entries) {
		e := h.array[i*int(h.EntrySize):]
		first, last := int64(le.Uint64(e[32:])), int64(le.Uint64(e[40:]))
		if isZero(e[:16]) || outOfRange(first) || outOfRange(last) || last < first {
			continue
		}
		t.Partitions = append(t.Partitions, Partition{
			Number: i + 1, Start: first * sector, Size: (last - first + 1) * sector,
			Type: formatGUID(e), GUID: [16]byte(e[16:]), UUID: formatGUID(e[16:]), Name: utf16Text(e[56:128]),
		})
	}
	return t, nil
}

func formatGUID(g []byte) string {
	return fmt.Sprintf("%08x-%04x-%04x-%x-%x", le.Uint32(g), le.Uint16(g[4:]), le.Uint16(g[6:]), g[8:10], g[10:16])
}

func utf16Text(b []byte) string {
	var units []uint16
	for ; len(b) >= 2 && le.Uint16(b) != 0; b = b[2:] {
		units = append(units, le.Uint16(b))
	}
	return string(utf16.Decode(units))
}

// arraySpan is where this copy's entries are.
func (h *gptHeader) arraySpan() span {
	return span{h.EntriesAt * h.sector, h.EntriesAt*h.sector + int64(len(h.array))}
}

// backupSpan is where the backup belongs on a disk of the given size.
func (h *gptHeader) backupSpan(size int64) span {
	return span{size - h.sector - int64(len(h.array)), size}
}

// fit changes the start of an image, with its primary GPT, to suit a disk. It gives the backup.
func (h *gptHeader) fit(head []byte, size int64) (backup []byte) {
	place := h.backupSpan(size)
	f := h.gptFields
	f.Other, f.LastUsable = size/h.sector-1, place.start/h.sector-1
	copy(head[h.sector:], f.encode(h.sector))

	// In a hybrid MBR, the protective entry covers only what the others leave.
	if used := slices.DeleteFunc(mbrEntries(head), func(e mbrEntry) bool { return e.kind() == 0 }); len(used) == 1 {
		le.PutUint32(used[0][12:], uint32(min(f.Other, math.MaxUint32)))
		copy(used[0][5:8], "\xff\xff\xff") // no cylinder, head and sector
	}
	f.Self, f.Other, f.EntriesAt = f.Other, f.Self, place.start/h.sector
	return append(bytes.Clone(h.array), f.encode(h.sector)...)
}

func (f gptFields) encode(sector int64) []byte {
	f.CRC = 0
	raw := make([]byte, sector)
	_, _ = binary.Encode(raw, le, f) // it has a fixed size, less than any sector's
	le.PutUint32(raw[16:], crc32.ChecksumIEEE(raw[:f.Size]))
	return raw
}
