package wol

import (
	"net"
	"net/netip"
	"testing"
)

func TestDestination(t *testing.T) {
	ip := netip.MustParseAddr
	local := []net.Addr{
		&net.IPNet{IP: net.ParseIP("2001:db8::1"), Mask: net.CIDRMask(64, 128)},
		&net.IPNet{IP: net.ParseIP("192.0.2.65"), Mask: net.CIDRMask(26, 32)},
		&net.IPNet{IP: net.ParseIP("198.51.100.1"), Mask: net.CIDRMask(32, 32)},
	}
	for target, want := range map[Target]string{
		{}:                         "255.255.255.255:9",
		{From: ip("192.0.2.65")}:   "192.0.2.127:9",
		{From: ip("198.51.100.1")}: "255.255.255.255:9",
		{From: ip("192.0.2.65"), Broadcast: ip("203.0.113.255"), Port: 7}: "203.0.113.255:7",
	} {
		if got := target.destination(local).String(); got != want {
			t.Errorf("%+v goes to %s, want %s", target, got, want)
		}
	}
}
