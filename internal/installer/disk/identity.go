//go:build linux

package disk

import (
	"cmp"
	"encoding/hex"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"slipway.dev/slipway/internal/installer/wire"
)

// identify gives all that sysfs knows of a disk.
func identify(sys, name string) wire.Disk {
	block := sysDir(filepath.Join(sys, "block", name))
	d := wire.Disk{
		Device:     devicePath("/dev", name),
		Size:       block.number("size") * 512, // whatever the sector size
		SectorSize: int(block.number("queue/logical_block_size")),
		Removable:  block.text("removable") == "1",
	}
	device := block.follow("device")
	var ids []string
	switch {
	case device == "":
	case strings.HasPrefix(name, "nvme"):
		ids = identifyNVMe(&d, block, device)
		// With native multipath, the disk hangs off a virtual subsystem that links to its controllers.
		if controllers := device.glob("nvme[0-9]*"); device.linkName("subsystem") == "nvme-subsystem" {
			if i := slices.IndexFunc(controllers, func(c sysDir) bool { return c.linkName("subsystem") == "nvme" }); i >= 0 {
				device = controllers[i].follow(".")
			}
		}
	case strings.HasPrefix(name, "mmcblk"):
		d.Serial, d.Model = device.text("serial"), device.text("name")
		d.Removable = d.Removable || device.text("type") == "SD"
		ids = udevID("mmc-", d.Model, d.Serial)
	case device.linkName("subsystem") == "scsi":
		ids = identifySCSI(&d, device)
	case strings.HasPrefix(name, "vd"):
		d.Serial = block.text("serial")
		ids = udevID("virtio-", d.Serial)
	}
	for _, id := range ids {
		d.Paths = append(d.Paths, "/dev/disk/by-id/"+id)
	}
	for _, path := range busPaths(block, device) {
		d.Paths = append(d.Paths, "/dev/disk/by-path/"+path)
	}
	for _, above := range device.lineage() {
		d.Removable = d.Removable || above.linkName("subsystem") == "usb"
		// The driver of PCIe ports is part of every kernel, and in no list of modules.
		if m := above.linkName("driver/module"); m != "" && above.linkName("driver") != "pcieport" && !slices.Contains(d.Modules, m) {
			d.Modules = append(d.Modules, m)
		}
	}
	switch {
	case block.text("ro") == "1":
		d.Problem = "it is read-only"
	case block.text("queue/zoned") == "host-managed":
		d.Problem = "it is a zoned disk, which can only be written in sequence"
	}
	return d
}

func identifyNVMe(d *wire.Disk, block, device sysDir) []string {
	d.Serial, d.Model = device.text("serial"), device.text("model")
	wwid, nsid := block.text("wwid"), block.text("nsid")
	if eui, ok := strings.CutPrefix(wwid, "eui."); ok {
		d.WWN = strings.ToLower(eui)
	} else {
		d.WWN = strings.NewReplacer("-", "", " ", "").Replace(cmp.Or(block.text("nguid"), block.text("eui")))
	}
	ids := udevID("nvme-", wwid)
	if nsid == "1" { // udev gives this name to whichever namespace comes last
		ids = append(ids, udevID("nvme-", d.Model, d.Serial)...)
	}
	return append(ids, udevID("nvme-", d.Model, d.Serial, nsid)...)
}

func identifySCSI(d *wire.Disk, device sysDir) []string {
	vendor, model := device.text("vendor"), device.text("model")
	d.Model, d.Serial = model, printable(vpdPage(device, "80"))
	names := parseDesignators(vpdPage(device, "83"))
	d.WWN = hex.EncodeToString(names[designatorNAA])
	wwn := udevID("wwn-0x", d.WWN)
	if d.WWN == "" {
		d.WWN = hex.EncodeToString(names[designatorEUI])
	}

	var ids []string
	for _, usb := range device.lineage() {
		if usb.text("idVendor") == "" {
			continue
		}
		d.Serial = cmp.Or(d.Serial, usb.text("serial"))
		if address := strings.SplitN(device.name(), ":", 3); len(address) == 3 {
			name := udevName(strings.TrimSpace(vendor + " " + model + " " + usb.text("serial")))
			ids = []string{"usb-" + name + "-" + address[2]}
		}
		break
	}
	switch t10 := names[designatorT10]; {
	case vendor == "ATA":
		// SCSI's model has 16 characters. ATA's 40 are in the IDENTIFY data, and in libata's T10 name.
		if page := vpdPage(device, "89"); len(page) >= 56+94 {
			d.Serial, d.Model = cmp.Or(ataText(page[56+20:56+40]), d.Serial), cmp.Or(ataText(page[56+54:56+94]), model)
		} else if len(t10) == 8+40+20 {
			d.Model = printable(t10[8:48])
		}
		ids = append(ids, udevID("ata-", d.Model, d.Serial)...)
	case ids != nil:
	case wwn != nil:
		ids = udevID("scsi-3", d.WWN)
	case d.WWN != "":
		ids = udevID("scsi-2", d.WWN)
	case t10 != nil:
		ids = udevID("scsi-1", printable(t10))
	case names[designatorVendor] != nil:
		ids = udevID("scsi-0", vendor, model, printable(names[designatorVendor]))
	default:
		ids = udevID("scsi-S", vendor, model, d.Serial)
	}
	return append(ids, wwn...)
}

// vpdPage gives a page of a SCSI device's vital product data, without its header.
func vpdPage(device sysDir, number string) []byte {
	page := device.bytes("vpd_pg" + number)
	if len(page) < 4 {
		return nil
	}
	return page[4:min(len(page), 4+int(page[2])<<8+int(page[3]))]
}

// The kinds of name in VPD page 0x83.
const (
	designatorVendor = iota
	designatorT10
	designatorEUI
	designatorNAA
)

// parseDesignators gives the logical unit's own name of each kind; its ports have others.
func parseDesignators(page []byte) (names [designatorNAA + 1][]byte) {
	for len(page) >= 4 && len(page) >= 4+int(page[3]) {
		ofUnit, kind, name := page[1]&0x30 == 0, page[1]&0x0f, page[4:4+int(page[3])]
		page = page[4+len(name):]
		if !ofUnit || kind > designatorNAA || isZero(name) {
			continue
		}
		// Like udev, prefer NAA 6 to 5, and that to the rest.
		if old := names[kind]; old == nil || kind == designatorNAA && name[0]>>4 > old[0]>>4 {
			names[kind] = name
		}
	}
	return names
}

// ataText reads a string from IDENTIFY data, which has each pair of characters swapped.
func ataText(field []byte) string {
	text := make([]byte, len(field))
	for i := range text {
		text[i] = field[i^1]
	}
	return printable(text)
}

// udevID gives one name for /dev/disk/by-id, or none if a part of it is unknown.
func udevID(prefix string, parts ...string) []string {
	if slices.Contains(parts, "") {
		return nil
	}
	return []string{prefix + udevName(strings.Join(parts, " "))}
}

var notInUdevNames = regexp.MustCompile(` +|[^0-9A-Za-z#+\-.:=@_[:^ascii:]]`)

func udevName(text string) string { return notInUdevNames.ReplaceAllString(text, "_") }

// printable makes text from a disk safe for a terminal, and trims its padding.
func printable(field []byte) string {
	return strings.TrimSpace(strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return -1
		}
		return r
	}, strings.ToValidUTF8(string(field), "")))
}
