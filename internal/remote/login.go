package remote

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
)

// errRefused ends a login that has nothing left to try.
var errRefused = errors.New("access denied")

var errNeedsTerminal = errors.New("can only be answered at a terminal")

// login picks the authentication attempts of one handshake.
type login struct {
	dialer    *Dialer
	hop       hop
	deadline  *deadline
	wire      *wire
	keys      []identity // still to offer
	passwords *passwords

	challenges int   // keyboard-interactive attempts
	asked      bool  // the last of them had a question
	abort      error // why we gave up

	allowed, tried, notes []string // for the error message
}

func (d *Dialer) loginPasswords(h hop) *passwords {
	scope := "login " + h.config.user()
	if h.jump {
		// A jump host often has other owners: no password crosses over.
		scope = "jump " + h.String()
	}
	p := d.newPasswords(scope, "Password for "+h.String())
	p.mayAsk = p.mayAsk && !h.NoPrompt
	if h.Password != nil {
		p.given, p.field, p.mayAsk = h.Password, "ssh.password", false
	}
	return p
}

// next is an [ssh.ClientAuthCallback]. Its order of methods is ssh's.
func (l *login) next(state *ssh.ClientAuthContext) (ssh.AuthMethod, error) {
	if err := l.wire.failure(); err != nil {
		return nil, err
	}
	if l.abort != nil {
		return nil, l.abort
	}
	l.allowed = state.AllowedMethods
	for slices.Contains(l.allowed, "publickey") && len(l.keys) > 0 {
		id := l.keys[0]
		l.keys = l.keys[1:]
		if signer := l.signer(id); signer != nil {
			l.tried = append(l.tried, id.name)
			return ssh.PublicKeys(signer), nil
		}
	}
	// Some servers list this method, and then refuse it without a question.
	if slices.Contains(l.allowed, "keyboard-interactive") && (l.challenges == 0 || l.asked) && l.challenges < maxReused+maxTyped {
		l.challenges++
		l.asked = false
		return ssh.KeyboardInteractive(l.challenge), nil
	}
	if slices.Contains(l.allowed, "password") {
		var password string
		password, l.abort = l.password()
		return ssh.Password(password), l.abort
	}
	return nil, errRefused
}

// signer returns nil if id can't be offered.
func (l *login) signer(id identity) ssh.Signer {
	private := func() (ssh.Signer, error) {
		if id.agent != nil {
			return id.agent, nil
		}
		return id.file.unlock(l.deadline, l.dialer, l.hop.Passphrase)
	}
	if id.public == nil {
		signer, err := offClock(l.deadline, private)
		l.note(err)
		return signer
	}
	return lazySigner{id.public, func(rand io.Reader, data []byte, algorithm string) (*ssh.Signature, error) {
		// An agent, too, may wait for the user: for a click, or a touch.
		signature, err := offClock(l.deadline, func() (*ssh.Signature, error) {
			signer, err := private()
			if err != nil {
				return nil, err
			}
			if s, ok := signer.(ssh.AlgorithmSigner); ok {
				return s.SignWithAlgorithm(rand, data, algorithm)
			}
			return signer.Sign(rand, data)
		})
		l.note(err)
		return signature, err
	}}
}

func (l *login) note(err error) {
	if err != nil && !slices.Contains(l.notes, err.Error()) {
		l.notes = append(l.notes, err.Error())
	}
}

func (l *login) password() (string, error) {
	password, err := l.passwords.next(l.deadline)
	switch {
	case errors.Is(err, errNoPassword) && l.hop.jump:
		return "", fmt.Errorf("%w; a jump host's password can only be typed at a terminal", errRefused)
	case errors.Is(err, errNoPassword):
		return "", fmt.Errorf("%w; set ssh.key or ssh.password", errRefused)
	case err == nil && !slices.Contains(l.tried, "a password"):
		l.tried = append(l.tried, "a password")
	}
	return password, err
}

var (
	asksPassword = regexp.MustCompile(`(?i)password`)
	asksOther    = regexp.MustCompile(`(?i)(one.time|new|current|otp)( \w+)? password`)
)

// challenge answers a keyboard-interactive round. Only the account's password
// is ever reused; a one-time code is asked for each time.
func (l *login) challenge(_, instruction string, questions []string, echo []bool) ([]string, error) {
	answers := make([]string, len(questions))
	for i, question := range questions {
		l.asked = true
		text := strings.TrimSuffix(printable(instruction+"\n"+question), ":")
		switch {
		case !echo[i] && asksPassword.MatchString(question) && !asksOther.MatchString(question):
			answers[i], l.abort = l.password()
		case l.dialer.Prompter == nil || l.hop.NoPrompt:
			l.abort = fmt.Errorf("the server asks %q, which %w", text, errNeedsTerminal)
		default:
			answers[i], l.abort = offClock(l.deadline, func() (string, error) {
				return l.dialer.askSecret(l.deadline, fmt.Sprintf("(%s) %s", l.hop, text))
			})
		}
		if l.abort != nil {
			return nil, l.abort
		}
	}
	return answers, nil
}

// failure explains a login that ended with err.
func (l *login) failure(err error) error {
	details := "no key was found"
	if len(l.tried) > 0 {
		details = "tried " + strings.Join(l.tried, ", ")
	}
	if len(l.allowed) > 0 {
		details += "; the server allows " + strings.Join(l.allowed, ", ")
	}
	notes := l.notes
	if tooManyAttempts(err) {
		notes = append(notes, "name the right key in ssh.key, so that it is tried first")
	}
	refused := errors.Is(err, errRefused) || errors.Is(err, errWrongPassword) || errors.Is(err, errNeedsTerminal) || tooManyAttempts(err)
	err = fmt.Errorf("log in as %s: %w (%s)%s", l.hop, err, details, strings.Join(slices.Insert(notes, 0, ""), "\n"))
	if refused && !l.hop.jump {
		return &LoginError{err}
	}
	return err
}

// tooManyAttempts goes by the text, as x/crypto/ssh doesn't export the type.
func tooManyAttempts(err error) bool {
	return strings.Contains(strings.ToLower(err.Error()), "too many authentication")
}
