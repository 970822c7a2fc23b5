package iso

import (
	"bytes"
	"debug/pe"
	"encoding/binary"
)

// The launcher is the EFI program that the firmware starts. It holds the kernel
// and its arguments, and hands the one the other; the kernel then reads the
// initramfs from the same volume. It also stops the firmware's watchdog, as
// slow virtual media can take more than its five minutes.
//
// Nothing in the distributions' packages can do this. Firmware passes no
// arguments from removable media, and an iPXE from before March 2026 starts no
// program unless it has opened a NIC, of which it may see none.

// The sections' places, in the file and in memory alike.
const (
	pageSize = 0x1000
	textAt   = 1 * pageSize
	dataAt   = 2 * pageSize
)

// Places in .data, which the code has built in.
const (
	kernelSizeAt = 0x20 // after the two GUIDs
	argsAt       = 0x100
	kernelAt     = 0x2000
)

// EFI_LOADED_IMAGE_DEVICE_PATH_PROTOCOL and EFI_LOADED_IMAGE_PROTOCOL, of UEFI's section 9.
const (
	devicePathGUID  = "\x7e\x15\x62\xbc\x33\x3e\xec\x4f\x99\x20\x2d\x3b\x36\xd7\x50\xdf"
	loadedImageGUID = "\xa1\x31\x1b\x5b\x62\x95\xd2\x11\x8e\x3f\x00\xa0\xc9\x69\x72\x3b"
)

type platform struct {
	bootFile string // as FAT stores it
	machine  uint16
	code     []byte
}

var platforms = map[string]platform{
	"amd64": {"BOOTX64 EFI", pe.IMAGE_FILE_MACHINE_AMD64, launcherAMD64},
	"arm64": {"BOOTAA64EFI", pe.IMAGE_FILE_MACHINE_ARM64, launcherARM64},
}

// launcher returns a PE32+ file. Its code runs at any address, so it has no relocations.
func (p platform) launcher(kernel, args []byte) ([]byte, error) {
	dataSize := uint32(roundUp(kernelAt+len(kernel), pageSize))
	file := make([]byte, dataAt+dataSize)
	copy(file[textAt:], p.code)

	data := file[dataAt:]
	copy(data, devicePathGUID+loadedImageGUID)
	le.PutUint64(data[kernelSizeAt:], uint64(len(kernel)))
	copy(data[argsAt-len(argsHead):], argsHead)
	copy(data[argsAt:], args)
	copy(data[argsAt+argsSize:], argsTail)
	copy(data[kernelAt:], kernel)

	const signatureAt = 0x40
	copy(file, "MZ")
	le.PutUint32(file[0x3c:], signatureAt)
	var headers bytes.Buffer
	err := binary.Write(&headers, le, struct {
		Signature [4]byte
		File      pe.FileHeader
		Optional  pe.OptionalHeader64
		Sections  [2]pe.SectionHeader32
	}{
		[4]byte{'P', 'E'},
		pe.FileHeader{
			Machine: p.machine, NumberOfSections: 2, SizeOfOptionalHeader: uint16(binary.Size(pe.OptionalHeader64{})),
			Characteristics: pe.IMAGE_FILE_EXECUTABLE_IMAGE | pe.IMAGE_FILE_LARGE_ADDRESS_AWARE,
		},
		pe.OptionalHeader64{
			Magic: 0x20b, Subsystem: pe.IMAGE_SUBSYSTEM_EFI_APPLICATION, NumberOfRvaAndSizes: 16,
			AddressOfEntryPoint: textAt, BaseOfCode: textAt, SizeOfCode: pageSize, SizeOfInitializedData: dataSize,
			SectionAlignment: pageSize, FileAlignment: pageSize, SizeOfHeaders: textAt, SizeOfImage: uint32(len(file)),
		},
		[2]pe.SectionHeader32{
			section(".text", textAt, pageSize, pe.IMAGE_SCN_CNT_CODE|pe.IMAGE_SCN_MEM_EXECUTE),
			section(".data", dataAt, dataSize, pe.IMAGE_SCN_CNT_INITIALIZED_DATA|pe.IMAGE_SCN_MEM_WRITE),
		},
	})
	copy(file[signatureAt:], headers.Bytes())
	return file, err
}

func section(name string, at, size, flags uint32) pe.SectionHeader32 {
	s := pe.SectionHeader32{VirtualAddress: at, PointerToRawData: at, VirtualSize: size, SizeOfRawData: size, Characteristics: flags | pe.IMAGE_SCN_MEM_READ}
	copy(s.Name[:], name)
	return s
}
