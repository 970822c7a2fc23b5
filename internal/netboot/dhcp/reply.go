package dhcp

import (
	"encoding/binary"
	"fmt"
	"net/netip"

	"github.com/insomniacslk/dhcp/dhcpv4"
)

var broadcast = netip.AddrFrom4([4]byte{255, 255, 255, 255})

// reply gives the packet that answers data, which came to port, and where to send it. No packet means silence.
func (s *Server) reply(data []byte, from netip.AddrPort, port int) ([]byte, netip.AddrPort, error) {
	r, err := s.parse(data, port)
	if err != nil {
		return nil, netip.AddrPort{}, err
	}
	p, err := s.compose(&r, s.Answer(r.Client))
	if err != nil {
		return nil, netip.AddrPort{}, fmt.Errorf("reply to %s: %w", r.MAC, err)
	}
	if p == nil {
		return nil, netip.AddrPort{}, nil
	}
	return r.encode(p), r.destination(p, from), nil
}

func (s *Server) compose(r *request, a Answer) (*dhcpv4.DHCPv4, error) {
	file := r.bootFile(a.Boot)
	if len(file) > maxBootFile {
		return nil, fmt.Errorf("the boot file's name has %d bytes, and DHCP has room for %d", len(file), maxBootFile)
	}
	if a.Lease != nil && !a.Lease.Address.Addr().Is4() {
		return nil, fmt.Errorf("the lease needs an IPv4 address with a prefix, not %s", a.Lease.Address)
	}
	kind := dhcpv4.MessageTypeAck
	switch r.Stage {
	case Decline, Release, Elsewhere:
		return nil, nil
	case Discover:
		kind = dhcpv4.MessageTypeOffer
	case Request, Renew:
		if a.Lease == nil {
			return nil, nil // a proxy has no say in addresses
		}
		if r.Address != a.Lease.Address.Addr() {
			return s.refusal(r), nil
		}
	case BootServer:
		a.Lease = nil
	}
	if a.Lease == nil && file == "" {
		return nil, nil
	}

	p := s.header(r, kind)
	if a.Lease != nil {
		r.addLease(p, a.Lease)
	}
	if file != "" {
		s.addBootFile(p, file, a.Boot.Syslog)
	}
	if r.Netboot {
		r.addFirmwareOptions(p, file != "", a.Lease == nil)
	}
	return p, nil
}

// header is what all replies have in common.
func (s *Server) header(r *request, kind dhcpv4.MessageType) *dhcpv4.DHCPv4 {
	p := &dhcpv4.DHCPv4{
		OpCode:        dhcpv4.OpcodeBootReply,
		HWType:        r.packet.HWType,
		TransactionID: r.packet.TransactionID,
		Flags:         r.packet.Flags,
		GatewayIPAddr: r.packet.GatewayIPAddr,
		ClientHWAddr:  r.packet.ClientHWAddr,
		Options:       make(dhcpv4.Options, 16),
	}
	if kind == dhcpv4.MessageTypeAck {
		p.ClientIPAddr = r.packet.ClientIPAddr
	}
	set(p, dhcpv4.OptionDHCPMessageType, []byte{byte(kind)})
	set(p, dhcpv4.OptionServerIdentifier, s.Address.AsSlice())
	// RFC 6842 and RFC 3046 ask for these back.
	set(p, dhcpv4.OptionClientIdentifier, r.packet.Options.Get(dhcpv4.OptionClientIdentifier))
	set(p, dhcpv4.OptionRelayAgentInformation, r.packet.Options.Get(dhcpv4.OptionRelayAgentInformation))
	return p
}

func (s *Server) refusal(r *request) *dhcpv4.DHCPv4 {
	p := s.header(r, dhcpv4.MessageTypeNak)
	p.SetBroadcast() // the client's address is of no use to a relay
	set(p, dhcpv4.OptionMessage, []byte("not the address reserved for this machine"))
	return p
}

// set leaves out an option that has no value.
func set(p *dhcpv4.DHCPv4, code dhcpv4.OptionCode, value []byte) {
	if len(value) > 0 {
		p.Options[code.Code()] = value
	}
}

// encode drops what a client can do without, if the packet is larger than it accepts.
func (r *request) encode(p *dhcpv4.DHCPv4) []byte {
	const least, ethernet, headers = 576, 1500, 28
	limit := least
	if size := r.packet.Options.Get(dhcpv4.OptionMaximumDHCPMessageSize); len(size) == 2 {
		limit = min(max(int(binary.BigEndian.Uint16(size)), least), ethernet)
	}
	data := p.ToBytes()
	if len(data)+headers <= limit {
		return data
	}
	for _, spare := range []dhcpv4.OptionCode{dhcpv4.OptionDNSDomainSearchList, dhcpv4.OptionNTPServers, dhcpv4.OptionDomainName, dhcpv4.OptionHostName} {
		p.Options.Del(spare)
		if data = p.ToBytes(); len(data)+headers <= limit {
			break
		}
	}
	return data
}

// destination follows https://www.rfc-editor.org/rfc/rfc2131#section-4.1. A client with no address always
// gets a broadcast, which that allows: a unicast would take a raw socket or an ARP entry.
func (r *request) destination(p *dhcpv4.DHCPv4, from netip.AddrPort) netip.AddrPort {
	sender := from.Addr().Unmap()
	switch {
	case r.Stage == BootServer && sender.Is4() && !sender.IsUnspecified():
		return netip.AddrPortFrom(sender, from.Port()) // 68 or 4011, as the firmware likes
	case r.Relay.IsValid():
		return netip.AddrPortFrom(r.Relay, ServerPort)
	case address(p.ClientIPAddr).IsValid():
		return netip.AddrPortFrom(r.ciaddr, ClientPort)
	}
	return netip.AddrPortFrom(broadcast, ClientPort)
}
