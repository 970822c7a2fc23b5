package metadata

import (
	"errors"
	"net/http"
	"net/netip"
	"slices"
	"strings"
)

// caller walks back from the peer through X-Forwarded-For, for as long as each hop is a trusted proxy.
// What stands further left was written by someone who is not trusted.
func caller(r *http.Request, trusted []netip.Prefix) (netip.Addr, error) {
	var hops []string
	for _, header := range r.Header.Values("X-Forwarded-For") {
		hops = append(hops, strings.Split(header, ",")...)
	}
	var addr netip.Addr
	for _, hop := range slices.Backward(append(hops, r.RemoteAddr)) {
		if addr = parseHop(strings.TrimSpace(hop)); !addr.IsValid() {
			return addr, errors.New("the caller's address, or one in X-Forwarded-For, is not an IP address")
		}
		if !slices.ContainsFunc(trusted, func(p netip.Prefix) bool { return p.Contains(addr) }) {
			break
		}
	}
	return addr, nil
}

// parseHop reads an address with or without a port, or gives the zero Addr.
func parseHop(hop string) netip.Addr {
	addr, err := netip.ParseAddr(hop)
	if err != nil {
		withPort, _ := netip.ParseAddrPort(hop)
		addr = withPort.Addr()
	}
	return addr.Unmap().WithZone("")
}
