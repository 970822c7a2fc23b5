package server

import (
	"fmt"
	"net"
	"slices"
	"strings"
)

const (
	qemu     = "qemu-system-x86_64"
	ovmfCode = "/usr/share/OVMF/OVMF_CODE_4M.fd"
	ovmfVars = "/usr/share/OVMF/OVMF_VARS_4M.fd"

	// Emulated, these make hashes and ciphers up to twice as fast as on plain qemu64. AVX2 gains nothing.
	cpuModel = "qemu64,+rdrand,+ssse3,+sse4.1,+sse4.2,+popcnt,+aes,+pclmulqdq"
)

// KernelArgs put a kernel's console on the serial port, and spare an emulated CPU what is slow there.
var KernelArgs = []string{
	"console=ttyS0,115200", "quiet", "mitigations=off", "norandmaps", "no_timer_check", "cryptomgr.notests", "init_on_alloc=0",
}

// arguments are QEMU's. No value holds a space, as files are named relative to the folder of all hosts.
type arguments []string

func (a *arguments) add(format string, values ...any) {
	*a = append(*a, strings.Fields(fmt.Sprintf(format, values...))...)
}

func newGuest(cpus, mebibytes int) arguments {
	var a arguments
	a.add("-nodefaults -no-user-config -no-reboot -display none -serial stdio -machine q35,graphics=off,smm=off,sata=off")
	a.add("-accel tcg -cpu %s -smp %d -m %d", cpuModel, cpus, mebibytes)
	return a
}

// addCable adds the nth NIC of one end of a bond. Its frames are datagrams on the lab's loopback.
// LACP takes only ports that know their speed.
func (a *arguments) addCable(n int, s Server, atSwitch bool, more string) {
	near := 20000 + 4*int(s.Station) + 2*n
	far := near + 1
	if atSwitch {
		near, far = far, near
	}
	a.add("-netdev socket,id=cable%d,localaddr=127.0.0.1:%d,udp=127.0.0.1:%d", n, near, far)
	a.add("-device virtio-net-pci,netdev=cable%d,speed=1000,duplex=full,romfile=%s", n, more)
}

// qemuArgs expects the monitor as file 3, and the tap, if there is no bond, as file 4.
func (s Server) qemuArgs(first Device) []string {
	memory := 1024
	if s.Real {
		memory = 2304 // 2 GiB, after the kernel's share
	}
	a := newGuest(2, memory)
	a.add("-S -chardev socket,id=qmp,fd=3 -mon chardev=qmp,mode=control")
	a.add("-uuid %s -smbios type=1,manufacturer=Slipway,product=lab,serial=%s", s.uuid(), s.Name)
	// Newer OVMF has no network stack without a source of entropy.
	a.add("-device virtio-rng-pci -boot menu=on,splash-time=0,strict=on")

	// A BIOS has no PXE but the card's, which is iPXE. OVMF would prefer that to its own.
	rom := ""
	if s.Firmware != BIOS {
		rom = ",romfile="
		a.add("-drive if=pflash,format=raw,readonly=on,file=%s -drive if=pflash,format=raw,file=%s/%s", ovmfCode, s.Name, nvramFile)
		a.add("-fw_cfg name=opt/org.tianocore/IPv6PXESupport,string=n -fw_cfg name=opt/org.tianocore/IPv6Support,string=n")
	}
	if s.Firmware == HTTP {
		a.add("-fw_cfg name=opt/org.tianocore/IPv4PXESupport,string=n")
	}

	order := []Device{first, Disk, Network}
	if s.Bond {
		for n, mac := range []net.HardwareAddr{s.Station.MAC(), s.Station.SecondMAC()} {
			a.addCable(n, s, false, ",mac="+mac.String())
		}
	} else {
		a.add("-netdev tap,id=lab,fd=4 -device virtio-net-pci,netdev=lab,mac=%s,bootindex=%d%s", s.Station.MAC(), slices.Index(order, Network), rom)
	}

	const drive = "-drive if=none,id=%[1]s,file=%[1]s.raw,format=raw,cache=unsafe,discard=unmap,detect-zeroes=unmap -device virtio-blk-pci,drive=%[1]s,serial=%[1]s"
	if s.TwoDisks {
		a.add(drive, s.Serial(1))
	}
	a.add(drive+",bootindex=%[2]d", s.Serial(0), slices.Index(order, Disk))
	if first == CD {
		a.add("-drive if=none,id=cd,file=%s/%s,format=raw,readonly=on -device virtio-scsi-pci -device scsi-cd,drive=cd,bootindex=0", s.Name, mediaFile)
	}
	return a
}
