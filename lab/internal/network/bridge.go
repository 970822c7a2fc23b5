package network

import (
	"errors"
	"fmt"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"
)

// CreateBridge makes a segment in the current namespace, which joins it as the given station. The other
// functions of this file run in that namespace too.
func CreateBridge(s Station) error {
	attrs := netlink.NewLinkAttrs()
	attrs.Name, attrs.HardwareAddr = s.bridge(), s.MAC()
	// Without a querier, snooping can lose neighbour discovery's multicasts.
	bridge := &netlink.Bridge{LinkAttrs: attrs, MulticastSnooping: new(false)}
	if err := netlink.LinkAdd(bridge); err != nil {
		return fmt.Errorf("create the bridge: %w", err)
	}
	// A switch does not run what it forwards through netfilter.
	if err := errors.Join(switchOff("bridge/bridge-nf-call-iptables"), switchOff("bridge/bridge-nf-call-ip6tables")); err != nil {
		return err
	}
	return bringUp(bridge, s)
}

// portAttrs describe a new port on a station's segment.
func portAttrs(port string, s Station) (netlink.LinkAttrs, error) {
	attrs := netlink.NewLinkAttrs()
	bridge, err := netlink.LinkByName(s.bridge())
	if err != nil {
		return attrs, fmt.Errorf("find the bridge: %w", err)
	}
	attrs.Name, attrs.MasterIndex = port, bridge.Attrs().Index
	return attrs, nil
}

// Plug connects a new bridge port to a new interface in the namespace of a process.
func Plug(port string, pid int, name string, s Station) error {
	attrs, err := portAttrs(port, s)
	if err != nil {
		return err
	}
	veth := netlink.NewVeth(attrs)
	veth.PeerName, veth.PeerHardwareAddr, veth.PeerNamespace = name, s.MAC(), netlink.NsPid(pid)
	if err := netlink.LinkAdd(veth); err != nil {
		return fmt.Errorf("create the link to %s: %w", port, err)
	}
	return netlink.LinkSetUp(veth)
}

// Unplug deletes a port and the interface at its other end, if they exist.
func Unplug(port string) error {
	link, err := netlink.LinkByName(port)
	if err == nil {
		err = netlink.LinkDel(link)
	}
	if err == nil || errors.As(err, new(netlink.LinkNotFoundError)) || errors.Is(err, unix.ENODEV) {
		return nil
	}
	return fmt.Errorf("delete the link to %s: %w", port, err)
}

// Block makes the bridge drop every frame from or to a port, or pass them again. The carrier stays up.
func Block(port string, blocked bool) error {
	const disabled, forwarding = 0, 3 // BR_STATE_* in linux/if_bridge.h
	state := byte(forwarding)
	if blocked {
		state = disabled
	}
	link, err := netlink.LinkByName(port)
	if err != nil {
		return fmt.Errorf("find the link to %s: %w", port, err)
	}
	// The netlink package has no call for a port's state.
	message := nl.NewIfInfomsg(unix.AF_BRIDGE)
	message.Index = int32(link.Attrs().Index)
	info := nl.NewRtAttr(unix.IFLA_PROTINFO|unix.NLA_F_NESTED, nil)
	info.AddRtAttr(nl.IFLA_BRPORT_STATE, []byte{state})
	request := nl.NewNetlinkRequest(unix.RTM_SETLINK, unix.NLM_F_ACK)
	request.AddData(message)
	request.AddData(info)
	if _, err := request.Execute(unix.NETLINK_ROUTE, 0); err != nil {
		return fmt.Errorf("set the state of port %s: %w", port, err)
	}
	return nil
}
