package dhcp

import (
	"encoding/binary"
	"fmt"
	"net/netip"

	"github.com/insomniacslk/dhcp/dhcpv4"
)

var broadcast = netip.AddrFrom4([4]byte{255, 255, 255, 255})

// reply gives the packet that answers data, which came to port, and where to send it. No packet means
// silence. The packet is valid until r is used again.
func (s *Server) reply(r *request, data []byte, from netip.AddrPort, port int) ([]byte, netip.AddrPort, error) {
	if err := s.parse(r, data, port); err != nil {
		return nil, netip.AddrPort{}, err
	}
	p, err := s.compose(r, s.Answer(r.Client))
	if err != nil {
		return nil, netip.AddrPort{}, fmt.Errorf("reply to %s: %w", r.MAC, err)
	}
	if p == nil {
		return nil, netip.AddrPort{}, nil
	}
	return r.encode(p), r.destination(p, from), nil
}

func (s *Server) compose(r *request, a Answer) (*message, error) {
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
func (s *Server) header(r *request, kind dhcpv4.MessageType) *message {
	p, asked := &r.answer, &r.packet
	*p = message{options: p.options[:0]}
	echo := func(at, size int) { copy(p.head[at:at+size], asked.head[at:]) }
	p.head[atOp] = byte(dhcpv4.OpcodeBootReply)
	echo(atHardwareType, 2)
	echo(atTransaction, 4)
	echo(atFlags, 2)
	echo(atRelay, 4)
	echo(atMAC, len(r.MAC))
	if kind == dhcpv4.MessageTypeAck {
		echo(atClient, 4)
	}
	p.set(dhcpv4.OptionDHCPMessageType, []byte{byte(kind)})
	p.set(dhcpv4.OptionServerIdentifier, s.Address.AsSlice())
	// RFC 6842 and RFC 3046 ask for these back.
	p.set(dhcpv4.OptionClientIdentifier, r.packet.get(dhcpv4.OptionClientIdentifier))
	p.set(dhcpv4.OptionRelayAgentInformation, r.packet.get(dhcpv4.OptionRelayAgentInformation))
	return p
}

func (s *Server) refusal(r *request) *message {
	p := s.header(r, dhcpv4.MessageTypeNak)
	p.head[atFlags] |= broadcastFlag // the client's address is of no use to a relay
	p.set(dhcpv4.OptionMessage, []byte("not the address reserved for this machine"))
	return p
}

// encode drops what a client can do without, if the packet is larger than it accepts.
func (r *request) encode(p *message) []byte {
	const least, ethernet, headers = 576, 1500, 28
	limit := least
	if size := r.packet.get(dhcpv4.OptionMaximumDHCPMessageSize); len(size) == 2 {
		limit = min(max(int(binary.BigEndian.Uint16(size)), least), ethernet)
	}
	r.sent = p.write(r.sent)
	for _, spare := range [...]dhcpv4.OptionCode{dhcpv4.OptionDNSDomainSearchList, dhcpv4.OptionNTPServers, dhcpv4.OptionDomainName, dhcpv4.OptionHostName} {
		if len(r.sent)+headers > limit {
			p.set(spare, nil)
			r.sent = p.write(r.sent)
		}
	}
	return r.sent
}

// destination follows https://www.rfc-editor.org/rfc/rfc2131#section-4.1. A client with no address always
// gets a broadcast, which that allows: a unicast would take a raw socket or an ARP entry.
func (r *request) destination(p *message, from netip.AddrPort) netip.AddrPort {
	sender := from.Addr().Unmap()
	switch {
	case r.Stage == BootServer && sender.Is4() && !sender.IsUnspecified():
		return netip.AddrPortFrom(sender, from.Port()) // 68 or 4011, as the firmware likes
	case r.Relay.IsValid():
		return netip.AddrPortFrom(r.Relay, ServerPort)
	case address(p.ip(atClient)).IsValid():
		return netip.AddrPortFrom(r.ciaddr, ClientPort)
	}
	return netip.AddrPortFrom(broadcast, ClientPort)
}
