package metal

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"slipway.dev/slipway/internal/installer/wire"
	"slipway.dev/slipway/internal/spec"
)

// ChooseDisk gives the one disk that matches. Its errors list the disks.
func ChooseDisk(want spec.Disk, disks []wire.Disk) (wire.Disk, error) {
	if len(disks) == 0 {
		return wire.Disk{}, errors.New("the installer found no disk; a RAID controller may need a volume first, or the installer a driver")
	}
	matching := slices.DeleteFunc(slices.Clone(disks), func(d wire.Disk) bool { return !matches(want, d) })
	var problem string
	switch {
	case len(matching) == 0:
		problem = "none of its disks matches " + describeWant(want)
	case len(matching) > 1 && want == spec.Disk{}:
		problem = "it has several disks, and the file does not say which to install on"
	case len(matching) > 1:
		problem = fmt.Sprintf("%d of its disks match %s", len(matching), describeWant(want))
	case len(disks) > 1 && want.Path == matching[0].Device && want.Serial == "" && want.WWN == "":
		problem = want.Path + " can be another disk after each boot"
	default:
		return matching[0], nil
	}
	lines := []string{problem + ". It has:"}
	for _, d := range disks {
		lines = append(lines, DescribeDisk(d)+", "+diskState(d))
	}
	return wire.Disk{}, errors.New(strings.Join(lines, "\n  "))
}

func matches(want spec.Disk, d wire.Disk) bool {
	byName := want.Serial != "" || want.WWN != "" || want.Path != ""
	return (byName || !d.Removable) &&
		(want.Serial == "" || strings.EqualFold(want.Serial, d.Serial)) &&
		(want.WWN == "" || want.WWN == d.WWN) &&
		(want.Path == "" || want.Path == d.Device || slices.Contains(d.Paths, want.Path)) &&
		d.Size >= int64(want.MinSize) && (want.MaxSize == 0 || d.Size <= int64(want.MaxSize))
}

func describeWant(want spec.Disk) string {
	parts := labelled("serial", want.Serial, "wwn", want.WWN, "path", want.Path)
	if want.MinSize > 0 {
		parts = append(parts, "minSize "+want.MinSize.String())
	}
	if want.MaxSize > 0 {
		parts = append(parts, "maxSize "+want.MaxSize.String())
	}
	if len(parts) == 0 {
		return "the default, which is a fixed disk"
	}
	return strings.Join(parts, ", ")
}
