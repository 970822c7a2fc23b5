package remote

import (
	"fmt"
	"net"
	"time"

	"golang.org/x/crypto/ssh"
)

// A peer is given up after 16 to 20 s of silence.
const (
	defaultKeepAlive = 4 * time.Second
	maxSilentRounds  = 4
)

// Conn is a logged-in connection to one machine.
type Conn struct {
	dialer   *Dialer
	hop      hop
	wire     *wire
	client   *ssh.Client
	hostKey  ssh.PublicKey
	password *string // the one that logged in, if any
}

// HostKey returns the "SHA256:..." fingerprint of the key that the machine
// presented; for a certificate, that of the key in it.
func (c *Conn) HostKey() string { return ssh.FingerprintSHA256(c.hostKey) }

// Close ends the connection and all its streams. It may be called twice.
func (c *Conn) Close() error {
	c.wire.fail(net.ErrClosed)
	return nil
}

// keepAlive breaks the connection when the peer falls silent. Any byte counts
// as a sign of life, since on a slow link a reply queues behind an upload. It
// counts rounds, not time, so that a suspended workstation blames nobody.
func (c *Conn) keepAlive(every time.Duration) {
	ping := make(chan struct{}, 1)
	defer close(ping)
	go func() {
		for range ping {
			if _, _, err := c.client.SendRequest("keepalive@openssh.com", true, nil); err != nil {
				c.wire.fail(err)
			}
		}
	}()
	for silent := 0; c.wire.failure() == nil; {
		time.Sleep(every)
		if silent++; c.wire.heard.Swap(false) {
			silent = 0
		}
		if silent == maxSilentRounds {
			c.wire.fail(fmt.Errorf("no answer for %s", maxSilentRounds*every))
		}
		select {
		case ping <- struct{}{}:
		default:
		}
	}
}
