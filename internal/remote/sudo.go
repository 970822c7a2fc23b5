package remote

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
)

// promptWatcher passes standard error on, and signals each of sudo's prompts.
// It looks for the marker anywhere, since sudo-rs puts its own text around it.
type promptWatcher struct {
	out     io.Writer
	marker  []byte
	prompts chan struct{}
	recent  []byte // may end in the start of a marker
}

func (w *promptWatcher) Write(p []byte) (int, error) {
	w.recent = append(w.recent, p...)
	for {
		_, after, found := bytes.Cut(w.recent, w.marker)
		if !found {
			break
		}
		w.recent = after
		select {
		case w.prompts <- struct{}{}:
		default:
		}
	}
	w.recent = w.recent[max(0, len(w.recent)-len(w.marker)):]
	return w.out.Write(p)
}

func (c *Conn) sudoPasswords() *passwords {
	p := c.dialer.newPasswords("sudo "+c.hop.config.user(), "Password for sudo as "+c.hop.String())
	switch {
	case c.hop.SudoPassword != nil:
		p.given, p.field, p.mayAsk = c.hop.SudoPassword, "ssh.sudoPassword", false
	case c.password != nil:
		p.given = func() (string, error) { return *c.password, nil }
	case c.hop.Password != nil:
		p.given, p.field = c.hop.Password, "ssh.password"
	}
	return p
}

// answerSudo answers one prompt. A second prompt means that the first answer
// was wrong.
func (l *launch) answerSudo() error {
	password, err := l.passwords.next(l.deadline)
	switch {
	case errors.Is(err, errNoPassword):
		return errors.New("sudo needs a password; set ssh.sudoPassword")
	case errors.Is(err, errWrongPassword):
		return errors.New(sudoRefusedPassword)
	case err != nil:
		return err
	case strings.ContainsAny(password, "\r\n"):
		return errors.New("the password for sudo has a line break in it")
	}
	l.stream.hide(password)
	// If this fails, sudo has gone, and its last words say more than the error.
	_, _ = fmt.Fprintln(l.stream.stdin, password)
	return nil
}

const sudoRefusedPassword = "sudo refused the password; check ssh.sudoPassword"

// explainSudo names the cause behind what sudo or sudo-rs printed as it gave up.
func explainSudo(output string) string {
	says := func(phrases ...string) bool {
		for _, phrase := range phrases {
			if strings.Contains(strings.ToLower(output), phrase) {
				return true
			}
		}
		return false
	}
	switch {
	case says("must have a tty"):
		return "sudo demands a terminal; turn requiretty off for this user in sudoers, or log in as root"
	case says("not in the sudoers", "not allowed to", "may not run sudo", "afraid i can't do that"):
		return "sudoers does not let this user run any command as root; allow it, or log in as root"
	case says("incorrect password", "incorrect authentication", "authentication failed"):
		return sudoRefusedPassword
	}
	return "could not start a shell as root"
}
