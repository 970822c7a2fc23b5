//go:build linux

package network

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"reflect"
	"time"

	"github.com/insomniacslk/dhcp/dhcpv4"
	"github.com/insomniacslk/dhcp/dhcpv4/nclient4"
	"github.com/vishvananda/netlink"

	"slipway.dev/slipway/internal/installer/wire"
)

var wantedOptions = dhcpv4.WithRequestedOptions(dhcpv4.OptionSubnetMask, dhcpv4.OptionRouter,
	dhcpv4.OptionDomainNameServer, dhcpv4.OptionInterfaceMTU, dhcpv4.OptionClasslessStaticRoute)

// lease returns when the link has an address, and goes on renewing it.
func (h Host) lease(ctx context.Context, link netlink.Link, p wire.Params) error {
	lease, err := h.acquire(ctx, link, p)
	if err != nil {
		return err
	}
	held := settingsOf(lease.ACK, p)
	if err := h.apply(link, held); err != nil {
		return err
	}
	go func() {
		for {
			next := renew(ctx, link, p, lease)
			if next == nil && ctx.Err() == nil {
				// The address stays until there is another: the server may be the boot service,
				// which can be away for long.
				h.Log("the DHCP lease has ended; asking for a new one")
				next, _ = h.acquire(ctx, link, p) // it fails only when ctx ends
			}
			if lease = next; lease == nil {
				return
			}
			if s := settingsOf(lease.ACK, p); !reflect.DeepEqual(s, held) {
				if err := h.apply(link, s); err != nil {
					h.Log(err.Error())
				} else {
					held = s
				}
			}
		}
	}()
	return nil
}

func (h Host) acquire(ctx context.Context, link netlink.Link, p wire.Params) (lease *nclient4.Lease, err error) {
	err = h.await(ctx, func() (string, error) {
		var err error
		lease, err = exchange(link, p, func(c *nclient4.Client) (*nclient4.Lease, error) {
			discover, err := dhcpv4.NewDiscovery(p.MAC[:], wantedOptions)
			if err != nil {
				return nil, err
			}
			// A proxy DHCP server's offer has no address.
			offer, err := c.SendAndRead(ctx, c.RemoteAddr(), discover, func(m *dhcpv4.DHCPv4) bool {
				return m.MessageType() == dhcpv4.MessageTypeOffer && m.YourIPAddr.IsGlobalUnicast()
			})
			if err != nil {
				return nil, err
			}
			return c.RequestFromOffer(ctx, offer, wantedOptions)
		})
		switch {
		case err == nil:
			return "", nil
		case errors.Is(err, nclient4.ErrNoResponse):
			err = errors.New("no server answers; check the VLAN, and that the server knows this MAC")
		default:
			_ = sleep(ctx, time.Second) // a refusal comes at once, and await sees the end of ctx
		}
		return fmt.Sprintf("a DHCP lease for %s on %s: %v", p.MAC, link.Attrs().Name, err), nil
	})
	return lease, err
}

// renew returns nil once the lease is refused or has run out, or ctx ends.
func renew(ctx context.Context, link netlink.Link, p wire.Params, lease *nclient4.Lease) *nclient4.Lease {
	length := max(lease.ACK.IPAddressLeaseTime(time.Hour), 2*time.Second)
	end := lease.CreationTime.Add(length)
	pause := max(min(lease.ACK.IPAddressRenewalTime(length/2), length/2), time.Second)
	for ; time.Now().Before(end) && sleep(ctx, pause) == nil; pause = max(time.Until(end)/2, time.Second) {
		next, err := exchange(link, p, func(c *nclient4.Client) (*nclient4.Lease, error) { return c.Renew(ctx, lease, wantedOptions) })
		if _, refused := errors.AsType[*nclient4.ErrNak](err); refused || err == nil {
			return next
		}
	}
	return nil
}

// exchange keeps the raw socket open only while it is needed, as it gets a copy of every packet.
func exchange(link netlink.Link, p wire.Params, talk func(*nclient4.Client) (*nclient4.Lease, error)) (*nclient4.Lease, error) {
	c, err := nclient4.New(link.Attrs().Name, nclient4.WithHWAddr(p.MAC[:]), nclient4.WithTimeout(time.Second), nclient4.WithRetry(3))
	if err != nil {
		return nil, err
	}
	defer c.Close()
	lease, err := talk(c)
	if err == nil && !lease.ACK.YourIPAddr.IsGlobalUnicast() {
		return nil, errors.New("the server's answer has no address")
	}
	return lease, err
}

// settingsOf lets what p has win over the lease.
func settingsOf(ack *dhcpv4.DHCPv4, p wire.Params) settings {
	bits, _ := ack.SubnetMask().Size()
	if bits == 0 {
		bits, _ = ack.YourIPAddr.DefaultMask().Size()
	}
	s := settings{address: netip.PrefixFrom(addrOf(ack.YourIPAddr), bits), nameservers: p.Nameservers}
	everywhere := netip.PrefixFrom(netip.IPv4Unspecified(), 0)
	for _, r := range ack.ClasslessStaticRoute() {
		bits, _ := r.Dest.Mask.Size()
		s.routes = append(s.routes, route{netip.PrefixFrom(addrOf(r.Dest.IP), bits).Masked(), addrOf(r.Router)})
	}
	switch routers := ack.Router(); {
	case p.Gateway.Is4():
		s.routes = append(s.routes, route{everywhere, p.Gateway})
	case len(routers) > 0 && len(s.routes) == 0: // RFC 3442: classless routes replace the router
		s.routes = append(s.routes, route{everywhere, addrOf(routers[0])})
	}
	if len(p.Nameservers) == 0 {
		for _, server := range ack.DNS() {
			s.nameservers = append(s.nameservers, addrOf(server))
		}
	}
	const leastMTU = 576
	if mtu, err := dhcpv4.GetUint16(dhcpv4.OptionInterfaceMTU, ack.Options); err == nil && p.MTU == 0 && mtu >= leastMTU {
		s.mtu = int(mtu)
	}
	return s
}

func addrOf(ip net.IP) netip.Addr {
	addr, _ := netip.AddrFromSlice(ip.To4())
	return addr
}
