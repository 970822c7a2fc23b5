package dhcp

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"strconv"

	"github.com/insomniacslk/dhcp/dhcpv4"
	"github.com/insomniacslk/dhcp/iana"

	"slipway.dev/slipway/internal/mac"
)

// A netbooting client's vendor class starts with one of these.
const (
	pxeClass  = "PXEClient"
	httpClass = "HTTPClient"
)

// The parts of iPXE's option 175: https://ipxe.org/howto/dhcpd.
const (
	ipxePriority  = 0x01
	ipxeHTTP      = 0x13
	ipxeBzImage   = 0x18
	ipxeEFI       = 0x24
	ipxeNoPXEDHCP = 0xb0
)

// archRaspberryPi is the registry's "arm rpiboot".
const archRaspberryPi iana.Arch = 41

// identify fills in how c netboots. It doesn't insist on options 93, 94 and 97, as some firmware lacks them.
func (c *Client) identify(p *message) {
	class := p.get(dhcpv4.OptionClassIdentifier)
	http := bytes.HasPrefix(class, []byte(httpClass))
	if !http && !bytes.HasPrefix(class, []byte(pxeClass)) {
		return
	}
	features := p.get(dhcpv4.OptionEtherboot)
	has := func(feature byte) bool { return subOption(features, feature) != nil }
	c.Netboot, c.IPXE = true, has(ipxeHTTP) && (has(ipxeBzImage) || has(ipxeEFI))

	arch := architecture(p.get(dhcpv4.OptionClientSystemArchitectureType), class)
	if arch == iana.INTEL_X86PC && isRaspberryPi(c.MAC) {
		arch = archRaspberryPi // its loader claims to be a PC
	}
	c.ArchCode, c.Firmware = uint16(arch), UEFI
	switch arch {
	case iana.INTEL_X86PC:
		c.Arch, c.Firmware = "amd64", BIOS
	case iana.EFI_X86_64, iana.EFI_BC, iana.EFI_X86_64_HTTP: // RFC 4578 had 7 and 9 swapped, so both are in use
		c.Arch = "amd64"
	case iana.EFI_ARM64, iana.EFI_ARM64_HTTP:
		c.Arch = "arm64"
	case archRaspberryPi:
		c.Arch, c.Firmware = "arm64", RaspberryPi
	}
	if http {
		c.Firmware = UEFIHTTP
	}
}

// architecture reads option 93, or else a class such as PXEClient:Arch:00007:UNDI:003000.
func architecture(option, class []byte) iana.Arch {
	if len(option) >= 2 {
		return iana.Arch(binary.BigEndian.Uint16(option))
	}
	_, rest, _ := bytes.Cut(class, []byte(":Arch:"))
	digits, _, _ := bytes.Cut(rest, []byte(":"))
	code, _ := strconv.ParseUint(string(digits), 10, 16) // only a BIOS is old enough to say nothing
	return iana.Arch(code)
}

func isRaspberryPi(a mac.Addr) bool {
	switch uint32(a[0])<<16 | uint32(a[1])<<8 | uint32(a[2]) {
	case 0xb827eb, 0xdca632, 0xe45f01, 0x28cdc1, 0xd83add, 0x2ccf67, 0x88a29e:
		return true
	}
	return false
}

// subOption finds a value in an option that holds options, or gives nil.
func subOption(data []byte, code byte) []byte {
	for len(data) >= 2 && data[0] != dhcpv4.OptionEnd.Code() {
		if data[0] == dhcpv4.OptionPad.Code() {
			data = data[1:]
			continue
		}
		end := 2 + int(data[1])
		if end > len(data) {
			break
		}
		if data[0] == code {
			return data[2:end]
		}
		data = data[end:]
	}
	return nil
}

// isUUID reports whether option 97 has its one defined form: a zero, and sixteen bytes.
func isUUID(option []byte) bool { return len(option) == 17 && option[0] == 0 }

// uuid reads option 97, whose first three fields are little-endian. All zeros or all ones mean none.
func uuid(option []byte) string {
	if !isUUID(option) {
		return ""
	}
	b := option[1:]
	if (b[0] == 0 || b[0] == 0xff) && bytes.Count(b, b[:1]) == len(b) {
		return ""
	}
	le := binary.LittleEndian
	return fmt.Sprintf("%08x-%04x-%04x-%x-%x", le.Uint32(b), le.Uint16(b[4:]), le.Uint16(b[6:]), b[8:10], b[10:])
}
