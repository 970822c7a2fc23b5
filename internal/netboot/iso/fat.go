package iso

import (
	"encoding/binary"
	"errors"
	"fmt"
)

var le = binary.LittleEndian

const (
	diskSector   = 512
	fatEntrySize = 32
	rootEntries  = 512
	// The count of clusters alone makes a volume FAT16. These keep clear of
	// the limits, on which drivers disagree.
	minClusters = 4200
	maxClusters = 65000

	attrLabel  = 0x08
	attrFolder = 0x10
	fixedMedia = 0xf8
	endOfChain = 0xffff
	volumeID   = 0x534c4950
)

// fatEntry is a file, or a folder of at most 14 children.
type fatEntry struct {
	name     string // eight and three characters, with no dot
	data     []byte
	children []fatEntry
}

// fat is a FAT16 volume being filled. Every file is contiguous, which the
// overlay of arguments needs.
type fat struct {
	clusterSize int
	table, data []byte
	used        int // clusters
}

func fatVolume(root []fatEntry) ([]byte, error) {
	clusterSize := diskSector
	for ; clustersFor(root, clusterSize) > maxClusters; clusterSize *= 2 {
		if clusterSize == 32<<10 {
			return nil, errors.New("the kernel and initramfs exceed the 2 GB that the ISO can hold")
		}
	}
	clusters := max(clustersFor(root, clusterSize), minClusters)
	// Two entries are reserved, and rounding to a CD's sector adds up to three clusters.
	tableSize := roundUp(2*(2+clusters+3), diskSector)
	rootAt := diskSector + 2*tableSize
	clustersAt := rootAt + rootEntries*fatEntrySize
	volume := make([]byte, roundUp(clustersAt+clusters*clusterSize, cdSector))

	f := fat{clusterSize: clusterSize, table: volume[diskSector:][:tableSize], data: volume[clustersAt:]}
	le.PutUint16(f.table, 0xff00|fixedMedia)
	le.PutUint16(f.table[2:], endOfChain)
	copy(volume[rootAt:], append(fatRecord(Label, attrLabel, 0, 0), f.add(root, 0)...))
	copy(volume[diskSector+tableSize:], f.table)
	f.bootSector(volume)
	return volume, nil
}

func clustersFor(entries []fatEntry, clusterSize int) (n int) {
	for _, e := range entries {
		if n += roundUp(len(e.data), clusterSize) / clusterSize; e.children != nil {
			n += 1 + clustersFor(e.children, clusterSize)
		}
	}
	return n
}

func roundUp(n, unit int) int { return (n + unit - 1) / unit * unit }

// add stores entries, and returns their records for the folder at cluster parent.
func (f *fat) add(entries []fatEntry, parent int) (records []byte) {
	for _, e := range entries {
		if e.children != nil {
			first, space := f.allocate(f.clusterSize)
			dots := append(fatRecord(".", attrFolder, first, 0), fatRecord("..", attrFolder, parent, 0)...)
			copy(space, append(dots, f.add(e.children, first)...))
			records = append(records, fatRecord(e.name, attrFolder, first, 0)...)
			continue
		}
		first, space := f.allocate(len(e.data))
		copy(space, e.data)
		records = append(records, fatRecord(e.name, 0, first, len(e.data))...)
	}
	return records
}

func (f *fat) allocate(size int) (first int, space []byte) {
	if size == 0 {
		return 0, nil
	}
	first, space = f.used+2, f.data[f.used*f.clusterSize:][:size]
	f.used += roundUp(size, f.clusterSize) / f.clusterSize
	last := f.used + 1
	for c := first; c < last; c++ {
		le.PutUint16(f.table[2*c:], uint16(c+1))
	}
	le.PutUint16(f.table[2*last:], endOfChain)
	return first, space
}

func fatRecord(name string, attributes byte, cluster, size int) []byte {
	r := make([]byte, fatEntrySize)
	copy(r, fmt.Sprintf("%-11s", name))
	r[11] = attributes
	le.PutUint16(r[24:], 1<<5|1) // 1 January 1980
	le.PutUint16(r[26:], uint16(cluster))
	le.PutUint32(r[28:], uint32(size))
	return r
}

// bootSector fills in the BIOS parameter block.
func (f *fat) bootSector(volume []byte) {
	copy(volume, "\xeb\x3c\x90MSWIN4.1") // the name that Microsoft's specification advises
	le.PutUint16(volume[11:], diskSector)
	volume[13] = byte(f.clusterSize / diskSector)
	le.PutUint16(volume[14:], 1) // reserved sectors
	volume[16] = 2               // tables
	le.PutUint16(volume[17:], rootEntries)
	if sectors := len(volume) / diskSector; sectors <= 0xffff {
		le.PutUint16(volume[19:], uint16(sectors))
	} else {
		le.PutUint32(volume[32:], uint32(sectors))
	}
	volume[21] = fixedMedia
	le.PutUint16(volume[22:], uint16(len(f.table)/diskSector))
	le.PutUint16(volume[24:], 32) // sectors per track
	le.PutUint16(volume[26:], 64) // heads
	volume[36], volume[38] = 0x80, 0x29
	le.PutUint32(volume[39:], volumeID)
	copy(volume[43:], fmt.Sprintf("%-11sFAT16   %s", Label, nextBootDevice))
	copy(volume[510:], bootSignature)
}
