package remote

import (
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
)

// Together these stay under sshd's default of six attempts.
const (
	maxReused = 2
	maxTyped  = 3
)

var (
	errNoPassword    = errors.New("a password is needed")
	errWrongPassword = errors.New("the password was refused")
)

// typedPassword shares what the user typed among machines. Only a password that
// has worked is passed on, so a typing mistake can't lock an account everywhere.
type typedPassword struct {
	turn   chan struct{} // holds a token while one machine asks and tries
	proven atomic.Pointer[string]
}

// passwords yields the candidates for one login or one sudo, one per refusal.
type passwords struct {
	dialer   *Dialer
	given    func() (string, error) // tried first; may be nil
	field    string                 // where given comes from
	mayAsk   bool
	question string
	shared   *typedPassword

	tried         []string
	reused, typed int
	myTurn        bool
}

// newPasswords shares typed answers among all callers with the same scope.
func (d *Dialer) newPasswords(scope, question string) *passwords {
	shared, _ := d.passwords.get(scope, func() (*typedPassword, error) {
		return &typedPassword{turn: make(chan struct{}, 1)}, nil
	})
	return &passwords{dialer: d, mayAsk: d.Prompter != nil, question: question, shared: shared}
}

func (p *passwords) next(dl *deadline) (string, error) {
	password, err := p.pick(dl)
	if err == nil {
		p.tried = append(p.tried, password)
	}
	return password, err
}

func (p *passwords) pick(dl *deadline) (string, error) {
	if p.given != nil && len(p.tried) == 0 {
		password, err := offClock(dl, p.given)
		if err != nil {
			return "", fmt.Errorf("read %s: %w", p.field, err)
		}
		return password, nil
	}
	if !p.mayAsk || p.typed == maxTyped {
		if len(p.tried) == 0 {
			return "", errNoPassword
		}
		return "", errWrongPassword
	}
	if !p.myTurn {
		if password, ok := p.reuse(); ok {
			return password, nil
		}
		if err := p.awaitTurn(dl); err != nil {
			return "", err
		}
		if password, ok := p.reuse(); ok {
			p.finish(false)
			return password, nil
		}
	}
	question := p.question
	if p.typed++; p.typed > 1 {
		question = "That was refused. " + question
	}
	return offClock(dl, func() (string, error) { return p.dialer.askSecret(dl, question) })
}

func (p *passwords) reuse() (string, bool) {
	proven := p.shared.proven.Load()
	if proven == nil || p.reused == maxReused || slices.Contains(p.tried, *proven) {
		return "", false
	}
	p.reused++
	return *proven, true
}

func (p *passwords) awaitTurn(dl *deadline) error {
	defer dl.pause()()
	select {
	case p.shared.turn <- struct{}{}:
		p.myTurn = true
		return nil
	case <-dl.Done():
		return dl.Err()
	}
}

// finish says whether the last candidate worked, and lets the next machine ask.
func (p *passwords) finish(worked bool) {
	if !p.myTurn {
		return
	}
	if worked && p.typed > 0 && len(p.tried) > 0 {
		password := p.tried[len(p.tried)-1]
		p.shared.proven.Store(&password)
	}
	p.myTurn = false
	<-p.shared.turn
}
