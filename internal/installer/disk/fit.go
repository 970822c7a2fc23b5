//go:build linux

package disk

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
)

// fitting is how an image goes onto a disk.
type fitting struct {
	table Table
	// slot is where the stamp stays once the image is whole.
	slot int64
	// staleBackup is the image's own backup GPT, which is never written.
	staleBackup span
}

// fit checks, from its start alone, that an image suits the disk.
func (t *Target) fit(s *stream) (fitting, error) {
	size, rawSize := t.info.Size, s.Blob.RawSize
	table, err := imageTable(s.head, rawSize, t.sector())
	if err != nil {
		return fitting{}, err
	}
	f := fitting{table: table}
	end := table.extended.end
	for _, p := range table.Partitions {
		end = max(end, p.span().end)
	}
	if end > rawSize {
		return f, fmt.Errorf("the image is cut off: it has %d bytes, and its partitions reach to %d", rawSize, end)
	}
	if h := table.gpt; h != nil {
		if h.backupSpan(size).start < max(end, mib) {
			return f, errors.New("the image leaves no room on the disk for the backup GPT; choose a larger disk")
		}
		f.staleBackup = h.backupSpan((h.Other + 1) * h.sector).within(span{max(end, mib), size})
	}
	for _, f.slot = range slots(size) {
		content, err := read(bytes.NewReader(s.head), f.slot, stampSize)
		if err != nil {
			return f, err
		}
		if (f.slot == usualSlot || f.slot >= rawSize) && slotIsFree(f.slot, content, table, size) {
			return f, nil
		}
	}
	return f, errors.New("the image leaves no room for the install's stamp: it uses the end of its first MiB, and fills the disk; choose a larger disk")
}

// imageTable reads an image's partition table, which must count in the disk's sectors.
func imageTable(head []byte, rawSize, sector int64) (Table, error) {
	other := int64(512)
	if sector == 512 {
		other = 4096
	}
	r := bytes.NewReader(head)
	table, err := readTable(r, 0, sector) // with no size, it finds no backup
	if err != nil {
		return Table{}, err
	}
	rival, err := readTable(r, 0, other)
	if err != nil {
		return Table{}, err
	}
	// An MBR doesn't say what it counts in. Go by where its file systems turn up, or else by its length.
	fits := func(t Table) bool {
		return !slices.ContainsFunc(t.Partitions, func(p Partition) bool { return p.span().end > rawSize })
	}
	hasContent := func(t Table) bool {
		return slices.ContainsFunc(t.Partitions, func(p Partition) bool {
			content, _ := probe(io.NewSectionReader(r, p.Start, p.Size)) // memory can't fail
			return content.Kind != ""
		})
	}
	switch {
	case table.Kind == NoTable && rival.Kind == GPT,
		table.Kind == MBR && fits(rival) && !hasContent(table) && (hasContent(rival) || !fits(table)):
		return Table{}, fmt.Errorf("the image is made for sectors of %d bytes, and the disk has %d; use an image made for those, or another disk", other, sector)
	case table.Kind == NoTable || table.Remnant || len(table.Partitions) == 0 && table.extended.size() == 0:
		return Table{}, errors.New("the image has no partitions, or a damaged partition table; use the image of a whole disk")
	}
	return table, nil
}
