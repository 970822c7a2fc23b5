// Package iso makes the installer's bootable image, and serves it with each
// machine's own kernel arguments.
//
// The image boots under UEFI, as a CD or written to a USB stick. Either way the
// firmware finds one FAT volume, with the initramfs and a launcher that holds
// the kernel. The arguments have a place of fixed size in the launcher, so
// replacing them moves nothing.
package iso

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
)

// Label is the name of both the ISO 9660 and the FAT volume.
const Label = "SLIPWAY"

const searchBuffer = 1 << 20

// Image is an open installer.iso. It is safe for concurrent use.
type Image struct {
	file       *os.File
	size, args int64
}

// Open finds the place of the kernel arguments in the image at path.
func Open(path string) (*Image, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("open the ISO: %w", err)
	}
	i := &Image{file: f}
	if err := i.inspect(); err != nil {
		_ = f.Close()
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return i, nil
}

func (i *Image) inspect() error {
	info, err := i.file.Stat()
	if err != nil {
		return err
	}
	i.size = info.Size()
	if want := declaredSize(i.file); i.size < want {
		return fmt.Errorf("the ISO is cut short, at %d of %d bytes; copy it again", i.size, want)
	}
	i.args, err = findArgs(i.file)
	return err
}

// findArgs reads windows that overlap so that one holds the place and both its marks.
func findArgs(r io.ReaderAt) (int64, error) {
	const span = len(argsHead) + argsSize + len(argsTail)
	buf := make([]byte, searchBuffer+span)
	for start := int64(0); ; start += searchBuffer {
		n, err := r.ReadAt(buf, start)
		if err != nil && err != io.EOF {
			return 0, err
		}
		for at := 0; ; at++ {
			next := bytes.Index(buf[at:n], []byte(argsHead))
			if at += next; next < 0 || at+span > n {
				break
			}
			if bytes.HasSuffix(buf[:at+span], []byte(argsTail)) {
				return start + int64(at+len(argsHead)), nil
			}
		}
		if err == io.EOF {
			return 0, errors.New("it has no place for a machine's settings; use an installer.iso that slipway installer build has made")
		}
	}
}

// For returns the image as it boots with these kernel arguments. Its size is the file's.
func (i *Image) For(args []string) (*io.SectionReader, error) {
	encoded, err := encodeArgs(args)
	if err != nil {
		return nil, err
	}
	return io.NewSectionReader(overlay{i.file, i.args, encoded}, 0, i.size), nil
}

// Close ends all readers that For has returned.
func (i *Image) Close() error { return i.file.Close() }

// overlay is base with patch in place of the bytes at offset.
type overlay struct {
	base   io.ReaderAt
	offset int64
	patch  []byte
}

func (o overlay) ReadAt(p []byte, off int64) (int, error) {
	n, err := o.base.ReadAt(p, off)
	from, to := max(off, o.offset), min(off+int64(n), o.offset+int64(len(o.patch)))
	if from < to {
		copy(p[from-off:to-off], o.patch[from-o.offset:])
	}
	return n, err
}
