//go:build linux

package disk

import (
	"errors"
	"fmt"
	"os"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Node gives the path of a partition's device, once sure that the kernel means the same bytes by it.
func (d *Disk) Node(p Partition) (string, error) {
	for _, part := range d.block.glob(d.block.name() + "*") {
		if part.number("partition") == int64(p.Number) && part.number("start")*512 == p.Start && part.number("size")*512 == p.Size {
			return devicePath(d.dev, part.name()), nil
		}
	}
	return "", fmt.Errorf("the kernel doesn't show partition %d of %s as the partition table has it", p.Number, d.info.Device)
}

// Lend gives up the exclusive hold while use runs, since the kernel mounts no partition of a disk
// that is held. Getting it back also proves that nothing is still mounted.
func (t *Target) Lend(use func() error) error {
	table, err := t.Table()
	if err != nil {
		return err
	}
	for _, p := range table.Partitions {
		if _, err := t.Node(p); err != nil {
			if err := t.rereadTable(); err != nil {
				return err
			}
			break
		}
	}
	if err := t.reopen(os.O_RDONLY); err != nil {
		return err
	}
	err = use()
	return errors.Join(err, whileBusy(func() error { return t.reopen(os.O_RDWR | unix.O_EXCL) }))
}

// reopen keeps the disk open throughout, so that its name can't pass to another.
func (t *Target) reopen(flag int) error {
	f, err := openFile(devicePath(t.dev, t.block.name()), flag)
	if err != nil {
		return err
	}
	old := t.medium
	t.medium = f
	return old.Close()
}

// rereadTable makes the kernel's partitions those of the table.
func (t *Target) rereadTable() error {
	f, ok := t.medium.(*file)
	if !ok || !f.isDevice {
		return nil
	}
	if err := whileBusy(func() error { return f.ioctl("BLKRRPART", unix.BLKRRPART, nil) }); err != nil {
		return fmt.Errorf("read the partition table again: %w", err)
	}
	table, err := t.Table()
	if err != nil {
		return err
	}
	for _, p := range table.Partitions {
		if _, err := t.Node(p); err == nil {
			continue
		}
		// A kernel may be built without this kind of table. If it refuses the partition, Node says so.
		part := &unix.BlkpgPartition{Start: p.Start, Length: p.Size, Pno: int32(p.Number)}
		arg := unix.BlkpgIoctlArg{Op: unix.BLKPG_ADD_PARTITION, Datalen: int32(unsafe.Sizeof(*part)), Data: (*byte)(unsafe.Pointer(part))}
		_ = f.ioctl("BLKPG", unix.BLKPG, unsafe.Pointer(&arg))
	}
	return nil
}

// whileBusy allows for the kernel, which lets go of a device a moment after its last user has.
func whileBusy(try func() error) error {
	for range 100 {
		if err := try(); !errors.Is(err, unix.EBUSY) {
			return err
		}
		time.Sleep(50 * time.Millisecond)
	}
	return try()
}
