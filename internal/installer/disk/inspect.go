//go:build linux

package disk

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"slipway.dev/slipway/internal/installer/wire"
)

const unknownData = "data of an unknown kind"

// blueStoreCopies are where Ceph keeps further copies of a device's label.
var blueStoreCopies = []int64{gib, 10 * gib, 100 * gib, 1000 * gib}

// inspect adds what the disk holds to its identity.
func (d *Disk) inspect() wire.Disk {
	info := d.info
	blank, digest, err := d.sample()
	if err == nil && !blank {
		info.Contents, err = d.describe()
	}
	if err != nil {
		info.Problem = "it can't be read: " + err.Error()
		return info
	}
	info.Blank, info.Digest = blank, digest
	if info.Stamp, err = d.Stamp(); err != nil {
		info.Problem = err.Error()
	}
	return info
}

// samples are the ranges that decide whether a disk is blank, in order.
func samples(size int64) []span {
	const ends, between, each = 4 * mib, 128, 64 * kib
	// The backup superblocks of ext with 1 KiB blocks, of btrfs, of XFS on a large disk, and of ext.
	places := append([]int64{8 * mib, 64 * mib, 256 * gib, 1024*gib - 4*kib}, blueStoreCopies...)
	for _, group := range []int64{1, 3, 5, 7, 9, 25, 27, 49, 81, 125} {
		places = append(places, group*128*mib)
	}
	for _, at := range places {
		places = append(places, at+mib) // in a first partition
	}
	for i := int64(1); i < between; i++ { // among them the quarters, where XFS has its own
		places = append(places, size/between*i)
	}
	all := []span{{0, ends}, {size - ends, size}}
	for _, at := range places {
		at = roundDown(at, 4*kib)
		all = append(all, span{at, at + each})
	}
	slices.SortFunc(all, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	var ranges []span
	rest := span{0, size}
	for _, s := range all {
		if s = s.within(rest); s.size() > 0 {
			ranges, rest.start = append(ranges, s), s.end
		}
	}
	return ranges
}

func (d *Disk) sample() (blank bool, digest string, err error) {
	hash := sha256.New()
	fmt.Fprintf(hash, "%q %q %q %d %d\n", d.info.Serial, d.info.WWN, d.info.Model, d.info.Size, d.info.SectorSize)
	if d.info.Serial == "" && d.info.WWN == "" {
		fmt.Fprintf(hash, "%q\n", d.info.Paths) // only its place tells it from its twin
	}
	blank = true
	buf := alignedBuffer(mib)
	for _, s := range samples(d.info.Size) {
		for at := s.start; at < s.end; at += mib {
			part := buf[:min(mib, s.end-at)]
			if _, err := d.medium.ReadAt(part, at); err != nil {
				return false, "", fmt.Errorf("at byte %d: %w", at, err)
			}
			if !isZero(part) {
				blank = false
				fmt.Fprintf(hash, "%d %d\n", at, len(part))
				hash.Write(part)
			}
		}
	}
	return blank, "sha256:" + hex.EncodeToString(hash.Sum(nil)), nil
}

// describe says what a disk that isn't blank holds.
func (d *Disk) describe() ([]string, error) {
	table, err := d.Table()
	if err != nil {
		return nil, err
	}
	whole, err := d.Probe(d.Whole())
	if err != nil {
		return nil, err
	}
	var lines []string
	if whole.Kind != "" || table.Kind == NoTable {
		lines = append(lines, whole.String())
	}
	switch {
	case table.Remnant:
		lines = append(lines, "the remains of a GPT")
	case table.Kind != NoTable && len(table.Partitions) == 0:
		lines = append(lines, fmt.Sprintf("a partition table (%s) with no partitions", table.Kind))
	}
	for _, p := range table.Partitions {
		content, err := d.Probe(p)
		if err != nil {
			return nil, err
		}
		what := content.String()
		if content.Kind == "" && p.Type == biosBootType {
			what = "BIOS boot code"
		}
		lines = append(lines, fmt.Sprintf("partition %d: %s, %s", p.Number, formatSize(p.Size), what))
	}
	return lines, nil
}

func formatSize(n int64) string { return humanize.IBytes(uint64(n)) }
