//go:build linux

package disk

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// FAT lists the folders of a FAT file system, which the installer's kernel may be unable to mount.
type FAT struct {
	r           io.ReaderAt
	bits        int64 // of an entry in the allocation table
	table       int64
	root        span // FAT12 and FAT16 have it before the clusters
	rootCluster int64
	clusterSize int64
	clusters    int64
}

// FATEntry is a file or a folder. The zero value is the root.
type FATEntry struct {
	Name    string
	IsFile  bool
	cluster int64
}

// OpenFAT reads the boot sector of a FAT12, FAT16 or FAT32 file system.
func OpenFAT(r io.ReaderAt) (*FAT, error) {
	b, err := read(r, 0, 512)
	if err != nil {
		return nil, err
	}
	// Each size has a field of 16 bits, and one of 32 that counts if that is zero.
	either := func(short, long int) int64 {
		if n := le.Uint16(b[short:]); n != 0 {
			return int64(n)
		}
		return int64(le.Uint32(b[long:]))
	}
	sector := int64(le.Uint16(b[11:]))
	if !slices.Contains([]int64{512, 1024, 2048, 4096}, sector) || b[13] == 0 || b[16] == 0 {
		return nil, errors.New("it holds no FAT file system")
	}
	f := &FAT{r: r, bits: 16, table: int64(le.Uint16(b[14:])) * sector, clusterSize: int64(b[13]) * sector}
	f.root.start = f.table + int64(b[16])*either(22, 36)*sector
	f.root.end = f.root.start + roundUp(int64(le.Uint16(b[17:]))*32, sector)
	f.clusters = (either(19, 32)*sector - f.root.end) / f.clusterSize
	if le.Uint16(b[22:]) == 0 {
		f.bits, f.rootCluster = 32, int64(le.Uint32(b[44:]))
	} else if f.clusters < 4085 {
		f.bits = 12
	}
	return f, nil
}

// List gives what is in a folder.
func (f *FAT) List(dir FATEntry) ([]FATEntry, error) {
	data, err := f.readFolder(dir.cluster)
	if err != nil {
		return nil, err
	}
	const deleted, longName, volumeLabel, folder = 0xe5, 0x0f, 0x08, 0x10
	var entries []FATEntry
	var long []byte
	for e := range slices.Chunk(data, 32) {
		switch attr := e[11]; {
		case e[0] == 0:
			return entries, nil
		case e[0] != deleted && attr&0x3f == longName:
			long = slices.Concat(e[1:11], e[14:26], e[28:32], long) // the last piece comes first
			continue
		case e[0] != deleted && e[0] != '.' && attr&volumeLabel == 0:
			entry := FATEntry{Name: utf16Text(long), IsFile: attr&folder == 0, cluster: int64(le.Uint16(e[26:]))}
			if f.bits == 32 {
				entry.cluster |= int64(le.Uint16(e[20:])) << 16
			}
			if entry.Name == "" {
				entry.Name = shortName(e)
			}
			entries = append(entries, entry)
		}
		long = nil
	}
	return entries, nil
}

func shortName(e []byte) string {
	const lowerBase, lowerExtension = 0x08, 0x10
	base, extension := printable(e[:8]), printable(e[8:11])
	if e[12]&lowerBase != 0 {
		base = strings.ToLower(base)
	}
	if e[12]&lowerExtension != 0 {
		extension = strings.ToLower(extension)
	}
	return strings.TrimSuffix(base+"."+extension, ".")
}

func (f *FAT) readFolder(cluster int64) ([]byte, error) {
	if cluster == 0 {
		if cluster = f.rootCluster; f.bits != 32 {
			return read(f.r, f.root.start, f.root.size())
		}
	}
	const maxFolder = 65536 * 32
	var data []byte
	for cluster >= 2 && cluster < f.clusters+2 {
		if len(data) >= maxFolder {
			return nil, fmt.Errorf("its FAT is damaged: a folder loops at cluster %d", cluster)
		}
		part, err := read(f.r, f.root.end+(cluster-2)*f.clusterSize, f.clusterSize)
		if err != nil {
			return nil, err
		}
		data = append(data, part...)
		bit := cluster * f.bits
		next, err := read(f.r, f.table+bit/8, 4)
		if err != nil {
			return nil, err
		}
		cluster = int64(le.Uint32(next)) >> (bit % 8) & (1<<min(f.bits, 28) - 1)
	}
	return data, nil
}
