package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	"golang.org/x/crypto/ssh"
)

// longWait is a wait for the user that may have outlasted sshd's LoginGraceTime.
const longWait = time.Second

// connection is the work of connecting to one hop. It may take several
// handshakes, each of which learns something for the next.
type connection struct {
	dialer  *Dialer
	hop     hop
	via     *Conn
	check   *hostKeyCheck
	keys    []identity
	notes   []string
	redials int // after the server tired of waiting for the user
}

func (d *Dialer) connect(ctx context.Context, h hop, via *Conn) (*Conn, error) {
	c := &connection{dialer: d, hop: h, via: via}
	var err error
	if c.check, err = d.newHostKeyCheck(h); err != nil {
		return nil, err
	}
	if c.keys, c.notes, err = d.identities(h); err != nil {
		return nil, err
	}
	for {
		conn, again, err := c.attempt(ctx)
		if err != nil && ctx.Err() != nil {
			return nil, fmt.Errorf("connect to %s: %w", h, ctx.Err())
		}
		if !again {
			return conn, err
		}
	}
}

func (c *connection) attempt(ctx context.Context) (conn *Conn, again bool, err error) {
	d, h := c.dialer, c.hop
	dl := newDeadline(ctx, d.timeout())
	defer dl.release()
	w, err := openWire(dl, h, c.via)
	if err != nil {
		return nil, false, &UnreachableError{h.address(), cmp.Or(context.Cause(dl), err)}
	}
	keepWire := context.AfterFunc(dl, func() { w.fail(context.Cause(dl)) })
	defer keepWire()

	l := &login{dialer: d, hop: h, deadline: dl, wire: w, keys: c.keys, notes: slices.Clone(c.notes), passwords: d.loginPasswords(h)}
	defer func() { l.passwords.finish(conn != nil) }()
	var (
		hostKey ssh.PublicKey
		keyErr  error
	)
	transport, channels, requests, err := ssh.NewClientConn(w, h.address(), &ssh.ClientConfig{
		Config:            ssh.Config{Ciphers: ciphers()},
		User:              h.config.user(),
		AuthCallback:      l.next,
		HostKeyAlgorithms: c.check.algorithms,
		HostKeyCallback: func(_ string, _ net.Addr, key ssh.PublicKey) error {
			if hostKey == nil {
				hostKey, keyErr = plainKey(key), c.check.verify(dl, key)
				return keyErr
			}
			if !sameKey(hostKey, plainKey(key)) {
				return errors.New("the host key changed in the middle of the connection")
			}
			return nil
		},
	})
	if err == nil {
		conn = &Conn{dialer: d, hop: h, wire: w, client: ssh.NewClient(transport, channels, requests), hostKey: hostKey}
		if tried := l.passwords.tried; len(tried) > 0 {
			conn.password = &tried[len(tried)-1]
		}
		go conn.keepAlive(cmp.Or(d.keepAlive, defaultKeepAlive))
		return conn, false, nil
	}

	err = cmp.Or(errors.Unwrap(err), err) // drop "ssh: handshake failed"
	lost := w.lostBy(err)
	switch {
	case keyErr != nil:
		return nil, errors.Is(keyErr, errOtherKey), keyErr
	case errors.As(err, new(*ssh.AlgorithmNegotiationError)):
		return nil, false, cmp.Or(c.check.mismatch, fmt.Errorf("connect to %s: %w", h, err))
	case dl.Err() != nil:
		return nil, false, &UnreachableError{h.address(), context.Cause(dl)}
	case hostKey == nil:
		return nil, false, &UnreachableError{h.address(), cmp.Or(lost, err)}
	case l.abort != nil:
		return nil, false, l.failure(l.abort)
	case lost != nil && dl.timePaused() > longWait && c.redials < 2:
		// The answers about the host key and the passphrase are remembered.
		c.redials++
		return nil, true, lost
	case tooManyAttempts(err) && h.Password != nil && len(c.keys) > 0 && len(l.passwords.tried) == 0:
		// An agent full of keys used up the attempts before the password's turn.
		c.keys = nil
		return nil, true, err
	}
	return nil, false, l.failure(cmp.Or(lost, err))
}
