package host

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/uuid"
	"golang.org/x/sys/unix"

	"slipway.dev/slipway/lab/internal/cgroup"
	"slipway.dev/slipway/lab/internal/rawdisk"
)

// In this file a target is a path as the host will see it. Sources are relative to the disk's folder.

const inert = unix.MS_NOSUID | unix.MS_NODEV | unix.MS_NOEXEC

func (b Boot) enterFolder() error {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return err
	}
	if err := rawdisk.MountWhole(b.Disk.path(sizedFile), string(b.Disk)); err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	// Relative paths keep the commas and colons of a lab's folder out of overlayfs's options.
	if err := os.Chdir(string(b.Disk)); err != nil {
		return err
	}
	for _, dir := range []string{workDir, bootDir} {
		if err := errors.Join(os.RemoveAll(dir), os.Mkdir(dir, 0o700)); err != nil {
			return err
		}
	}
	return nil
}

func mountTree() error {
	// Without "volatile", a power cut would wait for all of the machine's disk to be synced.
	options := fmt.Sprintf("lowerdir=%s,upperdir=%s,workdir=%s,volatile", lowerDir, upperDir, workDir)
	if err := mount("overlay", "/", 0, options); err != nil {
		return err
	}
	return errors.Join(bind(varDir, "/var"), mountRun())
}

func mountRun() error { return mount("tmpfs", "/run", unix.MS_NOSUID|unix.MS_NODEV, "mode=755") }

// mountModules is for modprobe, which needs the running kernel's index even to find that a module is loaded.
func mountModules() error {
	const modules = "/usr/lib/modules"
	if _, err := os.Stat(modules); errors.Is(err, os.ErrNotExist) {
		return nil
	}
	return errors.Join(os.MkdirAll(rootDir+modules, 0o755), bind(modules, modules), seal(modules))
}

// mountProc lets the host change nothing of the shared kernel but its own network.
func mountProc() error {
	if err := mount("proc", "/proc", inert, ""); err != nil {
		return err
	}
	err := errors.Join(
		bind(rootDir+"/proc/sys/net", "/proc/sys/net"), bind(rootDir+"/proc/sys", "/proc/sys"), seal("/proc/sys"),
	)
	if err != nil {
		return err
	}
	for target, content := range map[string]string{
		// kubelet insists on these values.
		"/proc/sys/vm/overcommit_memory": "1",
		"/proc/sys/kernel/panic":         "10",
		"/proc/sys/kernel/panic_on_oops": "1",
		// "swapoff -a" must not find the machine's swap.
		"/proc/swaps":                     "Filename\tType\tSize\tUsed\tPriority",
		"/proc/sys/kernel/random/boot_id": uuid.NewString(),
	} {
		source := filepath.Join(bootDir, filepath.Base(target))
		if err := errors.Join(os.WriteFile(source, []byte(content+"\n"), 0o644), cover(source, target)); err != nil {
			return err
		}
	}
	return nil
}

func (b Boot) mountSys() error {
	if err := mount("sysfs", "/sys", inert|unix.MS_RDONLY, ""); err != nil {
		return err
	}
	if err := cover(uuidFile, "/sys/class/dmi/id/product_uuid"); err != nil {
		return err
	}
	if b.Cgroups[0].Mountpoint == cgroup.Root {
		return mount("cgroup2", cgroup.Root, inert, "")
	}
	if err := mount("tmpfs", cgroup.Root, inert, "mode=755"); err != nil {
		return err
	}
	for _, h := range b.Cgroups {
		kind := "cgroup"
		if h.V2() {
			kind = "cgroup2"
		}
		if err := mount(kind, h.Mountpoint, inert, strings.Join(h.Controllers, ",")); err != nil {
			return err
		}
		if len(h.Controllers) < 2 {
			continue
		}
		for _, controller := range h.Controllers {
			err := os.Symlink(h.Mountpoint, filepath.Join(rootDir, cgroup.Root, controller))
			if err != nil && !errors.Is(err, os.ErrExist) {
				return err
			}
		}
	}
	// Otherwise systemd mounts the controllers that the machine has left out, which creates them for everyone.
	return seal(cgroup.Root)
}

func (b Boot) mountDev() error {
	if err := mount("tmpfs", "/dev", unix.MS_NOSUID, "mode=755"); err != nil {
		return err
	}
	const dev = rootDir + "/dev/"
	for name, number := range map[string]uint64{
		"null": unix.Mkdev(1, 3), "zero": unix.Mkdev(1, 5), "full": unix.Mkdev(1, 7), "random": unix.Mkdev(1, 8),
		"urandom": unix.Mkdev(1, 9), "tty": unix.Mkdev(5, 0), "fuse": unix.Mkdev(10, 229),
	} {
		if err := errors.Join(unix.Mknod(dev+name, unix.S_IFCHR, int(number)), os.Chmod(dev+name, 0o666)); err != nil {
			return fmt.Errorf("create %s: %w", name, err)
		}
	}
	return errors.Join(
		mount("devpts", "/dev/pts", unix.MS_NOSUID|unix.MS_NOEXEC, "newinstance,ptmxmode=666,mode=620,gid=5"),
		mount("tmpfs", "/dev/shm", unix.MS_NOSUID|unix.MS_NODEV, "mode=1777"),
		os.Symlink("pts/ptmx", dev+"ptmx"),
		os.Symlink("null", dev+"kmsg"), // kubelet opens it; the real one is the machine's
		os.WriteFile(dev+"console", nil, 0o600),
		bind(b.Console, "/dev/console"),
	)
}

func mount(kind, target string, flags uintptr, options string) error {
	if err := os.MkdirAll(rootDir+target, 0o755); err != nil {
		return err
	}
	return describe(unix.Mount(kind, rootDir+target, kind, flags, options), "mount "+kind+" on", target)
}

func bind(source, target string) error {
	return describe(unix.Mount(source, rootDir+target, "", unix.MS_BIND|unix.MS_REC, ""), "bind", target)
}

// cover hides a kernel file, if this kernel has it, behind a plain one.
func cover(source, target string) error {
	if _, err := os.Stat(rootDir + target); errors.Is(err, os.ErrNotExist) {
		return nil
	}
	return bind(source, target)
}

// seal makes a mount read-only, but not the mounts below it.
func seal(target string) error {
	return describe(unix.Mount("", rootDir+target, "", unix.MS_BIND|unix.MS_REMOUNT|unix.MS_RDONLY|inert, ""), "seal", target)
}

func describe(err error, action, target string) error {
	if err != nil {
		return fmt.Errorf("%s %s: %w", action, target, err)
	}
	return nil
}
