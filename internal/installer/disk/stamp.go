//go:build linux

package disk

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	"slipway.dev/slipway/internal/installer/wire"
)

// A stamp takes 4 KiB, and holds the same record twice, so that a power cut can tear only one:
//
//	   0  magic
//	  16  version, 32 bits, little-endian
//	  20  length of the JSON, the same
//	  24  JSON, and then zeros
//	2016  SHA-256 of all before it
const (
	stampMagic = "SLIPWAY-STAMP\r\n\x00"
	stampSize  = 4 * kib
	recordSize = stampSize / 2
	jsonAt     = 24
	checksumAt = recordSize - sha256.Size

	// usualSlot is after the boot loaders' gap, and before a first partition at 1 MiB.
	usualSlot = mib - stampSize
)

// record is a stamp, and the states of the disk in which it counts. Other installers leave the
// gaps between partitions as they are, so a stamp that was merely there would outlive its system.
type record struct {
	Stamp wire.Stamp `json:"stamp"`
	// Any one of Empty, Clearing and Layouts must hold.

	// Empty holds while the first MiB has nothing but the stamp.
	Empty bool `json:"empty,omitempty"`
	// Clearing holds while the first sector is zeros. It covers the moments in which the rest of the
	// first MiB is cleared or filled.
	Clearing bool     `json:"clearing,omitempty"`
	Layouts  []layout `json:"layouts,omitempty"`
}

// layout is what stays the same in a partition table when a partition grows or is added.
type layout struct {
	// ID is the table's, or else the SHA-256 of the first sector.
	ID string `json:"id"`
	// Starts are those of partitions, in bytes.
	Starts []int64 `json:"starts,omitempty"`
	// Root is the UUID of the file system at the first of Starts. Formatting it again changes that.
	Root string `json:"root,omitempty"`
}

func layoutOf(t Table, firstSector []byte) layout {
	if t.Kind == NoTable || t.Remnant {
		return layout{ID: fmt.Sprintf("%x", sha256.Sum256(firstSector[:512]))}
	}
	l := layout{ID: t.ID}
	for _, p := range t.Partitions[:min(len(t.Partitions), 12)] { // a record has no room for 128
		l.Starts = append(l.Starts, p.Start)
	}
	return l
}

func (r record) encode() ([]byte, error) {
	r.Stamp.Version = wire.StampVersion
	text, err := json.Marshal(r)
	if err != nil {
		return nil, err
	}
	if len(text) > checksumAt-jsonAt {
		return nil, fmt.Errorf("the stamp takes %d bytes, and has room for %d; shorten the cluster's or the machine's name", len(text), checksumAt-jsonAt)
	}
	raw := make([]byte, checksumAt, recordSize)
	copy(raw, stampMagic)
	le.PutUint32(raw[16:], wire.StampVersion)
	le.PutUint32(raw[20:], uint32(len(text)))
	copy(raw[jsonAt:], text)
	sum := sha256.Sum256(raw)
	return append(raw, sum[:]...), nil
}

// decodeStamp gives the first whole record, which is the newer one, or nil.
func decodeStamp(stamp []byte) (*record, error) {
	for raw := range slices.Chunk(stamp, recordSize) {
		if string(raw[:16]) != stampMagic {
			continue
		}
		version, length := le.Uint32(raw[16:]), le.Uint32(raw[20:])
		if version > wire.StampVersion {
			return nil, fmt.Errorf("a newer Slipway installed it (stamp version %d); upgrade Slipway, and build the installer again", version)
		}
		var r record
		if sha256.Sum256(raw[:checksumAt]) == [sha256.Size]byte(raw[checksumAt:]) && length <= checksumAt-jsonAt &&
			json.Unmarshal(raw[jsonAt:][:length], &r) == nil {
			return &r, nil
		}
	}
	return nil, nil
}

// slots are the places for a stamp. The second is the disk's very end, which growpart leaves free
// even with an MBR. The third is below a backup GPT.
func slots(size int64) []int64 {
	end := roundDown(size, stampSize)
	return []int64{usualSlot, end - stampSize, end - 64*kib}
}

// slotIsFree says whether a stamp can go where the disk holds content, and harm nothing.
func slotIsFree(at int64, content []byte, t Table, size int64) bool {
	slot := span{at, at + stampSize}
	if at < usualSlot || slot.end > size || slot.overlaps(t.extended) ||
		t.gpt != nil && (slot.overlaps(t.gpt.arraySpan()) || slot.overlaps(t.gpt.backupSpan(size))) {
		return false
	}
	for _, p := range t.Partitions {
		// GRUB fills its partition from the start, and needs less than half a MiB.
		if slot.overlaps(p.span()) && (p.Type != biosBootType || at-p.Start < 768*kib) {
			return false
		}
	}
	return isZero(content) || string(content[:16]) == stampMagic || string(content[recordSize:][:16]) == stampMagic
}

// Stamp gives the disk's stamp, or nil if it has none that still describes it.
func (d *Disk) Stamp() (*wire.Stamp, error) {
	for _, at := range slots(d.info.Size) {
		raw, err := read(d, at, stampSize)
		if err != nil {
			return nil, err
		}
		r, err := decodeStamp(raw)
		if err != nil {
			return nil, err
		}
		if r == nil {
			continue
		}
		if ok, err := d.matches(r); err != nil {
			return nil, err
		} else if ok {
			return &r.Stamp, nil
		}
	}
	return nil, nil
}

func (d *Disk) matches(r *record) (bool, error) {
	head, err := read(d, 0, usualSlot)
	if err != nil {
		return false, err
	}
	if r.Empty && isZero(head) || r.Clearing && isZero(head[:512]) {
		return true, nil
	}
	table, err := d.Table()
	if err != nil {
		return false, err
	}
	byStart := map[int64]Partition{}
	for _, p := range table.Partitions {
		byStart[p.Start] = p
	}
	for _, l := range r.Layouts {
		if l.ID != layoutOf(table, head).ID || slices.ContainsFunc(l.Starts, func(at int64) bool { return byStart[at].Size == 0 }) {
			continue
		}
		if l.Root == "" || len(l.Starts) == 0 {
			return true, nil
		}
		if root, err := d.Probe(byStart[l.Starts[0]]); err != nil || root.UUID == l.Root {
			return err == nil, err
		}
	}
	return false, nil
}
