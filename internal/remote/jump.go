package remote

import (
	"context"
	"errors"
	"net"
	"sync"
)

// jumps holds one connection per jump host. A login per target would run into
// sshd's MaxStartups, and ask for a one-time code each time.
type jumps struct {
	mu     sync.Mutex
	logins map[jumpID]*jumpLogin
	closed bool
}

type jumpID struct {
	via                       *Conn
	login, config, knownHosts string
	proxyCommand              string
}

type jumpLogin struct {
	key  string        // the target's key file that was offered
	done chan struct{} // closed once the fields below are set

	conn      *Conn
	err       error
	cancelled bool
}

// jumpHost returns the shared connection to h, and makes it if there is none.
func (d *Dialer) jumpHost(ctx context.Context, h hop, via *Conn) (*Conn, error) {
	id := jumpID{via, h.String(), h.Config, h.KnownHosts, h.config.expand(h.config.get("proxycommand"))}
	for {
		login, mine := d.jumps.claim(id, h.Key)
		if mine {
			conn, err := d.connect(ctx, h, via)
			d.jumps.settle(id, login, conn, err, ctx.Err() != nil)
			return login.conn, login.err
		}
		select {
		case <-login.done:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		// Another's failure is ours too, unless they gave up or had another key.
		if login.err == nil || (!login.cancelled && login.key == h.Key) {
			return login.conn, login.err
		}
	}
}

// claim returns the login for id. If mine is true, the caller must settle it.
func (j *jumps) claim(id jumpID, key string) (login *jumpLogin, mine bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if login := j.logins[id]; login != nil && (login.conn == nil || login.conn.wire.failure() == nil) {
		return login, false
	}
	if j.logins == nil {
		j.logins = map[jumpID]*jumpLogin{}
	}
	j.logins[id] = &jumpLogin{key: key, done: make(chan struct{})}
	return j.logins[id], true
}

func (j *jumps) settle(id jumpID, login *jumpLogin, conn *Conn, err error, cancelled bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.closed && err == nil {
		_ = conn.Close()
		conn, err = nil, net.ErrClosed
	}
	if err != nil {
		delete(j.logins, id)
	}
	login.conn, login.err, login.cancelled = conn, err, cancelled
	close(login.done)
}

func (j *jumps) close() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	var errs []error
	for _, login := range j.logins {
		if login.conn != nil {
			errs = append(errs, login.conn.Close())
		}
	}
	j.logins, j.closed = nil, true
	return errors.Join(errs...)
}
