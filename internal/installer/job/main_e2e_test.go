//go:build linux && e2e

package job

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"

	"slipway.dev/slipway/internal/installer/disk/disktest"
)

// TestMain runs the tests again in namespaces of their own, so that no mount or process outlives them.
func TestMain(m *testing.M) {
	const marker = "SLIPWAY_TEST_IN_NAMESPACE"
	if os.Getenv(marker) != "" {
		if err := syscall.Mount("proc", "/proc", "proc", 0, ""); err != nil {
			fmt.Fprintln(os.Stderr, "mount /proc:", err)
			os.Exit(1)
		}
		os.Exit(m.Run())
	}
	cmd := exec.Command("/proc/self/exe", os.Args[1:]...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), marker+"=1"), os.Stdout, os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS | syscall.CLONE_NEWNET, Cloneflags: syscall.CLONE_NEWPID}
	if err := cmd.Run(); err != nil {
		if errors.Is(err, syscall.EPERM) {
			fmt.Fprintln(os.Stderr, "these tests need root")
		}
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// attach makes a loop device of a file.
func attach(t *testing.T, path string, sector int) *rig {
	t.Helper()
	device := disktest.Run(t, "", "losetup", "--find", "--show", "--partscan", "--sector-size", fmt.Sprint(sector), path)
	t.Cleanup(func() {
		left, err := mountinfo.GetMounts(func(m *mountinfo.Info) (skip, stop bool) { return !strings.HasPrefix(m.Source, device+"p"), false })
		if err != nil || len(left) > 0 {
			t.Errorf("%d mounts are left, %v", len(left), err)
		}
		disktest.Run(t, "", "losetup", "--detach", device)
	})
	// A job reads all the disks that it sees, and must see none of the host's.
	name := filepath.Base(device)
	links := files{"sys/block/" + name: "-> /sys/block/" + name}
	for _, suffix := range []string{"", "p1", "p2", "p3", "p4"} {
		links["dev/"+name+suffix] = "-> " + device + suffix
	}
	root := disktest.Tree(t, t.TempDir(), links)
	must(t, unix.Mknod(root+"/dev/null", unix.S_IFCHR|0o666, int(unix.Mkdev(1, 3))))
	return newRig(t, root+"/sys", root+"/dev", device)
}

// plug gives the machine a file as a further disk.
func (r *rig) plug(name, path string) {
	r.t.Helper()
	info, err := os.Stat(path)
	must(r.t, err)
	disktest.Tree(r.t, r.env.Sys+"/block/"+name, files{
		"size": fmt.Sprint(info.Size() / 512), "queue/logical_block_size": "512", "serial": "S-" + name, "device/vendor": "",
	})
	must(r.t, os.Symlink(path, r.env.Dev+"/"+name))
}

// withMount runs use with a device or a file mounted by mount(8).
func withMount(t *testing.T, source, options string, use func(dir string)) {
	t.Helper()
	dir := t.TempDir()
	disktest.Run(t, "", "mount", "-o", options, source, dir)
	defer disktest.Run(t, "", "umount", dir)
	use(dir)
}

// fileSystem makes one with a label and files. In btrfs, the folders at the top are subvolumes.
func fileSystem(t *testing.T, kind, label string, content files) string {
	t.Helper()
	path := disktest.File(t, map[string]int64{"ext4": 32, "btrfs": 120, "xfs": 300}[kind]*mib)
	blocks := map[string]string{"ext4": "-b4096", "btrfs": "-s4096", "xfs": "-ssize=4096"}[kind]
	disktest.Run(t, "", "mkfs."+kind, "-q", blocks, "-L", label, path)
	withMount(t, path, "loop", func(dir string) {
		for name := range content {
			if top, _, _ := strings.Cut(name, "/"); kind == "btrfs" && !isThere(dir+"/"+top) {
				disktest.Run(t, "", "btrfs", "subvolume", "create", dir+"/"+top)
			}
		}
		disktest.Tree(t, dir, content)
	})
	return path
}

// diskImage has an ESP as partition 1, and then the file systems. A type may follow one, as in "PATH,type=83".
func diskImage(t *testing.T, label string, sector int, fileSystems ...string) string {
	t.Helper()
	path, script, at := disktest.File(t, 0), "label: "+label, int64(mib)
	for _, fs := range append([]string{disktest.FAT(t, 12, mib, efiTree()) + ",type=U"}, fileSystems...) {
		source, _, _ := strings.Cut(fs, ",")
		content := disktest.Read(t, source)
		disktest.Patch(t, path, at, content)
		script += fmt.Sprintf("; start=%dMiB,size=%dMiB%s", at/mib, len(content)/mib, fs[len(source):])
		at += int64(len(content))
	}
	must(t, os.Truncate(path, at+mib))
	disktest.Partition(t, path, sector, script)
	disktest.Patch(t, path, 0, []byte("\xfaboot code"))
	return path
}

// withShell is a cloud image in which commands run.
func withShell(t *testing.T) files {
	content := cloudImage()
	content["bin/busybox"] = string(disktest.Read(t, disktest.Program(t, "busybox")))
	for _, name := range []string{"sh", "sleep", "setsid", "mount", "mkdir", "seq", "test"} {
		content["bin/"+name] = "-> /bin/busybox"
	}
	return content
}
