// Package remote reaches machines over SSH as the user's own ssh would, and
// starts a program on them as root.
package remote

import (
	"cmp"
	"context"
	"errors"
	"time"
)

const defaultTimeout = 15 * time.Second

// Target says how to reach one machine.
type Target struct {
	// Host, User and Port win over the ssh config, as ssh's flags do. Zero
	// values come from the config, and then from OpenSSH's defaults.
	Host string
	User string
	Port uint16
	// Key is a private key file that is tried first. Jump hosts are offered it too.
	Key string
	// These are nil if not given, and are called only when needed. Without
	// SudoPassword, sudo gets Password, and then the user is asked.
	Passphrase, Password, SudoPassword func() (string, error)
	// Jump has ProxyJump's syntax; "none" turns the config's proxy off.
	Jump string
	// Config is an ssh config file. Empty means ~/.ssh/config and
	// /etc/ssh/ssh_config, and "none" means no file.
	Config string
	// KnownHosts, if set, replaces the config's known_hosts files.
	KnownHosts string
	// HostKey pins the key, as "ssh-ed25519 AAAA..." or "SHA256:...". Nothing
	// else counts then.
	HostKey string
	// Replace accepts a changed key of the target: never of a jump host, and
	// never against a pin.
	Replace bool
	// NoPrompt never asks for the target's login password or one-time code.
	// Passphrases, jump hosts and sudo may still ask.
	NoPrompt bool
}

// Prompter asks the user. A Dialer asks one question at a time.
type Prompter interface {
	Secret(question string) (string, error)
	Confirm(question string) (bool, error)
}

// Dialer makes the connections of one run, and remembers the user's answers.
// It is safe for concurrent use, and must not be copied or changed once used.
type Dialer struct {
	// Prompter is nil without a terminal; a needed answer is then an error.
	Prompter Prompter
	// AcceptNewKeys trusts the key of a host that has none on record.
	AcceptNewKeys bool
	// Store is Slipway's own known_hosts file, which need not exist. Its entry
	// for a host wins over the user's files, which are never written.
	Store string
	// Timeout bounds connect and handshake for each hop, less any time spent
	// waiting for the user. Zero means 15 s.
	Timeout time.Duration

	keepAlive time.Duration // zero: defaultKeepAlive

	configs    memo[[]directive]
	knownHosts memo[[]knownHost]
	keyFiles   memo[*keyFile]
	passwords  memo[*typedPassword]
	accepted   acceptedKeys
	agents     agents
	jumps      jumps
	terminal   terminal
}

// Dial connects to t and logs in. The connection outlives ctx.
func (d *Dialer) Dial(ctx context.Context, t Target) (*Conn, error) {
	route, err := d.route(ctx, t, 0)
	if err != nil {
		return nil, err
	}
	var via *Conn
	last := len(route) - 1
	for _, hop := range route[:last] {
		if via, err = d.jumpHost(ctx, hop, via); err != nil {
			return nil, &JumpError{hop.Host, err}
		}
	}
	return d.connect(ctx, route[last], via)
}

// Close ends the connections to jump hosts, and with them all that go through
// one, and those to agents.
func (d *Dialer) Close() error {
	return errors.Join(d.jumps.close(), d.agents.close())
}

func (d *Dialer) timeout() time.Duration { return cmp.Or(d.Timeout, defaultTimeout) }
