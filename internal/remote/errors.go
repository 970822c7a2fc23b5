package remote

import "fmt"

// HostKeyError reports a host key that is not trusted. With neither Changed
// nor Pinned set, the key is new.
type HostKeyError struct {
	Host        string // as known_hosts names it
	Fingerprint string // of the key that the host presented
	Changed     bool   // another key is on record, or pinned
	Pinned      bool   // the key is not the pinned one
	Jump        bool   // the host is a jump host
	Want        string // fingerprint of the recorded or pinned key
	Source      string // file and line of the recorded key

	certificate error // why the host's certificate did not count
}

func (e *HostKeyError) Error() string {
	var msg string
	switch {
	case e.Pinned:
		msg = fmt.Sprintf("the host key of %s is %s, but ssh.hostKey pins %s", e.Host, e.Fingerprint, e.Want)
	case e.Changed:
		msg = fmt.Sprintf("the host key of %s has changed: it is %s, but %s has %s", e.Host, e.Fingerprint, e.Source, e.Want)
	default:
		msg = fmt.Sprintf("the host key of %s is not known yet: %s", e.Host, e.Fingerprint)
	}
	if e.certificate != nil {
		msg += fmt.Sprintf(" (its certificate does not count: %v)", e.certificate)
	}
	return msg
}

// UnreachableError reports that no SSH server answered, as against a login
// that was refused.
type UnreachableError struct {
	Address string // host and port
	Err     error
}

func (e *UnreachableError) Error() string {
	return fmt.Sprintf("cannot reach %s: %v", e.Address, e.Err)
}

func (e *UnreachableError) Unwrap() error { return e.Err }

// LoginError reports that the target answered, and refused every login or wanted a password that
// could not be asked for. A jump host's refusal is not one, as it says nothing of the target.
type LoginError struct {
	Err error
}

func (e *LoginError) Error() string { return e.Err.Error() }

func (e *LoginError) Unwrap() error { return e.Err }

// JumpError is trouble with a jump host itself, which says nothing of the machine behind it.
type JumpError struct {
	Host string
	Err  error
}

func (e *JumpError) Error() string { return fmt.Sprintf("jump host %s: %v", e.Host, e.Err) }

func (e *JumpError) Unwrap() error { return e.Err }
