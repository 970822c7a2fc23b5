//go:build linux

package job

import (
	"bufio"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/sys/unix"

	"slipway.dev/slipway/internal/installer/disk"
	"slipway.dev/slipway/internal/installer/wire"
)

// LoadKexec loads the installed system's kernel, so that a reboot with LINUX_REBOOT_CMD_KEXEC starts
// it. It writes nothing, and leaves nothing mounted.
func LoadKexec(j wire.Job, env Env) error {
	return withKernel(j, env, func(kernel, initrd *os.File, cmdline string) error {
		fd, flags := -1, unix.KEXEC_FILE_NO_INITRAMFS
		if initrd != nil {
			fd, flags = int(initrd.Fd()), 0
		}
		return os.NewSyscallError("kexec_file_load", unix.KexecFileLoad(int(kernel.Fd()), fd, cmdline, flags))
	})
}

func withKernel(j wire.Job, env Env, load func(kernel, initrd *os.File, cmdline string) error) error {
	var k wire.Kexec
	if j.Leave.Kexec != nil {
		k = *j.Leave.Kexec
	}
	d, err := disk.Open(env.Sys, env.Dev, j.Disk.Device)
	if err != nil {
		return err
	}
	defer d.Close()
	if stamp, err := d.Stamp(); err != nil {
		return err
	} else if stamp == nil || stamp.Intent != j.Stamp.Intent || stamp.Finished.IsZero() {
		return fmt.Errorf("%s doesn't hold this install, finished", j.Disk.Device)
	}
	all, err := volumes(d)
	if err != nil {
		return err
	}
	v, err := kernelVolume(d, all, k, j.Actions)
	if err != nil {
		return err
	}
	return v.mounted(readOnly, func(t tree) error {
		unmounted := t.mountBoot(all) // of interest only if the kernel isn't found
		entry, err := t.bootEntry(k)
		if err != nil {
			return errors.Join(err, unmounted)
		}
		kernel, err := t.inMemory([]string{entry.kernel}, true)
		if err != nil {
			return err
		}
		defer kernel.Close()
		var initrd *os.File
		if len(entry.initrds) > 0 {
			if initrd, err = t.inMemory(entry.initrds, false); err != nil {
				return err
			}
			defer initrd.Close()
		}
		env.Report.Log("loading " + entry.kernel)
		return load(kernel, initrd, entry.cmdline)
	})
}

func kernelVolume(d *disk.Disk, all []volume, k wire.Kexec, actions []wire.Action) (volume, error) {
	if k.Partition == 0 {
		return findRoot(all, actions)
	}
	table, err := d.Table()
	if err != nil {
		return volume{}, err
	}
	p, err := table.Partition(k.Partition)
	if err != nil {
		return volume{}, err
	}
	return volumeOf(d, p, k.FSType)
}

// inMemory joins files into one, as a boot loader does with microcode and an initramfs. An arm64
// kernel may be compressed with gzip, which is the boot loader's to undo.
func (t tree) inMemory(names []string, gunzip bool) (*os.File, error) {
	fd, err := unix.MemfdCreate("kexec", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("memfd_create", err)
	}
	joined := os.NewFile(uintptr(fd), "kexec")
	defer joined.Close()
	for _, name := range names {
		if err := t.appendFile(joined, name, gunzip); err != nil {
			return nil, fmt.Errorf("read %s: %w", name, err)
		}
	}
	// The kernel refuses a file that is open for writing.
	return os.Open(fmt.Sprint("/proc/self/fd/", fd))
}

func (t tree) appendFile(to *os.File, name string, gunzip bool) error {
	// Each archive of an initramfs starts at a multiple of four bytes.
	size, err := to.Seek(0, io.SeekCurrent)
	if err != nil {
		return err
	}
	if _, err := to.Write(make([]byte, -size&3)); err != nil {
		return err
	}
	resolved, err := t.resolve(name)
	if err != nil {
		return err
	}
	f, err := os.Open(resolved)
	if err != nil {
		return err
	}
	defer f.Close()
	buffered := bufio.NewReader(f)
	var r io.Reader = buffered
	if magic, _ := buffered.Peek(2); gunzip && string(magic) == "\x1f\x8b" {
		unzipped, err := gzip.NewReader(buffered)
		if err != nil {
			return err
		}
		unzipped.Multistream(false)
		r = unzipped
	}
	_, err = io.Copy(to, r)
	return err
}
