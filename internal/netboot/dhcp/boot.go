package dhcp

import (
	"net/netip"
	"slices"

	"github.com/insomniacslk/dhcp/dhcpv4"
)

// The longest names that leave room for a closing zero: in the header's field, and in option 67.
const (
	maxFileField = 127
	maxBootFile  = 254
)

// The parts of option 43, from table 2-1 of the PXE 2.1 specification.
const (
	pxeDiscoveryControl = 6
	pxeBootMenu         = 9
	pxeMenuPrompt       = 10
	pxeBootItem         = 71
	pxeEnd              = 255

	// justDownload is the discovery control bit for "fetch the named file, and look for no boot server".
	justDownload = 1 << 3
)

var (
	skipDiscovery = []byte{pxeDiscoveryControl, 1, justDownload, pxeEnd}
	// A Raspberry Pi heeds only an offer that has this menu.
	raspberryPiMenu = slices.Concat(
		[]byte{pxeDiscoveryControl, 1, justDownload},
		[]byte{pxeBootMenu, 20, 0, 0, 17}, []byte("Raspberry Pi Boot"),
		[]byte{pxeMenuPrompt, 4, 0}, []byte("PXE"),
		[]byte{pxeEnd})
)

func (r *request) bootFile(b *Boot) string {
	switch {
	case b == nil || !r.Netboot:
		return ""
	case r.IPXE:
		return b.ScriptURL
	case r.Firmware == UEFIHTTP:
		return b.LoaderURL
	}
	return b.Loader
}

func (s *Server) addBootFile(p *message, file string, syslog netip.Addr) {
	copy(p.ip(atServer), s.Address.AsSlice())
	if len(file) <= maxFileField {
		copy(p.head[atFile:], file) // every firmware reads this, and not every one option 67
	} else {
		// Without the zero, EDK2 writes one over the next option's code.
		p.set(dhcpv4.OptionBootfileName, append([]byte(file), 0))
	}
	p.set(dhcpv4.OptionLogServer, ipv4s(syslog))
}

// addFirmwareOptions adds what each kind of netbooting client needs to accept the reply.
func (r *request) addFirmwareOptions(p *message, boots, proxy bool) {
	if id := r.packet.get(dhcpv4.OptionClientMachineIdentifier); isUUID(id) {
		p.set(dhcpv4.OptionClientMachineIdentifier, id)
	}
	if r.packet.get(dhcpv4.OptionEtherboot) != nil {
		hint := byte(ipxeNoPXEDHCP) // or iPXE waits two seconds for a proxy
		if proxy {
			hint = ipxePriority // or a boot file from the network's own server comes first
		}
		p.set(dhcpv4.OptionEtherboot, []byte{hint, 1, 1})
	}
	switch {
	case !boots:
	case r.Firmware == UEFIHTTP:
		p.set(dhcpv4.OptionClassIdentifier, []byte(httpClass))
	case r.Firmware == RaspberryPi:
		p.set(dhcpv4.OptionClassIdentifier, []byte(pxeClass))
		p.set(dhcpv4.OptionVendorSpecificInformation, raspberryPiMenu)
	case proxy:
		// Only a proxy names this class. Beside an address, it would send the firmware to port 4011 for nothing.
		p.set(dhcpv4.OptionClassIdentifier, []byte(pxeClass))
		p.set(dhcpv4.OptionVendorSpecificInformation, r.proxyVendorOptions())
	}
}

func (r *request) proxyVendorOptions() []byte {
	item := subOption(r.packet.get(dhcpv4.OptionVendorSpecificInformation), pxeBootItem)
	switch {
	case r.Stage == BootServer && len(item) == 4:
		return slices.Concat([]byte{pxeBootItem, 4}, item, []byte{pxeEnd})
	case r.Firmware == BIOS:
		return skipDiscovery
	}
	// Some UEFI firmware ignores a proxy that has option 43. Without it, they all ask port 4011.
	return nil
}
