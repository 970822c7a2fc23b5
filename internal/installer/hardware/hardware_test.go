//go:build linux

package hardware

import (
	"runtime"
	"testing"

	"github.com/google/go-cmp/cmp/cmpopts"

	"slipway.dev/slipway/internal/installer/wire"
	"slipway.dev/slipway/internal/mac"
	"slipway.dev/slipway/internal/node/nodetest"
)

func TestInspect(t *testing.T) {
	got, err := Inspect(nodetest.Make(t, nodetest.Tree{
		"proc/cpuinfo":     "processor\t: 0\nmodel\t: 85\nmodel name\t: Xeon: Gold\n\nprocessor\t: 1\nmodel name\t: Xeon: Gold\n",
		"proc/meminfo":     "MemTotal:        2048 kB\nMemFree: 1 kB\n",
		"sys/block":        nodetest.EmptyDir,
		"sys/firmware/efi": nodetest.EmptyDir,

		"sys/class/dmi/id/sys_vendor":     "Acme\n",
		"sys/class/dmi/id/product_name":   "R1\n",
		"sys/class/dmi/id/product_serial": "To Be Filled By O.E.M.\n",
		"sys/class/dmi/id/board_serial":   "B7\n",
		"sys/class/dmi/id/bios_version":   "2.1\n",

		"sys/devices/pci/driver/module":                "-> ../module/virtio_pci",
		"sys/devices/pci/virtio0/driver/module":        "-> ../module/virtio_net",
		"sys/class/net/eth0/device":                    "-> ../../../devices/pci/virtio0",
		"sys/class/net/eth0/address":                   "02:00:00:00:00:09\n",
		"sys/class/net/eth0/bonding_slave/perm_hwaddr": "02:00:00:00:00:01\n",
		"sys/class/net/eth0/carrier":                   "1\n",
		"sys/class/net/eth0/speed":                     "25000\n",
		"sys/class/net/eth1/device":                    "-> ../../../devices/pci",
		"sys/class/net/eth1/address":                   "02:00:00:00:00:02\n",
		"sys/class/net/eth1/speed":                     "-1\n",
		"sys/class/net/bond0/address":                  "02:00:00:00:00:09\n",
		"sys/class/net/can0/device":                    "-> ../../../devices/pci",
	}))
	nodetest.Must(t, err)
	nodetest.Equal(t, wire.Hardware{
		Arch: runtime.GOARCH, UEFI: true, CPU: wire.CPU{Model: "Xeon: Gold", Threads: 2}, Memory: 2 << 20,
		System: wire.System{Vendor: "Acme", Product: "R1", Serial: "B7", Firmware: "2.1"},
		NICs: []wire.NIC{
			{Name: "eth0", MAC: mac.Addr{2, 5: 1}, Modules: []string{"virtio_net", "virtio_pci"}, Link: true, Mbps: 25000},
			{Name: "eth1", MAC: mac.Addr{2, 5: 2}, Modules: []string{"virtio_pci"}},
		},
	}, got, cmpopts.EquateEmpty())
}

func TestAnArmProcessorIsNamedByItsNumbers(t *testing.T) {
	nodetest.Equal(t, wire.CPU{Model: "implementer 0x41, part 0xd0c", Threads: 1}, cpu("processor\t: 0\nCPU implementer\t: 0x41\nCPU part\t: 0xd0c\n"))
}
