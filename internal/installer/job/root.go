//go:build linux

package job

import (
	"errors"
	"fmt"
	"path"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"slipway.dev/slipway/internal/installer/disk"
	"slipway.dev/slipway/internal/installer/wire"
)

// rootType is the partition type of a root file system in the Discoverable Partitions Specification.
func rootType() string {
	if runtime.GOARCH == "arm64" {
		return "b921b045-1df0-41c3-af44-4c6f280d3fae"
	}
	return "4f68bce3-e8cd-4db1-96e7-fbcaf984b709"
}

// findRoot picks the volume that holds the system. Of several, it takes the first that is typed as
// the root, or else the one that the actions worked on.
func findRoot(all []volume, actions []wire.Action) (volume, error) {
	var systems []volume
	var failures []error
	for _, v := range all {
		if !v.isLinux() {
			continue
		}
		err := v.mounted(readOnly, func(t tree) error {
			if t.isSystem() {
				systems = append(systems, v)
			}
			return nil
		})
		if n := len(systems); n > 0 && systems[n-1].Type == rootType() {
			return systems[n-1], err
		}
		if err != nil && v.Type == rootType() {
			return volume{}, err
		}
		failures = append(failures, err)
	}
	if len(systems) == 0 {
		return volume{}, errors.Join(noRoot(all), errors.Join(failures...))
	}
	var numbers []int
	var touched []volume
	for _, v := range systems {
		numbers = append(numbers, v.Number)
		if len(systems) == 1 || slices.ContainsFunc(actions, func(a wire.Action) bool { return a.Partition == v.Number }) {
			touched = append(touched, v)
		}
	}
	if len(touched) != 1 {
		return volume{}, fmt.Errorf("partitions %v each hold a system; give the one that boots the partition type %s", numbers, rootType())
	}
	return touched[0], nil
}

func noRoot(all []volume) error {
	var seen []string
	for _, v := range all {
		if v.Kind == disk.LVM || v.Kind == disk.LUKS || v.Kind == disk.RAID {
			return fmt.Errorf("found no root file system, and can't look inside partition %d (%s); use an image whose root is a plain partition", v.Number, v.Kind)
		}
		seen = append(seen, fmt.Sprintf("partition %d: %s", v.Number, v.Content))
	}
	return fmt.Errorf("found no root file system: no partition has ext4, xfs or btrfs with /etc/os-release (%s); use a Linux cloud image", strings.Join(seen, "; "))
}

// fstabEntry is a line of fstab.
type fstabEntry struct {
	source, dir, fsType string
	options             []string
}

// parseFstab gives the entries other than the root's, each after those that it is mounted in.
func parseFstab(text string) []fstabEntry {
	var entries []fstabEntry
	for line := range strings.Lines(text) {
		f := strings.Fields(line)
		if len(f) < 3 || strings.HasPrefix(f[0], "#") || !path.IsAbs(f[1]) || path.Clean(f[1]) == "/" {
			continue
		}
		e := fstabEntry{source: unescapeOctal(f[0]), dir: path.Clean(unescapeOctal(f[1])), fsType: f[2]}
		if len(f) > 3 {
			e.options = strings.Split(f[3], ",")
		}
		if !slices.Contains(e.options, "noauto") {
			entries = append(entries, e)
		}
	}
	slices.SortStableFunc(entries, func(a, b fstabEntry) int { return strings.Compare(a.dir, b.dir) })
	return entries
}

func unescapeOctal(field string) string {
	if text, err := strconv.Unquote(`"` + field + `"`); err == nil {
		return text
	}
	return field
}

// answersTo says whether a source such as LABEL=root or /dev/disk/by-uuid/1234 is the volume.
func (v volume) answersTo(source string) bool {
	tag, value, _ := strings.Cut(source, "=")
	if rest, ok := strings.CutPrefix(source, "/dev/disk/by-"); ok {
		tag, value, _ = strings.Cut(rest, "/")
	}
	if value = strings.Trim(value, `"`); value == "" {
		return false
	}
	switch strings.ToUpper(tag) {
	case "UUID":
		return strings.EqualFold(value, v.Content.UUID)
	case "PARTUUID":
		return strings.EqualFold(value, v.Partition.UUID)
	case "LABEL":
		return value == v.Label
	case "PARTLABEL":
		return value == v.Name
	}
	return false
}

// names says whether the entry's source is the volume.
func (e fstabEntry) names(v volume) bool {
	if v.answersTo(e.source) {
		return true
	}
	// An image that says /dev/sda2 was made for a machine with one disk.
	name := strings.TrimRight(e.source, "0123456789")
	return e.source == name+strconv.Itoa(v.Number) && slices.Contains([]string{"/dev/sda", "/dev/vda", "/dev/xvda", "/dev/nvme0n1p", "/dev/mmcblk0p"}, name)
}

// covers says whether a path is in the entry's file system, or in one below it.
func (e fstabEntry) covers(p string) bool { return strings.HasPrefix(path.Clean(p)+"/", e.dir+"/") }

// mountEntry mounts an entry of the system's fstab where the system will. A file written to /var
// would otherwise be hidden, from the first boot on, by a partition or a subvolume of its own.
func (t tree) mountEntry(e fstabEntry, all []volume, flags uintptr) (tree, error) {
	i := slices.IndexFunc(all, e.names)
	if i < 0 || !all[i].isLinux() && all[i].Kind != "vfat" {
		return "", fmt.Errorf("the image has %s on %s (%s), which is no file system in a plain partition of this disk", e.dir, e.source, e.fsType)
	}
	v := all[i]
	for _, option := range e.options {
		if strings.HasPrefix(option, "subvol=") || strings.HasPrefix(option, "subvolid=") {
			v.subvolume = option
		}
	}
	dir, err := t.resolve(e.dir)
	if err != nil {
		return "", err
	}
	return tree(dir), v.mount(dir, flags)
}

// mountBoot mounts, read-only, as many as it can of the file systems that a boot loader reads.
func (t tree) mountBoot(all []volume) (failures error) {
	for _, e := range parseFstab(t.text("/etc/fstab")) {
		if e.covers("/boot/grub") || e.covers("/boot/grub2") || e.dir == "/boot/efi" || e.dir == "/efi" {
			_, err := t.mountEntry(e, all, readOnly)
			failures = errors.Join(failures, err)
		}
	}
	return failures
}
