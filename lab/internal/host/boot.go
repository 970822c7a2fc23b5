package host

import (
	"fmt"
	"os"
	"runtime"

	"golang.org/x/sys/unix"

	"slipway.dev/slipway/lab/internal/cgroup"
	"slipway.dev/slipway/lab/internal/network"
)

// Namespaces are the clone flags of the process that calls [Boot.Run]. The cgroup namespace is not among
// them: it is rooted where the process is when it is made, so it must wait until the process has been moved.
const Namespaces = unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWNET | unix.CLONE_NEWUTS | unix.CLONE_NEWIPC

// The folders of a disk that last for one boot.
const (
	rootDir = "root"
	workDir = "work" // overlayfs's own
	bootDir = "boot" // files that cover the kernel's
)

// Boot is all that a host's first process needs to know.
type Boot struct {
	Host    Host
	Disk    Disk
	Console string // an existing file
	Cgroups cgroup.Hierarchies
	// Image is the raw disk of a server, to boot in place of a tree. Disk then holds only its UUID.
	Image string
}

// Run turns the calling process into the host's systemd, and returns only on failure. The process must
// be the first of new [Namespaces], in the host's cgroups, with the host's interface plugged in.
func (b Boot) Run() error {
	if os.Getpid() != 1 {
		return fmt.Errorf("a host boots as process 1 of its own namespaces, not as process %d", os.Getpid())
	}
	// The cgroup namespace belongs to one thread, which must be the one that mounts and executes.
	runtime.LockOSThread()
	name, mountRoot := b.Host.Name, mountTree
	configure := func() error { return network.ConfigureHost(b.Host.Interface, b.Host.Station) }
	if b.Image != "" {
		// A server's name and addresses are for its own disk to say.
		name, mountRoot = "localhost", b.mountImage
		configure = func() error { return network.Forward(false) }
	}
	for _, step := range []struct {
		name string
		run  func() error
	}{
		{"make the cgroup namespace", func() error { return unix.Unshare(unix.CLONE_NEWCGROUP) }},
		{"set the host name", func() error { return unix.Sethostname([]byte(name)) }},
		{"configure the network", configure},
		{"enter the host's folder", b.enterFolder},
		{"mount the disk", mountRoot},
		{"mount the kernel's modules", mountModules},
		{"mount /proc", mountProc},
		{"mount /sys", b.mountSys},
		{"mount /dev", b.mountDev},
		{"change root", pivot},
	} {
		if err := step.run(); err != nil {
			return fmt.Errorf("%s: %w", step.name, err)
		}
	}
	const systemd = "/usr/lib/systemd/systemd"
	return fmt.Errorf("start systemd: %w", unix.Exec(systemd, []string{systemd}, []string{"container=lab"}))
}

// pivot makes rootDir the root, and lets go of the machine's mounts. See pivot_root(2) on ".", ".".
func pivot() error {
	if err := os.Chdir(rootDir); err != nil {
		return err
	}
	if err := unix.PivotRoot(".", "."); err != nil {
		return err
	}
	if err := unix.Unmount(".", unix.MNT_DETACH); err != nil {
		return err
	}
	if err := os.Chdir("/"); err != nil {
		return err
	}
	// Shared, as after a real boot: kubelet's mount propagation needs it.
	return unix.Mount("", "/", "", unix.MS_REC|unix.MS_SHARED, "")
}
