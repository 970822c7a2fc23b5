//go:build linux

package network

import (
	"fmt"
	"net"
	"net/netip"
	"os"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// settings come from the kernel's arguments or from a lease.
type settings struct {
	address     netip.Prefix
	routes      []route
	nameservers []netip.Addr
	// mtu is left alone if it is zero.
	mtu int
}

// route is on the link if via is unspecified.
type route struct {
	to  netip.Prefix
	via netip.Addr
}

// apply replaces the link's other IPv4 addresses, whose routes go with them.
func (h Host) apply(link netlink.Link, s settings) error {
	name := link.Attrs().Name
	if s.mtu != 0 {
		if err := netlink.LinkSetMTU(link, s.mtu); err != nil {
			h.logf("keeping the MTU of %s, which can't be %d: %v", name, s.mtu, err)
		}
	}
	old, err := netlink.AddrList(link, netlink.FAMILY_V4)
	if err != nil {
		return fmt.Errorf("list the addresses of %s: %w", name, err)
	}
	for _, addr := range old {
		if addr.IPNet.String() != s.address.String() {
			_ = netlink.AddrDel(link, &addr) // a secondary one has gone with its primary
		}
	}
	if err := netlink.AddrReplace(link, &netlink.Addr{IPNet: ipNet(s.address), Flags: unix.IFA_F_NODAD}); err != nil {
		return fmt.Errorf("give %s the address %s: %w", name, s.address, err)
	}
	summary := fmt.Sprintf("%s has the address %s", name, s.address)
	for _, r := range s.routes {
		kernel := &netlink.Route{LinkIndex: link.Attrs().Index, Dst: ipNet(r.to), Scope: netlink.SCOPE_LINK}
		if !r.via.IsUnspecified() {
			kernel.Gw, kernel.Scope = r.via.AsSlice(), netlink.SCOPE_UNIVERSE
			if !s.address.Contains(r.via) { // as with hosters that hand out a /32
				kernel.SetFlag(netlink.FLAG_ONLINK)
			}
			summary += fmt.Sprintf(", %s via %s", r.to, r.via)
		}
		if err := netlink.RouteReplace(kernel); err != nil {
			return fmt.Errorf("add the route to %s via %s: %w", r.to, r.via, err)
		}
	}
	if err := h.setNameservers(s.nameservers); err != nil {
		return err
	}
	h.Log(summary)
	return nil
}

// setNameservers writes no file if there are none, which is how a job tells.
func (h Host) setNameservers(servers []netip.Addr) error {
	if len(servers) == 0 {
		return nil
	}
	var text []byte
	for _, server := range servers {
		text = fmt.Appendf(text, "nameserver %s\n", server)
	}
	return os.WriteFile(h.ResolvConf, text, 0o644)
}

func ipNet(p netip.Prefix) *net.IPNet {
	return &net.IPNet{IP: p.Addr().AsSlice(), Mask: net.CIDRMask(p.Bits(), p.Addr().BitLen())}
}

// Reachable reports whether the next hop to addr has answered, and makes the kernel ask it if not.
// A carrier is not enough: a switch drops frames while it runs spanning tree or LACP.
func Reachable(addr netip.Addr) bool {
	routes, err := netlink.RouteGet(addr.AsSlice())
	if err != nil || len(routes) == 0 {
		return false
	}
	hop := netlink.Neigh{LinkIndex: routes[0].LinkIndex, IP: routes[0].Gw, Flags: netlink.NTF_USE}
	if hop.IP == nil {
		hop.IP = addr.AsSlice()
	}
	neighbours, _ := netlink.NeighList(hop.LinkIndex, netlink.FAMILY_ALL) // the caller asks again
	for _, n := range neighbours {
		if n.IP.Equal(hop.IP) && len(n.HardwareAddr) > 0 && n.State&(netlink.NUD_INCOMPLETE|netlink.NUD_FAILED) == 0 {
			return true
		}
	}
	_ = netlink.NeighSet(&hop)
	return false
}
