//go:build linux

package disk

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// busPaths gives a disk's names in /dev/disk/by-path, as udev's path_id makes them: one element for
// each bus on the way to it. It gives none rather than one that udev wouldn't.
func busPaths(block, device sysDir) []string {
	var path, below, oldSuffix string
	var rooted bool
	for _, d := range device.lineage() {
		bus, element := d.linkName("subsystem"), ""
		if bus == below {
			continue // a bridge or a hub
		}
		below = bus
		switch bus {
		case "pci", "platform", "acpi", "xen":
			element, rooted = bus+"-"+d.name(), true
		case "nvme":
			element = "nvme-" + block.text("nsid")
		case "usb":
			_, port, _ := strings.Cut(d.name(), "-")
			element = "usb-0:" + port
		case "scsi":
			if d != device {
				continue // its host, above the ports of a transport
			}
			if element = scsiPath(d); element == "" {
				return nil
			}
			if port, _, ok := strings.Cut(element, "."); ok && strings.HasPrefix(element, "ata-") {
				oldSuffix = element[len(port):]
			}
		default:
			continue
		}
		path = strings.TrimSuffix(element+"-"+path, "-")
	}
	switch {
	case !rooted, strings.HasPrefix(block.name(), "mmcblk") && strings.HasPrefix(path, "pci-"):
		return nil
	case oldSuffix != "":
		return []string{path, strings.TrimSuffix(path, oldSuffix)}
	case strings.HasPrefix(block.name(), "vd") && strings.HasPrefix(path, "pci-"):
		return []string{path, "virtio-" + path}
	}
	return []string{path}
}

func scsiPath(device sysDir) string {
	var host, bus, target, lun int
	if _, err := fmt.Sscanf(device.name(), "%d:%d:%d:%d", &host, &bus, &target, &lun); err != nil {
		return ""
	}
	lineage := device.lineage()
	above := func(prefix string) sysDir {
		if i := slices.IndexFunc(lineage, func(d sysDir) bool { return strings.HasPrefix(d.name(), prefix) }); i >= 0 {
			return lineage[i]
		}
		return ""
	}
	// A transport keeps its attributes in a class device of the same name.
	class := func(d sysDir, class, attr string) string { return d.text(class + "/" + d.name() + "/" + attr) }
	unit := fmt.Sprintf("lun-%d", lun)
	if lun > 255 {
		unit = fmt.Sprintf("lun-0x%04x%04x00000000", lun&0xffff, lun>>16&0xffff)
	}

	switch end, hostDir := above("end_device-"), above("host"); {
	case above("session") != "" || hostDir == "":
		return "" // iSCSI, which the installer never logs in to
	case above("rport-") != "":
		return "fc-" + class(device.parent(), "fc_transport", "port_name") + "-" + unit
	case end != "":
		port := end.parent()
		if class(port, "sas_port", "num_phys") != "1" {
			return "sas-" + class(end, "sas_device", "sas_address") + "-" + unit
		}
		phy := "phy" + class(end, "sas_device", "phy_identifier") + "-" + unit
		if expander := class(port.parent(), "sas_device", "sas_address"); expander != "" {
			return "sas-exp" + expander + "-" + phy
		}
		return "sas-" + phy
	case class(hostDir.parent(), "ata_port", "port_no") != "":
		port := class(hostDir.parent(), "ata_port", "port_no")
		if bus != 0 { // behind a port multiplier
			return fmt.Sprintf("ata-%s.%d.0", port, bus)
		}
		return fmt.Sprintf("ata-%s.%d", port, target)
	default:
		// Hosts are numbered in the order of probing, so count from the controller's first.
		first := host
		for _, sibling := range hostDir.parent().glob("host*") {
			if n, err := strconv.Atoi(strings.TrimPrefix(sibling.name(), "host")); err == nil {
				first = min(first, n)
			}
		}
		return fmt.Sprintf("scsi-%d:%d:%d:%d", host-first, bus, target, lun)
	}
}
