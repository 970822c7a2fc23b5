package dhcp

import (
	"cmp"
	"encoding/binary"
	"math"
	"net"
	"net/netip"
	"strings"
	"time"

	"github.com/insomniacslk/dhcp/dhcpv4"
	"github.com/insomniacslk/dhcp/rfc1035label"
)

// minMTU is the least that RFC 2132 allows.
const minMTU = 68

func (r *request) addLease(p *message, l *Lease) {
	if r.Stage != Inform {
		copy(p.ip(atYours), l.Address.Addr().AsSlice())
		seconds := min(max(cmp.Or(l.Time, time.Hour)/time.Second, 1), math.MaxUint32)
		p.set(dhcpv4.OptionIPAddressLeaseTime, binary.BigEndian.AppendUint32(nil, uint32(seconds)))
	}
	p.set(dhcpv4.OptionSubnetMask, net.CIDRMask(l.Address.Bits(), 32))
	p.set(dhcpv4.OptionRouter, ipv4s(l.Gateway))
	p.set(dhcpv4.OptionDomainNameServer, ipv4s(l.Nameservers...))
	p.set(dhcpv4.OptionNTPServers, ipv4s(l.NTP...))
	p.set(dhcpv4.OptionHostName, []byte(l.Hostname))
	if l.MTU >= minMTU && l.MTU <= math.MaxUint16 {
		p.set(dhcpv4.OptionInterfaceMTU, binary.BigEndian.AppendUint16(nil, uint16(l.MTU)))
	}
	if len(l.Search) > 0 {
		var search rfc1035label.Labels
		for _, domain := range l.Search {
			search.Labels = append(search.Labels, strings.TrimSuffix(domain, "."))
		}
		p.set(dhcpv4.OptionDNSDomainSearchList, search.ToBytes())
		p.set(dhcpv4.OptionDomainName, []byte(search.Labels[0])) // for clients that know no list
	}
}

func ipv4s(addrs ...netip.Addr) []byte {
	var value []byte
	for _, a := range addrs {
		if a.Is4() {
			value, _ = a.AppendBinary(value)
		}
	}
	return value
}
