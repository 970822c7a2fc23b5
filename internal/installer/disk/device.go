//go:build linux

package disk

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"unsafe"

	"golang.org/x/sys/unix"

	"slipway.dev/slipway/internal/installer/wire"
)

const (
	kib = 1 << 10
	mib = 1 << 20
	gib = 1 << 30
)

var le = binary.LittleEndian

// medium takes whole sectors, in buffers from alignedBuffer.
type medium interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
	// Zero makes a range read back as zeros.
	Zero(s span) error
	Sync() error
}

// span is the bytes from start up to end.
type span struct{ start, end int64 }

func (s span) size() int64          { return s.end - s.start }
func (s span) within(o span) span   { return span{max(s.start, o.start), min(s.end, o.end)} }
func (s span) overlaps(o span) bool { return s.within(o).size() > 0 }

// Disk is an open disk. Its reads bypass the page cache.
type Disk struct {
	info   wire.Disk
	block  sysDir
	dev    string
	medium medium
}

// Open opens a disk, such as /dev/sda, for reading.
func Open(sys, dev, device string) (*Disk, error) {
	return open(sys, dev, kernelName(device), os.O_RDONLY)
}

func open(sys, dev, name string, flag int) (*Disk, error) {
	d := &Disk{info: identify(sys, name), block: sysDir(filepath.Join(sys, "block", name)), dev: dev}
	if d.info.Size == 0 {
		return nil, fmt.Errorf("the machine has no disk %s", d.info.Device)
	}
	if d.sector() < 512 || stampSize%d.sector() != 0 {
		return nil, fmt.Errorf("%s has sectors of %d bytes; format it with 512 or 4096", d.info.Device, d.sector())
	}
	f, err := openFile(devicePath(dev, name), flag)
	if err != nil {
		return nil, err
	}
	if size, err := f.Seek(0, io.SeekEnd); err != nil || size != d.info.Size {
		_ = f.Close()
		return nil, fmt.Errorf("%s has %d bytes, but the kernel lists it with %d", d.info.Device, size, d.info.Size)
	}
	d.medium = f
	return d, nil
}

// Info gives the disk's identity, without what it holds.
func (d *Disk) Info() wire.Disk { return d.info }

// Close lets go of the disk.
func (d *Disk) Close() error { return d.medium.Close() }

func (d *Disk) sector() int64 { return int64(d.info.SectorSize) }
func (d *Disk) all() span     { return span{0, d.info.Size} }

// Whole is the disk as partition 0.
func (d *Disk) Whole() Partition { return Partition{Size: d.info.Size} }

// ReadAt reads at any offset and length.
func (d *Disk) ReadAt(p []byte, off int64) (int, error) {
	end := min(off+int64(len(p)), d.info.Size)
	if off < 0 || off >= end {
		return 0, io.EOF
	}
	start := roundDown(off, d.sector())
	buf := alignedBuffer(roundUp(end, d.sector()) - start)
	if _, err := d.medium.ReadAt(buf, start); err != nil {
		return 0, fmt.Errorf("at byte %d: %w", start, err)
	}
	n := copy(p, buf[off-start:end-start])
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}

// file is a block device, or a plain file that stands for one.
type file struct {
	*os.File
	isDevice bool
}

func openFile(path string, flag int) (*file, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	isDevice := info.Mode().Type() == os.ModeDevice
	if isDevice {
		flag |= unix.O_DIRECT
	} else if flag &^= unix.O_EXCL; !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a block device", path)
	}
	f, err := os.OpenFile(path, flag, 0)
	if err != nil {
		return nil, err
	}
	return &file{f, isDevice}, nil
}

// Zero leaves it to the kernel, which writes zeros itself where the disk has no faster, sure way.
func (f *file) Zero(s span) error {
	if !f.isDevice {
		return os.NewSyscallError("fallocate", unix.Fallocate(int(f.Fd()), unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, s.start, s.size()))
	}
	arg := [2]int64{s.start, s.size()}
	return f.ioctl("BLKZEROOUT", unix.BLKZEROOUT, unsafe.Pointer(&arg))
}

func (f *file) ioctl(name string, request uintptr, arg unsafe.Pointer) error {
	for {
		switch _, _, errno := unix.Syscall(unix.SYS_IOCTL, f.Fd(), request, uintptr(arg)); errno {
		case 0:
			return nil
		case unix.EINTR:
		default:
			return &os.PathError{Op: name, Path: f.Name(), Err: errno}
		}
	}
}

// alignedBuffer starts on a page, as O_DIRECT needs.
func alignedBuffer(size int64) []byte {
	const page = 4096
	buf := make([]byte, size+page)
	skip := int64(-uintptr(unsafe.Pointer(&buf[0])) % page)
	return buf[skip : skip+size : skip+size]
}

func roundDown(n, unit int64) int64 { return n - n%unit }
func roundUp(n, unit int64) int64   { return roundDown(n+unit-1, unit) }

func isZero(b []byte) bool {
	return len(b) == 0 || b[0] == 0 && bytes.Equal(b[1:], b[:len(b)-1])
}

// read gives zeros for what lies beyond the end of r. Any other failure is an error.
func read(r io.ReaderAt, off, size int64) ([]byte, error) {
	buf := make([]byte, size)
	if off < 0 {
		return buf, nil
	}
	if _, err := r.ReadAt(buf, off); err != nil && err != io.EOF { // a wrapped EOF is a disk that has shrunk
		return nil, err
	}
	return buf, nil
}
