// Package neighbour finds and announces addresses on a layer-2 segment, by ARP or NDP.
package neighbour

import (
	"bytes"
	"errors"
	"net"
	"net/netip"
	"os"
	"time"

	"github.com/mdlayher/arp"
	"github.com/mdlayher/ndp"
)

const (
	tries   = 3
	perTry  = 100 * time.Millisecond
	ethSize = 6
)

// Find returns the MAC address that answers for ip, or nil.
func Find(ifi *net.Interface, ip netip.Addr) (net.HardwareAddr, error) {
	ask := findByARP
	if ip.Is6() {
		ask = findByNDP
	}
	for range tries {
		if mac, err := ask(ifi, ip, time.Now().Add(perTry)); !os.IsTimeout(err) {
			return mac, err
		}
	}
	return nil, nil
}

func findByARP(ifi *net.Interface, ip netip.Addr, deadline time.Time) (net.HardwareAddr, error) {
	c, err := arp.Dial(ifi)
	if err != nil {
		return nil, err
	}
	defer c.Close()
	if err := c.SetDeadline(deadline); err != nil {
		return nil, err
	}
	return c.Resolve(ip)
}

func findByNDP(ifi *net.Interface, ip netip.Addr, deadline time.Time) (net.HardwareAddr, error) {
	c, _, err := ndp.Listen(ifi, ndp.LinkLocal)
	if err != nil {
		return nil, err
	}
	defer c.Close()
	group, err := ndp.SolicitedNodeMulticast(ip)
	if err != nil {
		return nil, err
	}
	question := &ndp.NeighborSolicitation{
		TargetAddress: ip,
		Options:       []ndp.Option{&ndp.LinkLayerAddress{Direction: ndp.Source, Addr: ifi.HardwareAddr}},
	}
	if err := errors.Join(c.SetDeadline(deadline), c.WriteTo(question, nil, group)); err != nil {
		return nil, err
	}
	for {
		message, _, _, err := c.ReadFrom()
		if err != nil {
			return nil, err
		}
		if answer, ok := message.(*ndp.NeighborAdvertisement); ok && answer.TargetAddress.WithZone("") == ip {
			for _, option := range answer.Options {
				if link, ok := option.(*ndp.LinkLayerAddress); ok {
					return link.Addr, nil
				}
			}
		}
	}
}

// Announce tells the segment that ip is now at this interface.
func Announce(ifi *net.Interface, ip netip.Addr) error {
	if ip.Is6() {
		return announceByNDP(ifi, ip)
	}
	c, err := arp.Dial(ifi)
	if err != nil {
		return err
	}
	defer c.Close()
	// A request for one's own address: https://www.rfc-editor.org/rfc/rfc5227#section-3
	packet, err := arp.NewPacket(arp.OperationRequest, ifi.HardwareAddr, ip, make(net.HardwareAddr, ethSize), ip)
	if err != nil {
		return err
	}
	return c.WriteTo(packet, bytes.Repeat([]byte{0xff}, ethSize))
}

// announceByNDP follows https://www.rfc-editor.org/rfc/rfc4861#section-7.2.6
func announceByNDP(ifi *net.Interface, ip netip.Addr) error {
	c, _, err := ndp.Listen(ifi, ndp.LinkLocal)
	if err != nil {
		return err
	}
	defer c.Close()
	return c.WriteTo(&ndp.NeighborAdvertisement{
		Override:      true,
		TargetAddress: ip,
		Options:       []ndp.Option{&ndp.LinkLayerAddress{Direction: ndp.Target, Addr: ifi.HardwareAddr}},
	}, nil, netip.IPv6LinkLocalAllNodes())
}
