//go:build linux

package agent

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"slipway.dev/slipway/internal/node/system"
	"slipway.dev/slipway/internal/op"
)

func surveyNetwork(f *op.Facts) error {
	links, err := system.Dump(netlink.LinkList)
	if err != nil {
		return fmt.Errorf("list interfaces: %w", err)
	}
	addrs, err := system.Dump(func() ([]netlink.Addr, error) { return netlink.AddrList(nil, netlink.FAMILY_ALL) })
	if err != nil {
		return fmt.Errorf("list addresses: %w", err)
	}
	routes, err := system.Dump(func() ([]netlink.Route, error) { return netlink.RouteList(nil, netlink.FAMILY_ALL) })
	if err != nil {
		return fmt.Errorf("list routes: %w", err)
	}

	names := map[int]string{}
	for _, link := range links {
		attrs := link.Attrs()
		names[attrs.Index] = attrs.Name
		ifi := op.Interface{Name: attrs.Name, MTU: attrs.MTU}
		for _, a := range addrs {
			if prefix := system.Prefix(a.IPNet); a.LinkIndex == attrs.Index && prefix.Addr().IsGlobalUnicast() {
				ifi.Addresses = append(ifi.Addresses, op.Address{Prefix: prefix, Leased: a.Flags&unix.IFA_F_PERMANENT == 0})
			}
		}
		if attrs.Flags&net.FlagUp != 0 && len(ifi.Addresses) > 0 {
			ra := system.ReadText("/proc/sys/net/ipv6/conf/" + attrs.Name + "/accept_ra")
			ifi.AcceptsRA = ra == "1" || ra == "2"
			f.Interfaces = append(f.Interfaces, ifi)
		}
	}

	slices.SortStableFunc(routes, func(a, b netlink.Route) int { return cmp.Compare(a.Priority, b.Priority) })
	for _, r := range routes {
		if r.Dst == nil || r.Protocol == op.RouteProtocol {
			continue
		}
		route := op.Route{To: system.Prefix(r.Dst), Interface: names[r.LinkIndex], Direct: r.Gw == nil && r.Via == nil}
		if len(r.MultiPath) > 0 {
			route.Interface, route.Direct = names[r.MultiPath[0].LinkIndex], false
		}
		f.Routes = append(f.Routes, route)
	}
	return nil
}

func portsInUse(ports []uint16) []op.Listener {
	var found []op.Listener
	for line := range strings.Lines(system.ReadText("/proc/net/tcp") + "\n" + system.ReadText("/proc/net/tcp6")) {
		const local, state, inode, listening = 1, 3, 9, "0A"
		fields := strings.Fields(line)
		if len(fields) <= inode || fields[state] != listening {
			continue
		}
		_, hex, _ := strings.Cut(fields[local], ":")
		n, _ := strconv.ParseUint(hex, 16, 16)
		port := uint16(n)
		if slices.Contains(ports, port) && !slices.ContainsFunc(found, func(l op.Listener) bool { return l.Port == port }) {
			found = append(found, op.Listener{Port: port, Process: socketOwner(fields[inode])})
		}
	}
	return found
}

func socketOwner(inode string) string {
	descriptors, _ := filepath.Glob("/proc/[0-9]*/fd/*")
	for _, fd := range descriptors {
		if target, _ := os.Readlink(fd); target == "socket:["+inode+"]" {
			process := filepath.Dir(filepath.Dir(fd))
			return fmt.Sprintf("%s (pid %s)", system.ReadText(process+"/comm"), filepath.Base(process))
		}
	}
	return "an unknown process"
}

func activeFirewall(units map[string]op.UnitState) string {
	switch {
	case units[op.FirewalldUnit].Active:
		return op.Firewalld
	case field("/etc/ufw/ufw.conf", "ENABLED=") == "yes":
		return op.UFW
	}
	return ""
}

func cniConfigs() []string {
	var names []string
	entries, _ := os.ReadDir(op.CNIConfigDir)
	for _, entry := range entries {
		if slices.Contains([]string{".conf", ".conflist", ".json"}, filepath.Ext(entry.Name())) {
			names = append(names, entry.Name())
		}
	}
	return names
}
