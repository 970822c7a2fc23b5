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

// request is a client's packet, checked and read.
type request struct {
	Client
	packet *dhcpv4.DHCPv4
	// ciaddr is the address at which the client can already be reached, if any.
	ciaddr netip.Addr
}

// hlenOffset is where the length of the hardware address stands.
const hlenOffset = 2

func (s *Server) parse(data []byte, port int) (request, error) {
	p, err := dhcpv4.FromBytes(data)
	if err != nil {
		return request{}, fmt.Errorf("malformed packet: %w", err)
	}
	if p.OpCode != dhcpv4.OpcodeBootRequest {
		return request{}, errors.New("not a request")
	}
	addr, ok := mac.FromSlice(p.ClientHWAddr)
	if !ok || p.HWType != iana.HWTypeEthernet || addr.IsZero() {
		return request{}, fmt.Errorf("no Ethernet address (hardware type %d, length %d)", p.HWType, data[hlenOffset])
	}
	r := request{packet: p, ciaddr: address(p.ClientIPAddr)}
	r.Client = Client{
		MAC:     addr,
		Address: r.ciaddr,
		Server:  address(p.Options.Get(dhcpv4.OptionServerIdentifier)),
		Relay:   address(p.GatewayIPAddr),
		UUID:    uuid(p.Options.Get(dhcpv4.OptionClientMachineIdentifier)),
	}
	for _, a := range [...]netip.Addr{r.ciaddr, r.Relay} {
		// Replies go to these.
		if a.IsValid() && !a.IsGlobalUnicast() && !a.IsLinkLocalUnicast() {
			return request{}, fmt.Errorf("%s can't be the address of a client or a relay", a)
		}
	}
	if wanted := address(p.Options.Get(dhcpv4.OptionRequestedIPAddress)); wanted.IsValid() {
		r.Address = wanted
	}
	r.identify(p.Options)
	r.Stage, err = s.stage(&r, port)
	return r, err
}

// stage tells the kinds of DHCPREQUEST apart as in https://www.rfc-editor.org/rfc/rfc2131#section-4.3.2.
func (s *Server) stage(r *request, port int) (Stage, error) {
	value := r.packet.Options.Get(dhcpv4.OptionDHCPMessageType)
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
