//go:build linux

package network

import (
	"cmp"
	"fmt"

	"github.com/vishvananda/netlink"

	"slipway.dev/slipway/internal/installer/wire"
)

// The bonding driver makes a bond0 of its own when it loads.
const (
	bondName = "bootbond"
	vlanName = "bootvlan"
)

// bondOf is nil if p has no bond.
func bondOf(p wire.Params) (*netlink.Bond, error) {
	if len(p.Bond) == 0 {
		return nil, nil
	}
	attrs := netlink.NewLinkAttrs()
	// DHCP knows the machine by this address, whichever member is first.
	attrs.Name, attrs.HardwareAddr = bondName, p.MAC[:]
	bond := netlink.NewLinkBond(attrs)
	// Without monitoring, a member with no cable counts as up.
	bond.Miimon = 100
	if bond.Mode = netlink.StringToBondMode(cmp.Or(p.BondMode, "802.3ad")); bond.Mode == netlink.BOND_MODE_UNKNOWN {
		return nil, fmt.Errorf("%q is not a bonding mode, such as 802.3ad or active-backup", p.BondMode)
	}
	rate := netlink.StringToBondLacpRate(cmp.Or(p.LACPRate, "slow"))
	if rate == netlink.BOND_LACP_RATE_UNKNOWN {
		return nil, fmt.Errorf("the LACP rate %q is neither slow nor fast", p.LACPRate)
	}
	if bond.Mode == netlink.BOND_MODE_802_3AD { // the kernel refuses a rate in other modes
		bond.LacpRate = rate
	}
	if bond.XmitHashPolicy = netlink.StringToBondXmitHashPolicy(cmp.Or(p.HashPolicy, "layer2")); bond.XmitHashPolicy == netlink.BOND_XMIT_HASH_POLICY_UNKNOWN {
		return nil, fmt.Errorf("%q is not a hash policy, such as layer2 or layer3+4", p.HashPolicy)
	}
	return bond, nil
}

// removeUpperLinks clears what an earlier try has left.
func removeUpperLinks() error {
	for _, name := range []string{vlanName, bondName} {
		if link, err := netlink.LinkByName(name); err == nil {
			if err := netlink.LinkDel(link); err != nil {
				return fmt.Errorf("remove %s: %w", name, err)
			}
		}
	}
	return nil
}

// stack returns the link that gets the address.
func stack(ports []netlink.Link, bond *netlink.Bond, p wire.Params) (netlink.Link, error) {
	link := ports[0]
	if bond != nil {
		if err := netlink.LinkAdd(bond); err != nil {
			return nil, fmt.Errorf("make the bond: %w; the installer needs the bonding module", err)
		}
		for _, port := range ports {
			err := netlink.LinkSetDown(port)
			if err == nil {
				err = netlink.LinkSetMaster(port, bond)
			}
			if err != nil {
				return nil, fmt.Errorf("add %s to the bond: %w", port.Attrs().Name, err)
			}
		}
		link = bond
	}
	if err := raise(link, p.MTU); err != nil || p.VLAN == 0 {
		return link, err
	}
	attrs := netlink.NewLinkAttrs()
	attrs.Name, attrs.ParentIndex = vlanName, link.Attrs().Index
	vlan := &netlink.Vlan{LinkAttrs: attrs, VlanId: p.VLAN}
	if err := netlink.LinkAdd(vlan); err != nil {
		return nil, fmt.Errorf("make VLAN %d: %w; the tag must be from 1 to 4094, and the installer needs the 8021q module", p.VLAN, err)
	}
	return vlan, raise(vlan, 0) // it has its parent's MTU
}

func raise(link netlink.Link, mtu int) error {
	if mtu != 0 {
		if err := netlink.LinkSetMTU(link, mtu); err != nil {
			return fmt.Errorf("set the MTU of %s to %d: %w; choose one that its driver supports", link.Attrs().Name, mtu, err)
		}
	}
	if err := netlink.LinkSetUp(link); err != nil {
		return fmt.Errorf("bring up %s: %w; its driver may lack firmware", link.Attrs().Name, err)
	}
	return nil
}
