package network

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// ConfigureHost gives an interface of the current namespace a station's addresses and default routes.
func ConfigureHost(name string, s Station) error {
	link, err := netlink.LinkByName(name)
	if err != nil {
		return fmt.Errorf("find %s: %w", name, err)
	}
	if err := bringUp(link, s); err != nil {
		return err
	}
	for _, gateway := range Gateway.networks() {
		if err := netlink.RouteAdd(&netlink.Route{LinkIndex: link.Attrs().Index, Gw: gateway.IP}); err != nil {
			return fmt.Errorf("add the default route via %s: %w", gateway.IP, err)
		}
	}
	return nil
}

// bringUp readies a new namespace, and gives link a station's addresses.
func bringUp(link netlink.Link, s Station) error {
	name := link.Attrs().Name
	if err := errors.Join(Forward(false), switchOff("ipv6/conf/"+name+"/accept_dad")); err != nil {
		return err
	}
	loopback, err := netlink.LinkByName("lo")
	if err != nil {
		return fmt.Errorf("find lo: %w", err)
	}
	if err := errors.Join(netlink.LinkSetUp(loopback), netlink.LinkSetUp(link)); err != nil {
		return fmt.Errorf("bring up %s: %w", name, err)
	}
	for _, network := range s.networks() {
		if err := netlink.AddrAdd(link, &netlink.Addr{IPNet: network, Flags: unix.IFA_F_NODAD}); err != nil {
			return fmt.Errorf("add %s to %s: %w", network, name, err)
		}
	}
	return nil
}

// Forward says whether the current namespace routes IPv4. A new one copies the machine's setting, and
// the machine may be a router.
func Forward(on bool) error {
	if on {
		return os.WriteFile("/proc/sys/net/ipv4/ip_forward", []byte("1"), 0o644)
	}
	return switchOff("ipv4/ip_forward")
}

// switchOff sets a sysctl of the current namespace to 0, if the kernel has it.
func switchOff(key string) error {
	if err := os.WriteFile("/proc/sys/net/"+key, []byte("0"), 0o644); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
