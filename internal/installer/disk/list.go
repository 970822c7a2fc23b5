//go:build linux

// Package disk finds, inspects and writes a machine's disks, with no udev and no other program.
package disk

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"slipway.dev/slipway/internal/installer/wire"
)

// installerLabel is the ISO 9660 label of the medium that the installer came on.
const installerLabel = "SLIPWAY"

var notADisk = regexp.MustCompile(`^(sr|loop|ram|zram|dm-|md|nbd|fd|mtdblock)|^mmcblk\d+(boot|rpmb|gp)`)

// List describes the whole disks, given where sysfs and devtmpfs are. It only reads, and never
// mounts. A disk that can't be read is listed with its Problem.
func List(sys, dev string) ([]wire.Disk, error) {
	devices, err := Devices(sys)
	if err != nil {
		return nil, err
	}
	disks := make([]wire.Disk, len(devices))
	var group errgroup.Group
	group.SetLimit(8) // sampling waits for seeks, and a server may have dozens of disks
	for i, device := range devices {
		group.Go(func() error {
			if info, ours := inspectByName(sys, dev, kernelName(device)); !ours {
				disks[i] = info
			}
			return nil
		})
	}
	err = group.Wait()
	return slices.DeleteFunc(disks, func(d wire.Disk) bool { return d.Device == "" }), err
}

// Devices names the whole disks, such as /dev/sda, and opens none.
func Devices(sys string) ([]string, error) {
	entries, err := os.ReadDir(filepath.Join(sys, "block"))
	if err != nil {
		return nil, fmt.Errorf("list disks: %w", err)
	}
	var devices []string
	for _, e := range entries {
		if isDisk(sysDir(filepath.Join(sys, "block", e.Name()))) {
			devices = append(devices, devicePath("/dev", e.Name()))
		}
	}
	return devices, nil
}

// Inspect describes one block device, such as /dev/sda, whether or not List would show it.
func Inspect(sys, dev, device string) wire.Disk {
	info, _ := inspectByName(sys, dev, kernelName(device))
	return info
}

func inspectByName(sys, dev, name string) (info wire.Disk, isInstaller bool) {
	d, err := open(sys, dev, name, os.O_RDONLY)
	if err != nil {
		info = identify(sys, name)
		info.Problem = err.Error()
		return info, false
	}
	defer d.Close()
	content, _ := d.Probe(d.Whole()) // inspect reports a failed read
	return d.inspect(), content.Kind == iso9660 && content.Label == installerLabel
}

func isDisk(block sysDir) bool {
	const scsiOptical = "5"
	return !notADisk.MatchString(block.name()) && block.number("size") > 0 &&
		block.text("hidden") != "1" && block.text("device/type") != scsiOptical
}

// kernelName turns /dev/cciss/c0d0 into cciss!c0d0, and devicePath turns it back.
func kernelName(device string) string {
	return strings.ReplaceAll(strings.TrimPrefix(device, "/dev/"), "/", "!")
}

func devicePath(dev, name string) string {
	return filepath.Join(dev, strings.ReplaceAll(name, "!", "/"))
}

// sysDir is a folder in sysfs. An attribute that it lacks reads as empty.
type sysDir string

func (s sysDir) name() string   { return filepath.Base(string(s)) }
func (s sysDir) parent() sysDir { return sysDir(filepath.Dir(string(s))) }

func (s sysDir) bytes(attr string) []byte {
	data, _ := os.ReadFile(filepath.Join(string(s), attr))
	return data
}

func (s sysDir) text(attr string) string { return printable(s.bytes(attr)) }

func (s sysDir) number(attr string) int64 {
	n, _ := strconv.ParseInt(s.text(attr), 10, 64)
	return n
}

// follow gives the folder that a path below s leads to, or "".
func (s sysDir) follow(link string) sysDir {
	path, _ := filepath.EvalSymlinks(filepath.Join(string(s), link))
	return sysDir(path)
}

// linkName gives the last element of a link's target, such as a device's subsystem.
func (s sysDir) linkName(link string) string {
	target, err := os.Readlink(filepath.Join(string(s), link))
	if err != nil {
		return ""
	}
	return filepath.Base(target)
}

func (s sysDir) glob(pattern string) []sysDir {
	entries, _ := os.ReadDir(string(s))
	var found []sysDir
	for _, e := range entries {
		if ok, _ := filepath.Match(pattern, e.Name()); ok {
			found = append(found, sysDir(filepath.Join(string(s), e.Name())))
		}
	}
	return found
}

// lineage is s and the devices above it, nearest first.
func (s sysDir) lineage() []sysDir {
	var all []sysDir
	for ; s != "" && s != s.parent() && s.name() != "devices"; s = s.parent() {
		all = append(all, s)
	}
	return all
}
