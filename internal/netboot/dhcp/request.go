package dhcp

import (
	"errors"
	"fmt"
	"net"
	"net/netip"

	"github.com/insomniacslk/dhcp/dhcpv4"
	"github.com/insomniacslk/dhcp/iana"

	"slipway.dev/slipway/internal/mac"
)

// request is a client's packet, checked and read, and the room for its reply. One serves for packet after packet.
type request struct {
	Client
	packet, answer message
	sent           []byte
	// ciaddr is the address at which the client can already be reached, if any.
	ciaddr netip.Addr
}

func (s *Server) parse(r *request, data []byte, port int) (err error) {
	p := &r.packet
	if err := p.read(data); err != nil {
		return fmt.Errorf("malformed packet: %w", err)
	}
	if p.head[atOp] != byte(dhcpv4.OpcodeBootRequest) {
		return errors.New("not a request")
	}
	addr, kind, length := mac.Addr(p.head[atMAC:]), p.head[atHardwareType], p.head[atHardwareLength]
	if iana.HWType(kind) != iana.HWTypeEthernet || int(length) != len(addr) || addr.IsZero() {
		return fmt.Errorf("no Ethernet address (hardware type %d, length %d)", kind, length)
	}
	r.ciaddr = address(p.ip(atClient))
	r.Client = Client{
		MAC:     addr,
		Address: r.ciaddr,
		Server:  address(p.get(dhcpv4.OptionServerIdentifier)),
		Relay:   address(p.ip(atRelay)),
		UUID:    uuid(p.get(dhcpv4.OptionClientMachineIdentifier)),
	}
	for _, a := range [...]netip.Addr{r.ciaddr, r.Relay} {
		// Replies go to these.
		if a.IsValid() && !a.IsGlobalUnicast() && !a.IsLinkLocalUnicast() {
			return fmt.Errorf("%s can't be the address of a client or a relay", a)
		}
	}
	if wanted := address(p.get(dhcpv4.OptionRequestedIPAddress)); wanted.IsValid() {
		r.Address = wanted
	}
	r.identify(p)
	r.Stage, err = s.stage(r, port)
	return err
}

// stage tells the kinds of DHCPREQUEST apart as in https://www.rfc-editor.org/rfc/rfc2131#section-4.3.2.
func (s *Server) stage(r *request, port int) (Stage, error) {
	value := r.packet.get(dhcpv4.OptionDHCPMessageType)
	if len(value) != 1 {
		return "", errors.New("no DHCP message type; plain BOOTP is not served")
	}
	kind := dhcpv4.MessageType(value[0])
	if port == BootServerPort {
		if !r.Netboot || kind != dhcpv4.MessageTypeRequest && kind != dhcpv4.MessageTypeInform {
			return "", errors.New("not a PXE boot server request")
		}
		return BootServer, nil
	}
	switch kind {
	case dhcpv4.MessageTypeDiscover:
		return Discover, nil
	case dhcpv4.MessageTypeInform:
		return Inform, nil
	case dhcpv4.MessageTypeDecline:
		return Decline, nil
	case dhcpv4.MessageTypeRelease:
		return Release, nil
	case dhcpv4.MessageTypeRequest:
		switch {
		case r.Server.IsValid() && r.Server != s.Address:
			return Elsewhere, nil
		case !r.Address.IsValid():
			return "", errors.New("a request that names no address")
		case r.Address == r.ciaddr && !r.Server.IsValid():
			return Renew, nil
		}
		return Request, nil
	}
	return "", fmt.Errorf("message type %d is not a client's", kind)
}

// address gives the zero Addr for 0.0.0.0, and for anything that is not IPv4.
func address(ip net.IP) netip.Addr {
	if a, _ := netip.AddrFromSlice(ip.To4()); !a.IsUnspecified() {
		return a
	}
	return netip.Addr{}
}
