package service

import (
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"time"

	"slipway.dev/slipway/internal/installer/wire"
	"slipway.dev/slipway/internal/metal/control"
	"slipway.dev/slipway/internal/plan"
)

// session is one boot of the installer, known by the token that it made up.
type session struct {
	machine *machine
	// token is the digest of the one that it sends.
	token string
	// heard is zero while it is known only from the record of an install.
	heard    time.Time
	hardware *wire.Hardware
	intent   *intent
	// left means that it has leave to boot its disk.
	left  bool
	woken chan struct{}
}

// wake makes a waiting poll look for an order.
func (n *session) wake() {
	select {
	case n.woken <- struct{}{}:
	default:
	}
}

// refusal is an answer other than 200. The installer shows its text on the console.
type refusal struct {
	status int
	text   string
}

func (r *refusal) Error() string { return r.text }

var errGone = &refusal{http.StatusGone, "that install has been called off"}

// calledOff is the answer to an installer whose job the service does not know. It stops that job, so a
// replica that is coming or going must not give it. The caller holds the lock.
func (s *Service) calledOff() error {
	if s.between() {
		return errBetween
	}
	return errGone
}

var errBetween = &refusal{http.StatusServiceUnavailable, "the stack is changing its leader"}

func (s *Service) between() bool { return s.shared() && (!s.loaded || s.life.Err() != nil) }

// inInstaller reports whether a machine's installer is in touch. The caller holds the lock.
func (s *Service) inInstaller(m *machine) bool {
	return m.session != nil && !m.session.left && time.Since(m.session.heard) < s.pace.quiet
}

// admit finds or starts the session of a poll. The caller holds the lock.
func (s *Service) admit(token string, from netip.Addr, poll wire.Poll) (*session, error) {
	m := s.installable(poll.MAC)
	switch {
	case s.between():
		return nil, errBetween
	case m == nil && s.shared():
		return nil, &refusal{http.StatusNotFound, fmt.Sprintf("the stack has no machine to install with the MAC address %s", poll.MAC)}
	case m == nil:
		return nil, &refusal{http.StatusNotFound, fmt.Sprintf("the cluster %s has no machine to install with the MAC address %s", s.local.Name, poll.MAC)}
	}
	if own, static := m.Address.Prefix(); static && own.Addr() != from {
		s.noteOnce(m, fmt.Sprintf("an installer at %s claims to be this machine, and was turned away", from))
		return nil, &refusal{http.StatusForbidden, fmt.Sprintf("%s must call from its address in the cluster file; restart it to get that", poll.MAC)}
	}
	if poll.Version != wire.Version {
		err := fmt.Errorf("its installer speaks version %d, and this Slipway %d", poll.Version, wire.Version)
		s.fail(m, &plan.Failure{Err: err, Fix: "Run slipway installer build, switch the machine off, and apply again."})
		return nil, &refusal{http.StatusConflict, err.Error()}
	}

	if known := s.sessions[token]; known != nil && known.machine.state != m.state {
		return nil, &refusal{http.StatusForbidden, "that token is another machine's"}
	}
	if m.session == nil || m.session.token != token {
		if token == m.retired || m.session != nil && m.session.intent != nil {
			s.fail(m, &plan.Failure{
				Err: errors.New("a second installer claims its MAC address, so the work on it was stopped"),
				Fix: "If it has only restarted, apply again. If not, find the other machine on the boot network first.",
			})
		}
		s.startSession(m, token)
		s.sight(m, inInstaller)
	}
	m.session.machine, m.session.heard, m.expected = m, time.Now(), time.Time{}
	return m.session, nil
}

func (s *Service) startSession(m *machine, token string) *session {
	s.dropSession(m)
	m.session = &session{machine: m, token: token, woken: make(chan struct{}, 1)}
	s.sessions[token] = m.session
	return m.session
}

func (s *Service) dropSession(m *machine) {
	if m.session != nil {
		delete(s.sessions, m.session.token)
		m.retired, m.session = m.session.token, nil
	}
}

// order is what a session does next. The caller holds the lock.
func (s *Service) order(n *session) wire.Order {
	m := n.machine
	var verb control.Verb
	if m.watch != nil && m.watch.err == nil {
		verb = m.watch.verb
	}
	switch {
	case m.session != n:
	case n.hardware == nil && (verb == control.Inspect || m.stranger):
		return wire.Order{Do: wire.Inspect}
	case m.stranger:
		return s.discovered(m, *n.hardware)
	case verb == control.Install && n.intent != nil && !n.intent.claimed:
		n.intent.claimed = true
		return wire.Order{Do: wire.Install, Install: new(n.intent.job)}
	case verb == control.Boot || n.left:
		n.left = true
		return wire.Order{Do: wire.Reboot, Message: m.Name + " is installed, and goes on to its disk"}
	}
	return wire.Order{Do: wire.Wait, Message: "this is " + m.Name + ", waiting for slipway apply"}
}

// claimant gives the session that holds a running install. The caller holds the lock.
func (s *Service) claimant(token string) (*session, error) {
	n := s.sessions[token]
	if n == nil || n.intent == nil || !n.intent.claimed {
		return nil, errGone
	}
	n.heard = time.Now()
	return n, nil
}
