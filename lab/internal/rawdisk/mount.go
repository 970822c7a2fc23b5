package rawdisk

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"time"

	"golang.org/x/sys/unix"

	"slipway.dev/slipway/lab/internal/flock"
)

// MountRoot checks a disk's root file system, grows it to the end of the disk, and mounts it on target.
// Its loop device goes when the mount does.
func MountRoot(disk, target string) error {
	root, err := growRoot(disk)
	if err != nil {
		return err
	}
	loop, err := attach(disk, root)
	if err != nil {
		return fmt.Errorf("attach a loop device: %w", err)
	}
	defer loop.Close()
	const repaired = 1
	fsck := exec.Command("e2fsck", "-p", loop.Name())
	if err := run(fsck); err != nil && fsck.ProcessState.ExitCode() != repaired {
		return err
	}
	// Before the mount, because growing a mounted one needs CAP_SYS_RESOURCE, which root may lack.
	if err := run(exec.Command("resize2fs", "-f", loop.Name())); err != nil {
		return err
	}
	return mount(loop, target)
}

// MountWhole mounts a disk that is one file system, made by [Holding].
func MountWhole(disk, target string) error {
	loop, err := attach(disk, partition{})
	if err != nil {
		return fmt.Errorf("attach a loop device: %w", err)
	}
	defer loop.Close()
	return mount(loop, target)
}

func mount(loop *os.File, target string) error {
	// A power cut leaves the machine's page cache as it is, so nothing has to reach the real disk.
	return unix.Mount(loop.Name(), target, "ext4", 0, "nobarrier,noinit_itable")
}

// attach locks the disk. The loop device keeps the open file, and with it the lock, for as long as it lasts.
func attach(disk string, p partition) (*os.File, error) {
	backing, err := os.OpenFile(disk, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	defer backing.Close()
	if err := unix.Flock(int(backing.Fd()), unix.LOCK_EX); err != nil {
		return nil, err
	}
	control, err := os.Open("/dev/loop-control")
	if err != nil {
		return nil, err
	}
	defer control.Close()
	config := unix.LoopConfig{Fd: uint32(backing.Fd()), Info: unix.LoopInfo64{
		Offset: uint64(p.Start * sectorSize), Sizelimit: uint64(p.Size * sectorSize), Flags: unix.LO_FLAGS_AUTOCLEAR,
	}}
	for attempt := 0; ; attempt++ {
		n, err := unix.IoctlRetInt(int(control.Fd()), unix.LOOP_CTL_GET_FREE)
		if err != nil {
			return nil, err
		}
		loop, err := os.OpenFile(fmt.Sprint("/dev/loop", n), os.O_RDWR, 0)
		if err != nil {
			return nil, err
		}
		if err = unix.IoctlLoopConfigure(int(loop.Fd()), &config); err == nil {
			return loop, nil
		}
		_ = loop.Close()
		// Busy means that another process was given the same free device.
		if !errors.Is(err, unix.EBUSY) || attempt == 100 {
			return nil, err
		}
	}
}

// AwaitRelease returns once no loop device of [MountRoot] holds the disk, which need not exist. The kernel
// unmounts some time after a container's last process has gone.
func AwaitRelease(disk string) error {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	unlock, err := flock.Lock(ctx, disk)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return fmt.Errorf("the disk is still mounted: %w", err)
	}
	unlock()
	return nil
}
