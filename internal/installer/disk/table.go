//go:build linux

package disk

import (
	"fmt"
	"io"
	"slices"
)

// TableKind is the format of a partition table.
type TableKind string

// The formats.
const (
	NoTable TableKind = ""
	GPT     TableKind = "GPT"
	MBR     TableKind = "MBR"
)

// Table is a disk's partition table.
type Table struct {
	Kind TableKind
	// ID is the disk's GUID, or its MBR signature in hex.
	ID         string
	Partitions []Partition
	// BootCode says that the first sector has something for a BIOS to run.
	BootCode bool
	// Remnant marks a GPT without its protective MBR, which the kernel ignores.
	Remnant bool

	gpt *gptHeader
	// extended holds an MBR's logical partitions and the chain that lists them.
	extended span
}

// Partition is an entry of a Table.
type Partition struct {
	Number int
	// Start and Size are in bytes.
	Start, Size int64
	// Type is a GUID in lower case, or an MBR's type as two hex digits.
	Type string
	// GUID is as stored. In an MBR, its first four bytes are the disk's signature.
	GUID [16]byte
	// UUID and Name are fstab's PARTUUID and PARTLABEL.
	UUID, Name string
}

const (
	biosBootType = "21686148-6449-6e6f-744e-656564454649"
	espType      = "c12a7328-f81f-11d2-ba4b-00a0c93ec93b"

	mbrSignatureAt = 440
	mbrProtective  = 0xee
)

// IsESP says whether it is an EFI system partition.
func (p Partition) IsESP() bool { return p.Type == espType || p.Type == "ef" }

func (p Partition) span() span { return span{p.Start, p.Start + p.Size} }

// Partition finds one by its number.
func (t Table) Partition(number int) (Partition, error) {
	var numbers []int
	for _, p := range t.Partitions {
		if p.Number == number && !t.Remnant {
			return p, nil
		}
		numbers = append(numbers, p.Number)
	}
	if numbers == nil || t.Remnant {
		return Partition{}, fmt.Errorf("the disk has no partitions, so no partition %d; write an image to it first", number)
	}
	return Partition{}, fmt.Errorf("the disk has no partition %d, only %v", number, numbers)
}

// Table reads the partition table. It is no error that there is none.
func (d *Disk) Table() (Table, error) { return readTable(d, d.info.Size, d.sector()) }

// mbrEntry is one of the four in an MBR, or in a link of the chain of logical partitions.
type mbrEntry []byte

func (e mbrEntry) kind() byte     { return e[4] }
func (e mbrEntry) first() int64   { return int64(le.Uint32(e[8:])) }
func (e mbrEntry) sectors() int64 { return int64(le.Uint32(e[12:])) }
func (e mbrEntry) used() bool     { return e.kind() != 0 && e.first() != 0 && e.sectors() != 0 }
func (e mbrEntry) extended() bool { return e.kind() == 0x05 || e.kind() == 0x0f || e.kind() == 0x85 }

func (e mbrEntry) protective() bool { return e.kind() == mbrProtective }

// mbrEntries gives nil for a sector that is no MBR.
func mbrEntries(sector []byte) []mbrEntry {
	if string(sector[510:512]) != "\x55\xaa" {
		return nil
	}
	var entries []mbrEntry
	for e := range slices.Chunk(sector[446:510], 16) {
		if e[0]&0x7f != 0 {
			return nil
		}
		entries = append(entries, e)
	}
	return entries
}

func readTable(r io.ReaderAt, size, sector int64) (Table, error) {
	first, err := read(r, 0, 512)
	if err != nil {
		return Table{}, err
	}
	entries := mbrEntries(first)
	protective := slices.ContainsFunc(entries, mbrEntry.protective)
	var t Table
	switch {
	case protective || entries == nil:
		for _, lba := range []int64{1, size/sector - 1} {
			if t, err = readGPT(r, lba, sector); err != nil || t.Kind == GPT {
				t.Remnant = !protective
				break
			}
		}
	// The boot sectors of FAT and NTFS end like an MBR, and start with a jump.
	case slices.ContainsFunc(entries, mbrEntry.used) || first[0] != 0xeb && first[0] != 0xe9:
		t, err = readMBR(r, first, sector)
	}
	t.BootCode = entries != nil && !isZero(first[:mbrSignatureAt])
	return t, err
}

func readMBR(r io.ReaderAt, first []byte, sector int64) (Table, error) {
	signature := first[mbrSignatureAt:][:4]
	t := Table{Kind: MBR, ID: fmt.Sprintf("%08x", le.Uint32(signature))}
	add := func(number int, base int64, e mbrEntry) {
		p := Partition{
			Number: number, Start: base + e.first()*sector, Size: e.sectors() * sector,
			Type: fmt.Sprintf("%02x", e.kind()), UUID: fmt.Sprintf("%s-%02x", t.ID, number),
		}
		copy(p.GUID[:], signature)
		t.Partitions = append(t.Partitions, p)
	}
	for i, e := range mbrEntries(first) {
		switch {
		case !e.used():
		case e.extended():
			t.extended = span{e.first() * sector, (e.first() + e.sectors()) * sector}
		default:
			add(i+1, 0, e)
		}
	}
	seen := map[int64]bool{0: true} // a damaged chain may loop
	for at, number := t.extended.start, 5; !seen[at] && len(seen) < 256; {
		seen[at] = true
		link, err := read(r, at, 512)
		if err != nil {
			return Table{}, err
		}
		entries := mbrEntries(link)
		if entries == nil {
			break
		}
		if entries[0].used() {
			add(number, at, entries[0])
			number++
		}
		if entries[1].extended() {
			at = t.extended.start + entries[1].first()*sector
		}
	}
	return t, nil
}
