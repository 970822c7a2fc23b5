package host

import (
	"errors"
	"os"

	"slipway.dev/slipway/lab/internal/rawdisk"
)

// imageUnits would act on devices, which a container does not have, or on the machine's.
var imageUnits = []string{
	"systemd-udevd.service", "systemd-udevd-control.socket", "systemd-udevd-kernel.socket", "systemd-udev-trigger.service",
	"systemd-remount-fs.service", "systemd-timesyncd.service", "grub-common.service",
}

// matchVeth lets netplan's files match a veth. They ask for a permanent MAC address, which only hardware has.
const matchVeth = `for file in /run/systemd/network/*.network; do
	address=$(sed -n 's/^PermanentMACAddress=//p' "$file" 2>/dev/null)
	[ -n "$address" ] || continue
	mkdir -p "$file.d"
	printf '[Match]\nPermanentMACAddress=\nMACAddress=%s\nKind=veth\n' "$address" >"$file.d/lab.conf"
done
`

// SetUUID makes the folder of a host that boots an image, and gives the host its SMBIOS UUID.
func (d Disk) SetUUID(uuid string) error { return writeFile(d.path(uuidFile), uuid+"\n", 0o400) }

// mountImage keeps the lab's settings in /run, so that the disk stays as the installer and the system left it.
func (b Boot) mountImage() error {
	if err := os.MkdirAll(rootDir, 0o755); err != nil {
		return err
	}
	if err := rawdisk.MountRoot(b.Image, rootDir); err != nil {
		return err
	}
	if err := mountRun(); err != nil {
		return err
	}
	const run = rootDir + "/run"
	return errors.Join(
		fitToContainer(rootDir, "run"),
		mask(run, imageUnits),
		writeFile(run+"/lab/match-veth", matchVeth, 0o644),
		writeFile(run+"/systemd/system/systemd-networkd.service.d/lab.conf", "[Service]\nExecStartPre=+/bin/sh /run/lab/match-veth\n", 0o644),
	)
}
