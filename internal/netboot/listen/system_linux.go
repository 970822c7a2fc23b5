//go:build linux

package listen

import (
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

func bindToInterface(fd int, iface *net.Interface) error { return unix.BindToDevice(fd, iface.Name) }

// Before Linux 5.7, binding to an interface needs CAP_NET_RAW.
func privilegeAdvice() string {
	return "allow it once with `sudo setcap cap_net_bind_service,cap_net_raw=+ep " + program() + "`, or run this with sudo -E"
}

func findCommand(protocol string, port uint16) string {
	if protocol == "tcp" {
		return fmt.Sprintf("sudo ss -tlpn sport = :%d", port)
	}
	return fmt.Sprintf("sudo ss -uapn sport = :%d", port)
}

// holders lists the visible processes that have a socket in the way of addr.
func holders(protocol string, addr netip.AddrPort) []process {
	links := socketLinks(protocol, addr)
	procs, _ := procfs.AllProcs()
	var found []process
	for _, p := range procs {
		open, _ := p.FileDescriptorTargets() // fails for another user's process
		if slices.ContainsFunc(open, func(link string) bool { return links[link] }) {
			command, _ := p.Comm()
			found = append(found, process{p.PID, command})
		}
	}
	return found
}

// socketLinks gives those sockets as the links in /proc/PID/fd name them.
func socketLinks(protocol string, addr netip.AddrPort) map[string]bool {
	proc, err := procfs.NewFS("/proc/thread-self") // a network namespace belongs to a thread
	if err != nil {
		return nil
	}
	// A table is missing where IPv6 is off.
	var sockets procfs.NetIPSocket
	if protocol == "tcp" {
		v4, _ := proc.NetTCP()  //nolint:staticcheck // the netlink interface needs a kernel module
		v6, _ := proc.NetTCP6() //nolint:staticcheck // as above
		sockets = procfs.NetIPSocket(append(v4, v6...))
	} else {
		v4, _ := proc.NetUDP()
		v6, _ := proc.NetUDP6()
		sockets = procfs.NetIPSocket(append(v4, v6...))
	}
	links := map[string]bool{}
	for _, s := range sockets {
		local, _ := netip.AddrFromSlice(s.LocalAddr)
		if s.LocalPort == uint64(addr.Port()) && overlap(local, addr.Addr()) {
			links[fmt.Sprintf("socket:[%d]", s.Inode)] = true
		}
	}
	return links
}

// overlap reports whether sockets at the two addresses compete for a port.
func overlap(a, b netip.Addr) bool {
	everywhere := func(x netip.Addr) bool { return !x.IsValid() || x.Unmap().IsUnspecified() }
	return everywhere(a) || everywhere(b) || a.Unmap() == b.Unmap()
}

// program gives this program's path as a shell reads it.
func program() string {
	path, err := os.Executable()
	if err != nil {
		path = os.Args[0]
	}
	if strings.ContainsAny(path, " \t\n'\"\\$`&;|<>()*?[]{}#!~") {
		return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
	}
	return path
}
