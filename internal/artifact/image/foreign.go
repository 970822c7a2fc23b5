package image

import (
	"bytes"
	"net/http"
	"strings"
)

const (
	convertAdvice = "; convert it with `qemu-img convert -O qcow2`"
	unpackAdvice  = "; unpack it, and name the image that is inside"

	vhdMagic = "conectix"
	vhd      = "a VHD image" + convertAdvice
)

// foreignFormats are the files that get mistaken for a usable image.
var foreignFormats = []struct {
	offset      int
	magic, what string
}{
	{0, "KDMV", "a VMDK image" + convertAdvice},
	{0, "# Disk DescriptorFile", "a VMDK descriptor" + convertAdvice},
	{0, vhdMagic, vhd},
	{0, "vhdxfile", "a VHDX image" + convertAdvice},
	{64, "\x7f\x10\xda\xbe", "a VDI image" + convertAdvice},
	{0, "QED\x00", "a QED image" + convertAdvice},
	{257, "ustar", "a tar archive" + unpackAdvice},
	{0, "PK\x03\x04", "a zip archive" + unpackAdvice},
	{0, "7z\xbc\xaf\x27\x1c", "a 7z archive" + unpackAdvice},
	{0, "\x04\x22\x4d\x18", "LZ4 data; use gzip, xz, bzip2 or zstd"},
	{0, "LUKS\xba\xbe", "an encrypted LUKS volume"},
	{0, "version https://git-lfs", "a Git LFS pointer; fetch the file that it stands for"},
}

// foreignFormat describes a file that is certainly something else, and is empty otherwise.
func foreignFormat(head []byte) string {
	for _, f := range foreignFormats {
		if at(head, f.offset, f.magic) {
			return f.what
		}
	}
	if c := codecOf(head); c != nil {
		return "a file that was compressed twice, first with " + c.name
	}
	return ""
}

// unpartitioned describes a file that has no partition table.
func unpartitioned(head []byte) string {
	switch kind := http.DetectContentType(head); {
	case at(head, 16*2048+1, "CD001"):
		return "an ISO 9660 CD with no partition table; use the distribution's cloud image"
	case bytes.Equal(head, zeros[:len(head)]):
		return "a blank disk, which starts with nothing but zeros"
	case strings.HasPrefix(kind, "text/html"):
		return "an HTML page; check that the URL leads to the file itself, with no login page before it"
	case strings.HasPrefix(kind, "text/"):
		return "text"
	}
	return "data with neither a partition table nor a known file system"
}
