package iso

import (
	"fmt"
	"io"
)

// Contents is what an image boots.
type Contents struct {
	Arch string // amd64 or arm64
	// Kernel must have an EFI stub that honours the initrd argument.
	Kernel, Initrd []byte
}

// Write writes an image with no machine's arguments. The same contents give the same bytes.
//
// go-diskfs is not used, as it stamps the time on both file systems.
func Write(w io.Writer, c Contents) error {
	p, ok := platforms[c.Arch]
	if !ok {
		return fmt.Errorf("architecture %q is not amd64 or arm64", c.Arch)
	}
	args, err := encodeArgs(nil)
	if err != nil {
		return err
	}
	launcher, err := p.launcher(c.Kernel, args)
	if err != nil {
		return err
	}
	volume, err := fatVolume([]fatEntry{
		{name: "EFI", children: []fatEntry{
			{name: "BOOT", children: []fatEntry{{name: p.bootFile, data: launcher}}},
		}},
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
