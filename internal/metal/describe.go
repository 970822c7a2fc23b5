package metal

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"slipway.dev/slipway/internal/installer/wire"
	"slipway.dev/slipway/internal/mac"
	"slipway.dev/slipway/internal/spec"
)

// labelled takes labels and values in turn, and leaves out the empty values.
func labelled(pairs ...string) (parts []string) {
	for pair := range slices.Chunk(pairs, 2) {
		if pair[1] != "" {
			parts = append(parts, strings.TrimSpace(pair[0]+" "+pair[1]))
		}
	}
	return parts
}

// DescribeDisk names a disk so that a person can tell it from the others.
func DescribeDisk(d wire.Disk) string {
	parts := labelled("", humanize.Bytes(uint64(d.Size)), "", d.Model, "serial", d.Serial, "wwn", d.WWN)
	if d.Serial == "" && d.WWN == "" && len(d.Paths) > 0 {
		parts = append(parts, "path "+d.Paths[0])
	}
	if d.Removable {
		parts = append(parts, "removable")
	}
	return fmt.Sprintf("%s (%s)", d.Device, strings.Join(parts, ", "))
}

func diskState(d wire.Disk) string {
	switch {
	case d.Problem != "":
		return d.Problem
	case d.Blank:
		return "blank"
	}
	return "with data: " + strings.Join(d.Contents, "; ")
}

// DescribeHardware gives a line for the machine, and one for each port and disk.
func DescribeHardware(h wire.Hardware) []string {
	firmware := "BIOS"
	if h.UEFI {
		firmware = "UEFI"
	}
	lines := []string{strings.Join(labelled(
		"", strings.TrimSpace(h.System.Vendor+" "+h.System.Product), "serial", h.System.Serial, "", h.Arch, "", firmware,
		strconv.Itoa(h.CPU.Threads)+" ×", h.CPU.Model, "memory", humanize.IBytes(uint64(h.Memory))), ", ")}
	for _, n := range h.NICs {
		link := "no link"
		if n.Link {
			link = "link"
		}
		if len(n.Modules) > 0 {
			link = n.Modules[0] + ", " + link
		}
		lines = append(lines, fmt.Sprintf("port %s (%s)", n.MAC, link))
	}
	for _, d := range h.Disks {
		lines = append(lines, "disk "+DescribeDisk(d)+", "+diskState(d))
	}
	return lines
}

// Entry is a machine that discovery found, as an item for the cluster file's machines. It picks a
// disk only where there is no choice.
func Entry(name string, id mac.Addr, h wire.Hardware) string {
	var b strings.Builder
	for _, line := range DescribeHardware(h) {
		// What a stranger reports must not break out of the comment.
		fmt.Fprintf(&b, "  # %s\n", strings.Join(strings.FieldsFunc(line, func(r rune) bool { return !strconv.IsPrint(r) }), " "))
	}
	fmt.Fprintf(&b, "  - name: %s\n    # role: worker\n    # address: ADDRESS/PREFIX\n    provision: install\n    mac: %q\n", name, id)
	if h.Arch == string(spec.ARM64) {
		b.WriteString("    arch: arm64\n")
	}
	switch d, err := ChooseDisk(spec.Disk{}, h.Disks); {
	case err != nil:
		b.WriteString("    # disk: {serial: SERIAL}\n")
	case d.Serial != "":
		fmt.Fprintf(&b, "    disk: {serial: %q}\n", d.Serial)
	case d.WWN != "":
		fmt.Fprintf(&b, "    disk: {wwn: %q}\n", d.WWN)
	}
	return b.String()
}
