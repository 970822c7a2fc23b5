//go:build linux

package disk

import (
	"context"
	"fmt"
)

// WriteImage replaces all that is on the disk. It refuses an image that doesn't suit the disk before
// it writes anything. The partition table and the boot code come last, once the image is verified.
func (t *Target) WriteImage(ctx context.Context, src Source) error {
	if src.Blob.RawSize > t.info.Size {
		return tooLarge(src, t.info.Device, t.info.Size)
	}
	s, err := openStream(src, t.sector())
	if err != nil {
		return err
	}
	f, err := t.fit(s)
	if err != nil {
		return err
	}
	if err := context.Cause(ctx); err != nil {
		return err
	}
	if err := t.erase(src.Blob.RawSize); err != nil {
		return fmt.Errorf("erase the disk: %w", err)
	}

	// Firmware looks for a backup GPT in the last sector, so that waits too.
	lastSector := span{t.info.Size - t.sector(), t.info.Size}
	var tail []byte
	err = t.copyBody(ctx, s, 0, func(c chunk) {
		clear(c.part(f.staleBackup))
		tail = append(tail, c.part(lastSector)...)
		clear(c.part(lastSector))
	})
	if err != nil {
		return err
	}
	head := s.head[:min(mib, len(s.head))]
	if f.table.gpt != nil {
		tail = f.table.gpt.fit(head, t.info.Size)
	}
	if err := t.commit(f, head, tail); err != nil {
		return fmt.Errorf("write the partition table: %w", err)
	}
	src.Progress(src.Blob.RawSize, src.Blob.RawSize)
	return t.rereadTable()
}

// Withdraw takes back what WriteImage wrote, so that nothing boots from the disk. The unfinished stamp stays.
func (t *Target) Withdraw() error {
	if err := t.erase(0); err != nil {
		return err
	}
	return t.rereadTable()
}

// part gives what the chunk has of a range.
func (c chunk) part(s span) []byte {
	if s = s.within(span{c.at, c.at + int64(len(c.data))}); s.size() > 0 {
		return c.data[s.start-c.at : s.end-c.at]
	}
	return nil
}

// erase stamps the disk, makes it unbootable, and clears the signatures that an image would leave.
func (t *Target) erase(imageSize int64) error {
	old, err := t.Table()
	if err != nil {
		return err
	}
	first, err := read(t, 0, 512)
	if err != nil {
		return err
	}
	if err := t.writeStamp(usualSlot, record{Stamp: t.stamp, Clearing: true, Layouts: []layout{layoutOf(old, first)}}); err != nil {
		return err
	}
	// One sector goes whole or not at all. After it, the stamp holds whatever else has gone.
	if err := t.zero(t.all(), span{0, t.sector()}); err != nil {
		return err
	}
	// The partitions go before the GPT that lists them, so that a second try can still find them.
	var spans []span
	for _, p := range old.Partitions {
		spans = append(spans, signatureSpans(p.span().within(t.all()))...)
	}
	if err := t.zero(span{max(mib, roundUp(imageSize, t.sector())), t.info.Size}, spans...); err != nil {
		return err
	}
	if err := t.zero(span{mib, t.info.Size}, signatureSpans(t.all())...); err != nil {
		return err
	}
	if err := t.zero(t.all(), span{0, usualSlot}); err != nil {
		return err
	}
	return t.writeStamp(usualSlot, record{Stamp: t.stamp, Empty: true})
}

// commit writes what was held back. The first sector, which makes the disk bootable, is last.
func (t *Target) commit(f fitting, head, tail []byte) error {
	if err := t.medium.Sync(); err != nil {
		return err
	}
	r := record{Stamp: t.stamp, Clearing: true, Layouts: []layout{layoutOf(f.table, head)}}
	if err := t.writeStamp(f.slot, r); err != nil {
		return err
	}
	if f.slot == usualSlot {
		head = head[:min(usualSlot, len(head))]
	} else {
		head = append(head, make([]byte, mib-len(head))...) // covers the stamp's old place
	}
	if err := t.write(tail, t.info.Size-int64(len(tail))); err != nil {
		return err
	}
	if err := t.writeDurably(head[t.sector():], t.sector()); err != nil {
		return err
	}
	if err := t.writeDurably(head[:t.sector()], 0); err != nil {
		return err
	}
	r.Clearing = false
	return t.writeStamp(f.slot, r)
}

// WritePartition replaces what is in one partition. Its first MiB, with the superblock, comes last,
// once the image is verified.
func (t *Target) WritePartition(ctx context.Context, number int, src Source) error {
	table, slot, err := t.freeSlot()
	if err != nil {
		return err
	}
	p, err := table.Partition(number)
	if err != nil {
		return err
	}
	if err := t.checkAlone(p, table, slot); err != nil {
		return err
	}
	if src.Blob.RawSize > p.Size {
		return tooLarge(src, fmt.Sprint("partition ", number), p.Size)
	}
	s, err := openStream(src, t.sector())
	if err != nil {
		return err
	}
	if err := context.Cause(ctx); err != nil {
		return err
	}
	if err := t.Begin(); err != nil {
		return err
	}
	if err := t.zero(p.span(), signatureSpans(p.span())...); err != nil {
		return err
	}
	if err := t.copyBody(ctx, s, p.Start, func(chunk) {}); err != nil {
		return err
	}
	if err := t.medium.Sync(); err != nil {
		return err
	}
	src.Progress(src.Blob.RawSize, src.Blob.RawSize)
	return t.writeDurably(s.head[:min(mib, len(s.head))], p.Start)
}

// checkAlone makes sure that filling a partition harms nothing else.
func (t *Target) checkAlone(p Partition, table Table, slot int64) error {
	usable := t.all()
	if h := table.gpt; h != nil {
		usable = usable.within(span{h.FirstUsable * h.sector, (h.LastUsable + 1) * h.sector})
	}
	if p.span().within(usable) != p.span() {
		return fmt.Errorf("partition %d reaches beyond the disk's usable sectors; repair the partition table", p.Number)
	}
	for _, other := range table.Partitions {
		if other.Number != p.Number && other.span().overlaps(p.span()) {
			return fmt.Errorf("partitions %d and %d overlap; repair the partition table", p.Number, other.Number)
		}
	}
	if p.span().overlaps(span{slot, slot + stampSize}) {
		return fmt.Errorf("partition %d holds the install's stamp, and can't take an image", p.Number)
	}
	return nil
}

func tooLarge(src Source, where string, size int64) error {
	return fmt.Errorf("the image takes %s (%d bytes), and %s has only %s (%d bytes)",
		formatSize(src.Blob.RawSize), src.Blob.RawSize, where, formatSize(size), size)
}
