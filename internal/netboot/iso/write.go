package iso

import (
	"bytes"
	"errors"
	"fmt"
	"io"
)

// Contents is what an image boots.
type Contents struct {
	Arch string // amd64 or arm64
	// Loader is an EFI build of iPXE.
	Loader, Kernel, Initrd []byte
}

// ErrOldLoader is Write's error for an iPXE that would not read the script.
var ErrOldLoader = errors.New("iPXE is too old to read autoexec.ipxe, which it does since January 2021")

var bootFiles = map[string]string{"amd64": "BOOTX64 EFI", "arm64": "BOOTAA64EFI"}

// Write writes an image, whose script only says that it has no settings yet.
// The same contents give the same bytes. After ErrOldLoader nothing is written.
//
// go-diskfs is not used, as it stamps the time on both file systems.
func Write(w io.Writer, c Contents) error {
	bootFile, ok := bootFiles[c.Arch]
	if !ok {
		return fmt.Errorf("architecture %q is not amd64 or arm64", c.Arch)
	}
	// Builds before 2022 have the name only as firmware spells it.
	if !bytes.Contains(c.Loader, []byte(scriptName)) && !bytes.Contains(c.Loader, ucs2(scriptName)) {
		return ErrOldLoader
	}
	volume, err := fatVolume([]fatEntry{
		{name: "EFI", children: []fatEntry{
			{name: "BOOT", children: []fatEntry{{name: bootFile, data: c.Loader}}},
		}},
		// Every iPXE looks in the root; only newer ones look beside themselves.
		{name: "AUTOEX~1IPX", longName: scriptName, data: pad(blankLines)},
		{name: "VMLINUZ", data: c.Kernel},
		{name: "INITRD  IMG", data: c.Initrd},
	})
	if err != nil {
		return err
	}
	if _, err := w.Write(frontMatter(len(volume))); err != nil {
		return err
	}
	_, err = w.Write(volume)
	return err
}

const scriptName = "autoexec.ipxe"

func ucs2(ascii string) []byte {
	var wide []byte
	for _, c := range []byte(ascii) {
		wide = append(wide, c, 0)
	}
	return wide
}
