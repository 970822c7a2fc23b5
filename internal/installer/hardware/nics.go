//go:build linux

package hardware

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"slipway.dev/slipway/internal/installer/wire"
	"slipway.dev/slipway/internal/mac"
)

func nics(sys string) []wire.NIC {
	var list []wire.NIC
	// Bonds, VLANs and the loopback have no device.
	devices, _ := filepath.Glob(filepath.Join(sys, "class/net/*/device")) // only a bad pattern is an error
	for _, device := range devices {
		dir := filepath.Dir(device)
		addr, err := mac.Parse(cmp.Or(read(dir, "bonding_slave/perm_hwaddr"), read(dir, "address")))
		if err != nil { // not Ethernet
			continue
		}
		speed, _ := strconv.Atoi(read(dir, "speed")) // -1 or unreadable without a link
		list = append(list, wire.NIC{
			Name: filepath.Base(dir), MAC: addr, Modules: drivers(device), Link: read(dir, "carrier") == "1", Mbps: max(speed, 0),
		})
	}
	return list
}

// drivers names the modules of a device and of those above it.
func drivers(device string) []string {
	var names []string
	dir, err := filepath.EvalSymlinks(device)
	for ; err == nil && filepath.Base(dir) != "devices" && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		// The driver of PCIe ports is part of every kernel, and in no list of modules.
		if driver, _ := os.Readlink(filepath.Join(dir, "driver")); filepath.Base(driver) == "pcieport" {
			continue
		}
		if module, err := os.Readlink(filepath.Join(dir, "driver/module")); err == nil && !slices.Contains(names, filepath.Base(module)) {
			names = append(names, filepath.Base(module))
		}
	}
	return names
}
