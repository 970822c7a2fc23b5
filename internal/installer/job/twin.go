//go:build linux

package job

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"slipway.dev/slipway/internal/installer/disk"
	"slipway.dev/slipway/internal/installer/wire"
)

// twinError is another disk that answers to a name by which the system finds its own file systems.
// Which of the two the system would get is left to chance at each boot.
type twinError struct {
	disk   wire.Disk
	source string
}

func (e twinError) Error() string {
	return fmt.Sprintf("another disk, %s (serial %s), also has %s, so the system might start from that disk or write to it; "+
		"take it out, erase it (wipefs -a on its partitions, and then on the disk) or install on it instead, and run apply again",
		e.disk.Device, cmp.Or(e.disk.Serial, "unknown"), e.source)
}

// checkTwins reads the other disks, and mounts none of them.
func (in *install) checkTwins(root volume, all []volume) error {
	sources := []string{"UUID=" + root.Content.UUID, "PARTUUID=" + root.Partition.UUID}
	err := root.mounted(readOnly, func(t tree) error {
		if err := t.mountBoot(all); err != nil {
			in.log(err.Error())
		}
		for _, source := range t.sources() {
			// One that is not on this disk is meant to be on another.
			if slices.ContainsFunc(all, func(v volume) bool { return v.answersTo(source) }) {
				sources = append(sources, source)
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	devices, err := disk.Devices(in.env.Sys)
	if err != nil {
		return err
	}
	for _, device := range devices {
		if device == in.job.Disk.Device {
			continue
		}
		others, err := in.otherVolumes(device)
		if err != nil {
			in.warn("can't tell whether %s holds a copy of the system, which might start in its place: %v", device, err)
		}
		for _, v := range others {
			if i := slices.IndexFunc(sources, v.answersTo); i >= 0 {
				return twinError{v.disk.Info(), sources[i]}
			}
		}
	}
	return nil
}

// otherVolumes includes the disk as a whole, which may be one file system.
func (in *install) otherVolumes(device string) ([]volume, error) {
	d, err := disk.Open(in.env.Sys, in.env.Dev, device)
	if err != nil {
		return nil, err
	}
	defer d.Close()
	// With multipath, the disk of the install shows under several names.
	if stamp, err := d.Stamp(); err == nil && stamp != nil && stamp.Intent == in.job.Stamp.Intent {
		return nil, nil
	}
	whole, err := d.Probe(d.Whole())
	if err != nil {
		return nil, err
	}
	all, err := volumes(d)
	return append(all, volume{disk: d, Content: whole}), err
}

// sources gives the names by which fstab, the kernel and GRUB look for file systems, as fstab has them.
func (t tree) sources() (sources []string) {
	for line := range strings.Lines(t.text("/etc/fstab")) {
		if f := strings.Fields(line); len(f) > 0 {
			sources = append(sources, unescapeOctal(f[0]))
		}
	}
	entry, _ := t.defaultEntry("") // a system may have another boot loader
	for arg := range strings.FieldsSeq(entry.cmdline) {
		if source, ok := strings.CutPrefix(arg, "root="); ok {
			sources = append(sources, source)
		}
	}
	configs := grubConfigs()
	for _, vendor := range t.list("/boot/efi/EFI") {
		configs = append(configs, path.Join("/boot/efi/EFI", vendor, "grub.cfg"))
	}
	for _, config := range configs {
		for _, command := range grubCommands(t.text(config)) {
			if command[0] == "search.fs_label" || command[0] == "search" && (slices.Contains(command, "--label") || slices.Contains(command, "-l")) {
				// The label is among the words, and the rest name no volume.
				for _, word := range (variables{}).words(command[1:]) {
					sources = append(sources, "LABEL="+word)
				}
			}
		}
	}
	return sources
}

// withdraw keeps a system with a twin from booting. Partitions that the job found there are not its to erase.
func (in *install) withdraw(twin error) error {
	if !slices.ContainsFunc(in.job.Actions, func(a wire.Action) bool { return a.Image != nil && a.Partition == 0 }) {
		return fmt.Errorf("%w; until then, don't start the machine from %s", twin, in.job.Disk.Device)
	}
	if err := in.target.Withdraw(); err != nil {
		return errors.Join(twin, fmt.Errorf("%s may still boot: %w", in.job.Disk.Device, err))
	}
	return fmt.Errorf("%w; %s was left empty", twin, in.job.Disk.Device)
}
