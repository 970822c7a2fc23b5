//go:build linux

package job

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"

	"slipway.dev/slipway/internal/installer/disk"
)

// With MS_NODEV, no device file in an image can lead to another disk.
const (
	readWrite uintptr = unix.MS_NODEV
	readOnly  uintptr = unix.MS_NODEV | unix.MS_RDONLY
)

// volume is a file system to mount.
type volume struct {
	disk *disk.Disk
	disk.Partition
	disk.Content
	// subvolume is a mount option of btrfs. Without one, mounted looks for the system's.
	subvolume string
}

var linuxFileSystems = []string{"ext4", "ext3", "ext2", "xfs", "btrfs"}

func (v volume) isLinux() bool { return slices.Contains(linuxFileSystems, v.Kind) }

// volumeOf probes a partition. A given fsType overrides what it finds.
func volumeOf(d *disk.Disk, p disk.Partition, fsType string) (volume, error) {
	content, err := d.Probe(p)
	if err != nil {
		return volume{}, err
	}
	v := volume{disk: d, Partition: p, Content: content}
	if fsType != "" {
		v.Kind = fsType
	} else if !v.isLinux() && v.Kind != "vfat" {
		return v, fmt.Errorf("partition %d holds %s, which the installer can't mount", p.Number, content)
	}
	return v, nil
}

// volumes probes all partitions.
func volumes(d *disk.Disk) ([]volume, error) {
	table, err := d.Table()
	if err != nil || table.Remnant {
		return nil, err
	}
	var all []volume
	for _, p := range table.Partitions {
		content, err := d.Probe(p)
		if err != nil {
			return nil, err
		}
		all = append(all, volume{disk: d, Partition: p, Content: content})
	}
	return all, nil
}

func (v volume) mount(dir string, flags uintptr) error {
	node, err := v.disk.Node(v.Partition)
	if err != nil {
		return err
	}
	fsType, options := v.Kind, v.subvolume
	switch fsType {
	case "ext2", "ext3":
		fsType = "ext4"
	case "vfat":
		options = "quiet" // it has no owners or modes, and would refuse them
	}
	switch err := unix.Mount(node, dir, fsType, flags, options); {
	case errors.Is(err, unix.ENODEV):
		return fmt.Errorf("mount partition %d: the installer's kernel has no %s; build the installer from one that has", v.Number, fsType)
	case err != nil:
		found, _ := v.disk.Probe(v.Partition)
		return fmt.Errorf("mount partition %d (%s) as %s: %w", v.Number, found, v.Kind, err)
	}
	return nil
}

// mounted runs use with the volume in a new folder, and then unmounts all that is in that.
func (v volume) mounted(flags uintptr, use func(tree) error) error {
	if v.Kind == "btrfs" && v.subvolume == "" {
		var err error
		if v.subvolume, err = v.systemSubvolume(); err != nil {
			return err
		}
	}
	return v.mountedAsIs(flags, use)
}

func (v volume) mountedAsIs(flags uintptr, use func(tree) error) (err error) {
	if err := os.MkdirAll(os.TempDir(), 0o755); err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "slipway-")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(dir) }() // never RemoveAll, in case it is still mounted
	if dir, err = filepath.EvalSymlinks(dir); err != nil {
		return err
	}
	if err := v.mount(dir, flags); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, unmountAll(dir)) }()
	if err := use(tree(dir)); err != nil {
		return withoutMountPoint{err, dir}
	}
	// Unmounting would flush it too, but reports no failed write.
	return tree(dir).sync()
}

// withoutMountPoint gives an error's paths as the installed system has them.
type withoutMountPoint struct {
	error
	dir string
}

func (e withoutMountPoint) Error() string { return strings.ReplaceAll(e.error.Error(), e.dir, "") }
func (e withoutMountPoint) Unwrap() error { return e.error }

// systemSubvolume gives the option that mounts the subvolume with a system in it. It gives none if
// the default one has a system, or if none has.
func (v volume) systemSubvolume() (option string, err error) {
	var isDefault bool
	err = v.mountedAsIs(readOnly, func(t tree) error {
		isDefault = t.isSystem()
		return nil
	})
	if err != nil || isDefault {
		return "", err
	}
	const topLevel, subvolumeInode = "subvolid=5", 256
	v.subvolume = topLevel
	err = v.mountedAsIs(readOnly, func(t tree) error {
		// The usual names come first, since a snapshot holds a system too.
		for _, name := range append([]string{"@", "root", "@rootfs", "@root"}, t.list("/")...) {
			dir := filepath.Join(string(t), name)
			if info, err := os.Lstat(dir); err == nil && info.Sys().(*syscall.Stat_t).Ino == subvolumeInode && tree(dir).isSystem() {
				option = "subvol=" + name
				break
			}
		}
		return nil
	})
	return option, err
}

// unmountAll also takes what a command has mounted.
func unmountAll(dir string) error {
	for tries := 0; ; tries++ {
		mounts, err := mountinfo.GetMounts(mountinfo.PrefixFilter(dir))
		if err != nil || len(mounts) == 0 {
			return err
		}
		var failed error
		for _, m := range slices.Backward(mounts) {
			if err := unix.Unmount(m.Mountpoint, unix.UMOUNT_NOFOLLOW); err != nil && failed == nil {
				failed = fmt.Errorf("unmount %s: %w", m.Source, err)
			}
		}
		if failed != nil {
			if tries >= 100 {
				return failed
			}
			time.Sleep(50 * time.Millisecond) // a killed process takes a moment to close its files
		}
	}
}
