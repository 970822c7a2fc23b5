//go:build linux

// Package hardware describes a machine from what its kernel shows.
package hardware

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"slipway.dev/slipway/internal/installer/disk"
	"slipway.dev/slipway/internal/installer/wire"
)

// Inspect reads the machine whose sys, proc and dev are in root. It writes nothing.
func Inspect(root string) (wire.Hardware, error) {
	sys, proc := filepath.Join(root, "sys"), filepath.Join(root, "proc")
	disks, err := disk.List(sys, filepath.Join(root, "dev"))
	if err != nil {
		return wire.Hardware{}, fmt.Errorf("list the disks: %w", err)
	}
	return wire.Hardware{
		Arch:   runtime.GOARCH,
		UEFI:   UEFI(sys),
		CPU:    cpu(read(proc, "cpuinfo")),
		Memory: memory(read(proc, "meminfo")),
		System: system(filepath.Join(sys, "class/dmi/id")),
		NICs:   nics(sys),
		Disks:  disks,
	}, nil
}

// UEFI reports whether the machine was started by UEFI firmware.
func UEFI(sys string) bool {
	_, err := os.Stat(filepath.Join(sys, "firmware/efi"))
	return err == nil
}

func cpu(cpuinfo string) wire.CPU {
	c := wire.CPU{Model: first(values(cpuinfo, "model name")), Threads: len(values(cpuinfo, "processor"))}
	if maker := first(values(cpuinfo, "CPU implementer")); maker != "" { // arm64 has only numbers
		c.Model = fmt.Sprintf("implementer %s, part %s", maker, first(values(cpuinfo, "CPU part")))
	}
	return c
}

// memory is what the kernel can use, which is a little less than is fitted.
func memory(meminfo string) int64 {
	kib, _ := strconv.ParseInt(strings.TrimSuffix(first(values(meminfo, "MemTotal")), " kB"), 10, 64)
	return kib << 10
}

// placeholders are what makers leave in SMBIOS fields. As a serial number, one would match many machines.
var placeholders = []string{
	"to be filled by o.e.m.", "default string", "not specified", "not applicable", "none", "0123456789",
	"system serial number", "system product name", "system manufacturer", "03000200-0400-0500-0006-000700080009",
}

func system(dmi string) wire.System {
	field := func(name string) string {
		if value := read(dmi, name); !slices.Contains(placeholders, strings.ToLower(value)) {
			return value
		}
		return ""
	}
	return wire.System{
		Vendor:   cmp.Or(field("sys_vendor"), field("board_vendor")),
		Product:  cmp.Or(field("product_name"), field("board_name")),
		Serial:   cmp.Or(field("product_serial"), field("board_serial")),
		UUID:     field("product_uuid"),
		Firmware: strings.TrimSpace(field("bios_vendor") + " " + field("bios_version")),
	}
}

// values gives those of the lines "key: value".
func values(text, key string) []string {
	var found []string
	for line := range strings.Lines(text) {
		if k, v, ok := strings.Cut(line, ":"); ok && strings.TrimSpace(k) == key {
			found = append(found, strings.TrimSpace(v))
		}
	}
	return found
}

func first(list []string) string { return cmp.Or(list...) }

// read is empty for what a machine or a driver doesn't tell.
func read(dir, name string) string {
	data, _ := os.ReadFile(filepath.Join(dir, name))
	return strings.TrimSpace(string(data))
}
