package spec

import (
	"cmp"
	"errors"
	"math"
	"net"
	"net/netip"
	"strings"
)

// BootHost gives the login of boot.host, over the top level's ssh settings. Its Host is empty if
// there is none. A jump host is reached as ssh.jump says, and not through itself.
func (c *Cluster) BootHost() SSH {
	own, err := parseLogin(c.Boot.Host)
	if err != nil {
		return SSH{}
	}
	s := c.SSH
	hops := strings.Split(s.Jump, ",")
	for i, text := range hops {
		hop, err := parseLogin(strings.TrimPrefix(text, "ssh://"))
		if err == nil && strings.EqualFold(hop.Host, own.Host) && (own.Port == 0 || own.Port == cmp.Or(hop.Port, 22)) {
			s.User, s.Port, s.Jump = hop.User, hop.Port, cmp.Or(strings.Join(hops[:i], ","), "none")
			break
		}
	}
	s.Host, s.User, s.Port = own.Host, cmp.Or(own.User, s.User), cmp.Or(own.Port, s.Port)
	return s
}

// parseLogin reads [user@]host[:port]. It quotes nothing, as people put passwords there too.
func parseLogin(text string) (SSH, error) {
	malformed := errors.New("must be [user@]host[:port], as in admin@192.0.2.1, with no scheme or password")
	s := SSH{Host: text}
	if i := strings.LastIndexByte(text, '@'); i >= 0 {
		s.User, s.Host = text[:i], text[i+1:]
		if s.User == "" || s.User[0] == '-' || strings.Contains(s.User, ":") || hasSpace(s.User) {
			return SSH{}, malformed
		}
	}
	if host, port, err := net.SplitHostPort(s.Host); err == nil {
		n, err := parseInt(port, 1, math.MaxUint16)
		if err != nil {
			return SSH{}, malformed
		}
		s.Host, s.Port = host, uint16(n)
	}
	s.Host = strings.TrimSuffix(strings.TrimPrefix(s.Host, "["), "]")
	if _, err := netip.ParseAddr(s.Host); err != nil && !dashedName.MatchString(s.Host) || hasSpace(s.Host) {
		return SSH{}, malformed
	}
	return s, nil
}
