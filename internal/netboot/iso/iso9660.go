package iso

import (
	"encoding/binary"
	"fmt"
	"io"
	"strings"
)

const cdSector = 2048

// The image's layout, in sectors of a CD. The FAT volume runs to the end.
const (
	primarySector = 16 + iota
	bootRecordSector
	terminatorSector
	littlePathSector
	bigPathSector
	rootSector
	catalogSector
	fatSector = 32
)

const (
	primaryMagic  = "\x01CD001\x01"
	bootSignature = "\x55\xaa"
	efiSystem     = 0xef // as a partition's type and as El Torito's platform
	// nextBootDevice is x86 code that hands back to a BIOS: int 18h, then halt.
	nextBootDevice = "\xcd\x18\xf4\xeb\xfd"
)

// frontMatter is all that comes before the FAT volume: a partition table that
// leads to it on a stick, and ISO 9660 (ECMA-119) with El Torito for a CD.
func frontMatter(fatSize int) []byte {
	front := make([]byte, fatSector*cdSector)
	sector := func(n int) []byte { return front[n*cdSector:][:cdSector] }

	partitionTable(front, fatSize)
	primaryDescriptor(sector(primarySector), fatSector+fatSize/cdSector)
	copy(sector(bootRecordSector), "\x00CD001\x01EL TORITO SPECIFICATION")
	le.PutUint32(sector(bootRecordSector)[71:], catalogSector)
	copy(sector(terminatorSector), "\xffCD001\x01")
	pathTable(sector(littlePathSector), le)
	pathTable(sector(bigPathSector), binary.BigEndian)

	root := sector(rootSector)
	root = root[directoryRecord(root, "\x00", rootSector, cdSector):]
	root = root[directoryRecord(root, "\x01", rootSector, cdSector):]
	directoryRecord(root, "EFI.IMG;1", fatSector, fatSize)
	bootCatalog(sector(catalogSector))
	return front
}

// partitionTable is an MBR, since a GPT's backup would be misplaced on any stick.
func partitionTable(b []byte, fatSize int) {
	copy(b, nextBootDevice)
	le.PutUint32(b[440:], volumeID)
	// Active, with the CHS addresses that mean "see the LBA".
	copy(b[446:], []byte{0x80, 0xfe, 0xff, 0xff, efiSystem, 0xfe, 0xff, 0xff})
	le.PutUint32(b[454:], fatSector*cdSector/diskSector)
	le.PutUint32(b[458:], uint32(fatSize/diskSector))
	copy(b[510:], bootSignature)
}

func primaryDescriptor(b []byte, sectors int) {
	copy(b, primaryMagic)
	copy(b[8:], fmt.Sprintf("%32s%-32s", "", Label))
	both32(b[80:], sectors)
	both16(b[120:], 1) // volumes in the set
	both16(b[124:], 1) // this one's number
	both16(b[128:], cdSector)
	both32(b[132:], 10) // the path table's size
	le.PutUint32(b[140:], littlePathSector)
	binary.BigEndian.PutUint32(b[148:], bigPathSector)
	directoryRecord(b[156:], "\x00", rootSector, cdSector)
	copy(b[190:], strings.Repeat(" ", 623))                         // no publisher and the like
	copy(b[813:], strings.Repeat("0000000000000000\x00", 4)+"\x01") // no dates; version 1
}

// declaredSize is the size that an image claims, or 0 if it is not ISO 9660.
func declaredSize(r io.ReaderAt) int64 {
	b := make([]byte, 84)
	if _, err := r.ReadAt(b, primarySector*cdSector); err != nil || !strings.HasPrefix(string(b), primaryMagic) {
		return 0
	}
	return int64(le.Uint32(b[80:])) * cdSector
}

func pathTable(b []byte, order binary.ByteOrder) {
	b[0] = 1 // the length of the root's name
	order.PutUint32(b[2:], rootSector)
	order.PutUint16(b[6:], 1) // it is its own parent
}

// directoryRecord returns the record's length. name must have an odd one.
func directoryRecord(b []byte, name string, sector, size int) int {
	b[0] = byte(33 + len(name))
	both32(b[2:], sector)
	both32(b[10:], size)
	copy(b[18:], []byte{80, 1, 1}) // 1 January 1980
	if sector == rootSector {
		b[25] = 2 // a folder
	}
	both16(b[28:], 1)
	b[32] = byte(len(name))
	copy(b[33:], name)
	return int(b[0])
}

func bootCatalog(b []byte) {
	b[0], b[1] = 1, efiSystem
	copy(b[30:], bootSignature)
	var sum uint16
	for at := 0; at < 32; at += 2 {
		sum += le.Uint16(b[at:])
	}
	le.PutUint16(b[28:], -sum)

	b[32] = 0x88 // bootable, with no emulation
	// The count of sectors can't express more than 32 MiB. To UEFI, 1 means "up to the end".
	le.PutUint16(b[38:], 1)
	le.PutUint32(b[40:], fatSector)
}

func both16(b []byte, n uint16) {
	le.PutUint16(b, n)
	binary.BigEndian.PutUint16(b[2:], n)
}

func both32(b []byte, n int) {
	le.PutUint32(b, uint32(n))
	binary.BigEndian.PutUint32(b[4:], uint32(n))
}
