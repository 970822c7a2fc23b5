//go:build linux

package disk

import (
	"bytes"
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"slipway.dev/slipway/internal/installer/wire"
)

// Target is the disk of an install. Its first write is the unfinished stamp, which it keeps valid
// through every later one, until Finish.
type Target struct {
	*Disk
	stamp wire.Stamp
}

// Claim opens a disk exclusively, provided that it is as it was inspected. It writes nothing.
func Claim(sys, dev string, want wire.Disk, stamp wire.Stamp) (*Target, error) {
	d, err := open(sys, dev, kernelName(want.Device), os.O_RDWR|unix.O_EXCL)
	if errors.Is(err, unix.EBUSY) {
		return nil, fmt.Errorf("%s is in use: it is mounted, or part of an array", want.Device)
	} else if err != nil {
		return nil, err
	}
	switch now := d.inspect(); {
	case now.Problem != "":
		err = fmt.Errorf("can't install on %s: %s", want.Device, now.Problem)
	case now.Digest != want.Digest:
		err = fmt.Errorf("%s is not as it was when the install was approved; nothing was written, so run apply again to see what it holds", want.Device)
	default:
		return &Target{d, stamp}, nil
	}
	return nil, errors.Join(err, d.Close())
}

// SectorSize is the logical one, in bytes.
func (t *Target) SectorSize() int64 { return t.sector() }

// Begin puts the unfinished stamp on a disk whose partitions stay, in a place that nothing uses. Call
// it again after anything that may have changed them.
func (t *Target) Begin() error {
	table, at, err := t.freeSlot()
	if err != nil {
		return err
	}
	return t.writeStamp(at, record{Stamp: t.stamp, Layouts: []layout{layoutOf(table, nil)}})
}

// Finish flushes the disk, and then writes the finished stamp. That counts for as long as the
// partition table and the file system in root are the same ones.
func (t *Target) Finish(stamp wire.Stamp, root Partition) error {
	table, at, err := t.freeSlot()
	if err != nil {
		return err
	}
	content, err := t.Probe(root)
	if err != nil {
		return err
	}
	if err := t.medium.Sync(); err != nil {
		return err
	}
	return t.writeStamp(at, record{Stamp: stamp, Layouts: []layout{{ID: table.ID, Starts: []int64{root.Start}, Root: content.UUID}}})
}

func (t *Target) freeSlot() (Table, int64, error) {
	table, err := t.Table()
	if err != nil {
		return Table{}, 0, err
	}
	if table.Kind == NoTable || table.Remnant {
		return Table{}, 0, errors.New("the disk has no partition table; write an image to the whole disk first")
	}
	for _, at := range slots(t.info.Size) {
		content, err := read(t, at, stampSize)
		if err != nil {
			return Table{}, 0, err
		}
		if slotIsFree(at, content, table, t.info.Size) {
			return table, at, nil
		}
	}
	return Table{}, 0, errors.New("the disk has no room for the install's stamp: the end of its first MiB and its last 64 KiB are both in use")
}

// writeStamp replaces the two records in turn, so that one is whole at all times.
func (t *Target) writeStamp(at int64, r record) error {
	raw, err := r.encode()
	if err != nil {
		return err
	}
	stamp := bytes.Repeat(raw, 2)
	step := max(recordSize, t.sector()) // a disk writes a sector whole or not at all
	for off := int64(0); off < stampSize; off += step {
		if err := t.writeDurably(stamp[off:off+step], at+off); err != nil {
			return fmt.Errorf("write the stamp: %w", err)
		}
	}
	return nil
}

// write takes whole sectors in any buffer.
func (t *Target) write(data []byte, at int64) error {
	if len(data) == 0 {
		return nil
	}
	buf := alignedBuffer(int64(len(data)))
	copy(buf, data)
	_, err := t.medium.WriteAt(buf, at)
	return err
}

func (t *Target) writeDurably(data []byte, at int64) error {
	if err := t.write(data, at); err != nil {
		return err
	}
	return t.medium.Sync()
}

// zero clears those parts of the ranges that lie within bounds, and flushes the disk.
func (t *Target) zero(bounds span, ranges ...span) error {
	for _, s := range ranges {
		if s = s.within(bounds); s.size() > 0 {
			if err := t.medium.Zero(s); err != nil {
				return err
			}
		}
	}
	return t.medium.Sync()
}

// signatureSpans are where the formats that a disk or a partition may have held mark it as theirs.
func signatureSpans(s span) []span {
	const ends = 8 * mib // LUKS 2 has its second header as far in as 4 MiB
	spans := []span{{s.start, s.start + ends}, {s.end - ends, s.end}}
	for _, at := range blueStoreCopies {
		spans = append(spans, span{s.start + at, s.start + at + 4*kib})
	}
	for i := range spans {
		spans[i] = spans[i].within(s)
	}
	return spans
}
