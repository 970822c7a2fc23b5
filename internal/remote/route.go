package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"
	"unicode"
)

const maxHops = 16

// hop is one login on the way to a target, or the target itself.
type hop struct {
	Target
	config *settings
	jump   bool
}

func (h hop) address() string { return net.JoinHostPort(h.config.hostName(), h.config.port()) }

// String gives user@host, with the port if it is not the usual one.
func (h hop) String() string {
	if h.config.port() == "22" {
		return h.config.user() + "@" + h.config.hostName()
	}
	return h.config.user() + "@" + h.address()
}

// knownAs gives h's name in known_hosts, and in a host certificate.
func (h hop) knownAs() (name, principal string) {
	alias := strings.ToLower(h.config.get("hostkeyalias"))
	principal = cmp.Or(alias, strings.ToLower(h.config.hostName()))
	if alias == "" && h.config.port() != "22" {
		return "[" + principal + "]:" + h.config.port(), principal
	}
	return principal, principal
}

// route lists the jump hosts on the way to t, and last t itself.
func (d *Dialer) route(ctx context.Context, t Target, depth int) ([]hop, error) {
	if depth > maxHops {
		return nil, fmt.Errorf("jump hosts form a circle at %s; give it \"ProxyJump none\" in the ssh config", t.Host)
	}
	if err := checkNames(t); err != nil {
		return nil, err
	}
	config, err := d.lookUp(ctx, t)
	if err != nil {
		return nil, err
	}
	if _, err := parsePort(config.port()); err != nil {
		return nil, fmt.Errorf("ssh config for %s: %w", t.Host, err)
	}
	self := hop{Target: t, config: config, jump: depth > 0}
	jumps := config.get("proxyjump")
	if jumps == "" || strings.EqualFold(jumps, "none") {
		return []hop{self}, nil
	}

	// The last jump host is reached through those before it. Only the first
	// follows a proxy from its own config.
	comma := strings.LastIndex(jumps, ",")
	previous, err := parseJump(config.expand(strings.TrimSpace(jumps[comma+1:])))
	if err == nil && comma == 0 {
		err = errors.New("a host name is missing")
	}
	if err != nil {
		return nil, fmt.Errorf("jump host for %s: %w; the form is [user@]host[:port], with commas between hops", t.Host, err)
	}
	previous.Jump = jumps[:max(comma, 0)]
	previous.Config, previous.KnownHosts = t.Config, t.KnownHosts
	previous.Key, previous.Passphrase = t.Key, t.Passphrase
	route, err := d.route(ctx, previous, depth+1)
	if err != nil {
		return nil, err
	}
	return append(route, self), nil
}

// checkNames refuses what a shell would act on, since tokens carry these names
// into ProxyCommand and Match exec.
func checkNames(t Target) error {
	unsafe := func(name, special string) bool {
		return strings.HasPrefix(name, "-") || strings.ContainsAny(name, "'`\";&<>|(){}"+special) ||
			strings.ContainsFunc(name, unicode.IsControl)
	}
	switch {
	case t.Host == "":
		return errors.New("no SSH host is given")
	case unsafe(t.Host, `$\, @/`):
		return fmt.Errorf("%q is not a valid SSH host name", t.Host)
	case unsafe(t.User, "$"):
		return fmt.Errorf("%q is not a valid SSH user name", t.User)
	}
	return nil
}

// parseJump reads [user@]host[:port], or the same as an ssh:// URI.
func parseJump(text string) (t Target, err error) {
	text, isURI := strings.CutPrefix(text, "ssh://")
	if at := strings.LastIndex(text, "@"); at >= 0 {
		t.User, text = text[:at], text[at+1:]
	}
	if strings.Contains(t.User, ":") {
		return Target{}, errors.New("it cannot hold a password")
	}
	if isURI {
		text = strings.TrimSuffix(text, "/")
		if t.User, err = url.PathUnescape(t.User); err != nil {
			return Target{}, err
		}
	}
	t.Host = strings.Trim(text, "[]")
	if host, port, err := net.SplitHostPort(text); err == nil {
		t.Host = host
		if t.Port, err = parsePort(port); err != nil {
			return Target{}, err
		}
	}
	if t.Host == "" {
		return Target{}, errors.New("a host name is missing")
	}
	return t, nil
}

func parsePort(text string) (uint16, error) {
	port, err := strconv.ParseUint(text, 10, 16)
	if err != nil || port == 0 {
		return 0, fmt.Errorf("port %q is not a number from 1 to 65535", text)
	}
	return uint16(port), nil
}
