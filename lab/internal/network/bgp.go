package network

import (
	"errors"

	"github.com/vishvananda/netlink"
)

// announced is a network that is on no segment, 10.77.8.0/24. It is for addresses that [Peer] learns.
const announced Station = 8 << 8

// RouteAnnounced has the gateway send to [Peer] what is bound for the addresses that it may learn.
func RouteAnnounced() error {
	return netlink.RouteAdd(&netlink.Route{Dst: announced.networks()[0], Gw: Peer.IPv4().AsSlice()})
}

// StayOnPath keeps a router with one interface from telling its clients to go around it.
func StayOnPath(name string) error {
	return errors.Join(switchOff("ipv4/conf/all/send_redirects"), switchOff("ipv4/conf/"+name+"/send_redirects"))
}
