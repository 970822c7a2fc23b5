//go:build linux

package teardown

import (
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"slices"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"slipway.dev/slipway/internal/node/system"
	"slipway.dev/slipway/internal/op"
)

// The links that the pod networks and kube-proxy make. A pod's own has a name from a hash.
var (
	ciliumLinks = regexp.MustCompile(`^(cilium_[a-z0-9_]+|lxc_health|lxc[0-9a-f]{12})$`)
	podLinks    = regexp.MustCompile(`^(` + op.PodBridge + `|cni0|kube-ipvs0|flannel(-v6)?\.[0-9]+|flannel-wg(-v6)?|` +
		`vxlan(-v6)?\.calico|(wireguard|wg-v6|bpfin|bpfout)\.cali|cali[0-9a-f]{11})$`)
)

// doomed picks the links with such names and, before them, the pods' ports of a bridge among them.
func doomed(links []netlink.Link, names *regexp.Regexp, found []string) []netlink.Link {
	var ports, named []netlink.Link
	for _, link := range links {
		name := link.Attrs().Name
		if names.MatchString(name) && (name == op.PodBridge || !slices.Contains(found, name)) {
			named = append(named, link)
		}
	}
	for _, link := range links {
		if link.Type() == "veth" && slices.ContainsFunc(named, func(l netlink.Link) bool { return l.Attrs().Index == link.Attrs().MasterIndex }) {
			ports = append(ports, link)
		}
	}
	return append(ports, named...)
}

func deleteLinks(names *regexp.Regexp, found []string) error {
	links, err := system.Dump(netlink.LinkList)
	for _, link := range doomed(links, names, found) {
		// One may have gone with its peer, or with its pod's namespace.
		if failure := netlink.LinkDel(link); failure != nil && !errors.Is(failure, unix.ENODEV) {
			err = errors.Join(err, fmt.Errorf("delete %s: %w", link.Attrs().Name, failure))
		}
	}
	return err
}

// leftOver reports whether an address is one that kube-vip added, or that Calico gave the kernel's
// own tunl0, which can't be deleted. kube-vip adds single addresses, so one with a network is the user's.
func leftOver(address netip.Prefix, m op.Member, ranges []op.AddressRange) bool {
	ip := address.Addr()
	return address.IsSingleIP() && !slices.Contains(m.NodeIPs, ip) &&
		(slices.ContainsFunc(ranges, func(r op.AddressRange) bool { return r.Contains(ip) }) || inPods(address, m))
}

func inPods(p netip.Prefix, m op.Member) bool {
	return slices.ContainsFunc(m.Pods, func(pods netip.Prefix) bool { return pods.Contains(p.Addr()) && p.Bits() >= pods.Bits() })
}

func dropAddresses(m op.Member, ranges []op.AddressRange) error {
	addrs, err := system.Dump(func() ([]netlink.Addr, error) { return netlink.AddrList(nil, netlink.FAMILY_ALL) })
	for _, a := range addrs {
		if !leftOver(system.Prefix(a.IPNet), m, ranges) {
			continue
		}
		link := &netlink.Device{LinkAttrs: netlink.LinkAttrs{Index: a.LinkIndex}}
		if failure := netlink.AddrDel(link, &netlink.Addr{IPNet: a.IPNet}); failure != nil && !errors.Is(failure, unix.EADDRNOTAVAIL) {
			err = errors.Join(err, fmt.Errorf("remove the address %s: %w", a.IPNet, failure))
		}
	}
	return err
}

// deletePodRoutes goes by destination, as most CNIs don't mark their routes. Preflight saw to it that
// the machine had none into the pod ranges, and a network daemon marks those that it has added since.
func deletePodRoutes(m op.Member) error {
	routes, err := system.Dump(func() ([]netlink.Route, error) { return netlink.RouteList(nil, netlink.FAMILY_ALL) })
	configured := []netlink.RouteProtocol{unix.RTPROT_STATIC, unix.RTPROT_DHCP, unix.RTPROT_RA}
	for _, r := range routes {
		if r.Dst == nil || !inPods(system.Prefix(r.Dst), m) || slices.Contains(configured, r.Protocol) {
			continue
		}
		// The kernel reports flags, such as linkdown, that it refuses to be told.
		r.Flags = 0
		if failure := netlink.RouteDel(&r); failure != nil && !errors.Is(failure, unix.ESRCH) {
			err = errors.Join(err, fmt.Errorf("remove the route to %s: %w", r.Dst, failure))
		}
	}
	return err
}
