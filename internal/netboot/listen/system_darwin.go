package listen

import (
	"fmt"
	"net"
	"net/netip"

	"golang.org/x/sys/unix"
)

func bindToInterface(fd int, iface *net.Interface) error {
	return unix.SetsockoptInt(fd, unix.IPPROTO_IP, unix.IP_BOUND_IF, iface.Index)
}

func privilegeAdvice() string { return "run this with sudo" }

func findCommand(protocol string, port uint16) string {
	return fmt.Sprintf("sudo lsof -nP -i %s:%d", protocol, port)
}

func holders(protocol string, addr netip.AddrPort) []process { return lsof(protocol, addr.Port()) }
