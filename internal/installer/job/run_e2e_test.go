//go:build linux && e2e

package job

import (
	"archive/tar"
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"slipway.dev/slipway/internal/installer/disk/disktest"
	"slipway.dev/slipway/internal/installer/wire"
)

const seedFile = "/var/lib/cloud/seed/nocloud/user-data"

func (r *rig) install(actions ...wire.Action) wire.Job {
	r.t.Helper()
	j := r.job(actions...)
	j.Seed = []wire.File{{Path: seedFile, Content: []byte("seed"), Mode: 0o600, DirMode: 0o700}}
	o := Run(r.t.Context(), j, r.env)
	if o.Error != "" || len(o.Warnings) > 0 {
		r.t.Fatalf("got %+v after %q", o, r.said)
	}
	if got := r.inspect().Stamp; got == nil || *got != *o.Stamp || got.Finished.IsZero() || !strings.HasPrefix(got.HostKey, "ssh-ed25519 ") {
		r.t.Fatalf("the disk has the stamp %+v, and the outcome %+v", got, o.Stamp)
	}
	return j
}

func (r *rig) look(partition int, options string, use func(tree)) {
	r.t.Helper()
	withMount(r.t, fmt.Sprint(r.device, "p", partition), options, func(dir string) { use(tree(dir)) })
}

// kexec gives what would be handed to the kernel.
func (r *rig) kexec(j wire.Job) (loaded string) {
	r.t.Helper()
	must(r.t, withKernel(j, r.env, func(kernel, initrd *os.File, cmdline string) error {
		both, err := io.ReadAll(io.MultiReader(kernel, initrd))
		loaded = string(both) + cmdline
		return err
	}))
	return loaded
}

func shell(name string, partition int, script string) wire.Action {
	return wire.Action{Name: name, Partition: partition, Exec: &wire.Exec{Commands: [][]string{{"sh", "-ec", script}}, Env: []string{"WORD=hello"}}}
}

func xattr(root tree, name, attr string) string {
	value := make([]byte, 100)
	n, _ := unix.Lgetxattr(string(root)+name, attr, value)
	return string(value[:max(n, 0)])
}

func TestWholeInstall(t *testing.T) {
	const label = "system_u:object_r:var_lib_t:s0\x00"
	content := withShell(t)
	content["etc/fstab"], content["boot/.keep"] = "LABEL=boot /boot ext4 defaults 0 2\n", ""
	root := fileSystem(t, "ext4", "root", content)
	withMount(t, root, "loop", func(dir string) { must(t, unix.Setxattr(dir+"/var/lib", selinuxLabel, []byte(label), 0)) })
	boot := fileSystem(t, "ext4", "boot", files{"grub/grub.cfg": "menuentry a {\nlinux /k root=x\ninitrd /i\n}", "k": "kernel ", "i": "initrd "})
	capability := "\x01\x00\x00\x02\x00\x20" + strings.Repeat("\x00", 14)

	for _, c := range []struct {
		table  string
		sector int
	}{{"gpt", 512}, {"gpt", 4096}, {"dos", 512}} {
		t.Run(fmt.Sprint(c.table, c.sector), func(t *testing.T) {
			image := diskImage(t, c.table, c.sector, boot, root)
			path := disktest.File(t, 0)
			disktest.Patch(t, path, 0, bytes.Repeat([]byte("old!"), 100*mib/4))
			disktest.Partition(t, path, c.sector, "label: gpt; size=5MiB; size=5MiB; size=5MiB; size=70MiB")
			r := attach(t, path, c.sector)
			// A disk that only the kernel sees has the same labels and UUIDs.
			before := disktest.Read(t, image)
			other := attach(t, image, c.sector)
			var esp ESP
			r.env.BootEntry = func(got ESP) error {
				esp = got
				return nil
			}
			r.hear = func(line string) {
				if line != "doing image" {
					return
				}
				if f, err := os.OpenFile(r.device, os.O_RDONLY|os.O_EXCL, 0); err == nil {
					t.Error("the disk is not held exclusively", f.Close())
				}
			}
			j := r.install(r.image(image),
				r.archive(3, "/opt", gzipped(t, tarOf(t,
					entry{name: "ping", content: "x", Header: tar.Header{Mode: 0o4750, Uid: 7, Gid: 8, PAXRecords: files{"SCHILY.xattr.security.capability": capability}}},
					entry{name: "null", Header: tar.Header{Typeflag: tar.TypeChar, Mode: 0o666, Devmajor: 1, Devminor: 3}},
				))),
				wire.Action{Name: "write", Partition: 3, FSType: "ext4", Write: &wire.File{Path: "/new/file", Content: []byte("text"), Mode: 0o640, DirMode: 0o750, UID: 5}},
				shell("exec", 3, `test -c /dev/null -a -d /proc/self -a -d /sys/block; echo $WORD >/ran; echo $WORD >&2
					mkdir /mnt; mount -t tmpfs none /mnt; cd /mnt; setsid sleep 1000 &`),
			)

			r.look(3, "ro", func(root tree) {
				wantFile(t, root, seedFile, "seed", 0o600)
				wantFile(t, root, "/new", "", fs.ModeDir|0o750)
				wantFile(t, root, "/new/file", "text", 0o640)
				wantFile(t, root, "/ran", "hello\n", 0o644)
				wantFile(t, root, "/opt/ping", "x", fs.ModeSetuid|0o750)
				wantFile(t, root, machineIDFile, "", 0o755)
				stat := func(name string) *syscall.Stat_t {
					info, err := root.stat(name)
					must(t, err)
					return info.Sys().(*syscall.Stat_t)
				}
				if stat("/opt/ping").Gid != 8 || stat("/new/file").Uid != 5 || stat("/opt/null").Rdev != unix.Mkdev(1, 3) || xattr(root, "/opt/ping", "security.capability") != capability {
					t.Error("an owner, a device or a capability is wrong")
				}
				if got := xattr(root, seedFile, selinuxLabel); got != label {
					t.Errorf("the seed has the label %q", got)
				}
			})
			sectors := uint64(mib / c.sector)
			if want := (ESP{1, sectors, sectors, esp.GUID, c.table == "dos", esp.Loader, "Test Linux"}); esp != want || !strings.HasPrefix(esp.Loader, `\EFI\BOOT\BOOT`) {
				t.Errorf("got %+v", esp)
			}
			if c.table == "gpt" {
				disktest.CheckGPT(t, r.device)
				if [16]byte(before[2*c.sector+16:]) != esp.GUID {
					t.Errorf("the ESP's GUID is %x", esp.GUID)
				}
			}
			disktest.Run(t, "", "e2fsck", "-fn", r.device+"p3")
			if !slices.Contains(r.said, "hello") || isThere(r.device+"p4") || running("sleep") {
				t.Errorf("output is missing, or an old partition or a process is left: %q", r.said)
			}
			installed := disktest.Read(t, path)
			if !bytes.Equal(installed[mib:34*mib], before[mib:34*mib]) {
				t.Error("the partitions that no action changed differ from the image")
			}
			if got := r.kexec(j); got != "kernel initrd root=x" || !bytes.Equal(disktest.Read(t, path), installed) {
				t.Errorf("kexec changed the disk, or got %q", got)
			}
			if !bytes.Equal(disktest.Read(t, other.device), before) {
				t.Error("the other disk has changed")
			}
		})
	}
}

// running looks among the test's own processes. One that has ended has no command line.
func running(program string) bool {
	names, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	return slices.ContainsFunc(names, func(name string) bool {
		cmdline, _ := os.ReadFile(name)
		return bytes.HasPrefix(cmdline, []byte(program+"\x00"))
	})
}

func TestRootInXFSBesideAnotherSystem(t *testing.T) {
	r := attach(t, disktest.File(t, 400*mib), 512)
	spare := fileSystem(t, "ext4", "spare", cloudImage())
	r.install(r.image(diskImage(t, "gpt", 512, spare, fileSystem(t, "xfs", "root", cloudImage())+",type="+rootType())))
	r.look(3, "ro", func(root tree) { wantFile(t, root, seedFile, "seed", 0o600) })
	r.wantUnfinished(Run(t.Context(), r.job(r.image(diskImage(t, "gpt", 512, spare, spare))), r.env), "partitions [2 3] each hold a system")
}

func TestRootAndVarInSubvolumes(t *testing.T) {
	content := files{
		"backup/etc/os-release":           "NAME=Snapshot",
		"var/lib/.keep":                   "",
		"root/etc/fstab":                  "LABEL=pool / btrfs subvol=root\nLABEL=pool /var btrfs compress=zstd:1,subvol=var 0 0\n",
		"root/boot/loader/entries/a.conf": "linux /root/boot/k\ninitrd /root/boot/k\noptions ro",
		"root/boot/k":                     "k ",
	}
	for name, text := range cloudImage() {
		content["root/"+name] = text
	}
	r := attach(t, disktest.File(t, 200*mib), 512)
	j := r.install(r.image(diskImage(t, "gpt", 512, fileSystem(t, "btrfs", "pool", content))))
	r.look(2, "ro,subvolid=5", func(top tree) {
		wantFile(t, top, seedFile, "seed", 0o600)
		if !top.hasFile("/root"+wire.StampFile) || top.hasFile("/root"+seedFile) {
			t.Error("a file is in the wrong subvolume")
		}
	})
	if got := r.kexec(j); got != "k k ro" {
		t.Errorf("got %q", got)
	}
}

func TestJobsOnWhatIsThere(t *testing.T) {
	content := withShell(t)
	content["home/data"] = "precious"
	data := fileSystem(t, "ext4", "data", files{"old": "old"})
	r := attach(t, diskImage(t, "gpt", 512, fileSystem(t, "ext4", "root", content), data), 512)

	o := Run(t.Context(), r.job(shell("count", 2, "seq 30; exit 3"), shell("later", 2, ">/later")), r.env)
	if r.wantUnfinished(o, `action "count": sh: exit status 3`); len(o.Log) != tailLines || o.Log[tailLines-1] != "30" {
		t.Errorf("got the log %q", o.Log)
	}
	wantError(t, LoadKexec(r.job(), r.env), "doesn't hold this install")

	slow := shell("slow", 2, "setsid sleep 1000 & echo started; sleep 1000")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	r.hear = func(line string) {
		if line == "started" {
			cancel()
		}
	}
	r.wantUnfinished(Run(ctx, r.job(slow), r.env), "canceled")
	slow.Timeout = time.Second
	r.wantUnfinished(Run(t.Context(), r.job(slow), r.env), `action "slow": timed out`)
	if running("sleep") {
		t.Error("a process is left")
	}

	missing := wire.Action{Partition: 3, Exec: &wire.Exec{Commands: [][]string{{"sh"}}}}
	r.wantUnfinished(Run(t.Context(), r.job(missing), r.env), "has no program sh")
	missing.FSType = "xfs"
	r.wantUnfinished(Run(t.Context(), r.job(missing), r.env), "mount partition 3 (ext4, label data) as xfs")

	replace := r.image(fileSystem(t, "ext4", "data", files{"new": "new"}))
	replace.Partition = 3
	r.install(replace)
	r.look(3, "ro", func(data tree) { wantFile(t, data, "/new", "new", 0o755) })
	r.look(2, "rw", func(root tree) {
		wantFile(t, root, "/home/data", "precious", 0o755)
		wantFile(t, root, machineIDFile, content["etc/machine-id"], 0o755)
		if got := Run(t.Context(), r.job(replace), r.env).Error; !strings.Contains(got, "is in use") || root.hasFile("/later") {
			t.Errorf("with a partition mounted, got %q", got)
		}
		must(t, root.write(ownFile("/etc/fstab", []byte("/dev/mapper/vg-var /var xfs defaults"), 0o644)))
	})
	j := r.job()
	j.Seed = []wire.File{{Path: seedFile}}
	r.wantUnfinished(Run(t.Context(), j, r.env), "the image has /var on /dev/mapper/vg-var")
}
