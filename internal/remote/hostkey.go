package remote

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
)

// errOtherKey asks for a new handshake, in which the host may show another of
// its keys.
var errOtherKey = errors.New("try another type of host key")

// hostKeyCheck decides whether to trust one hop, over all its handshakes.
type hostKeyCheck struct {
	dialer    *Dialer
	hop       hop
	name      string // in known_hosts
	principal string // in a certificate

	pin     string      // a fingerprint
	pinType string      // empty if only the fingerprint was given
	entries []knownHost // all that apply to name
	// portless are entries for the host without its port. As in ssh, they can
	// vouch for a key but not against one.
	portless []knownHost

	algorithms  []string // still to offer
	mismatch    error    // the first key that was not the pinned one
	certificate error    // why the host's certificate did not count
}

func (d *Dialer) newHostKeyCheck(h hop) (*hostKeyCheck, error) {
	c := &hostKeyCheck{dialer: d, hop: h}
	c.name, c.principal = h.knownAs()
	if h.HostKey != "" {
		var err error
		c.pin, c.pinType, err = parsePin(h.HostKey)
		c.algorithms = hostKeyAlgorithms([]string{c.pinType}, false)
		return c, err
	}
	if err := c.load(); err != nil {
		return nil, err
	}
	var types []string
	for _, e := range slices.Concat(c.recorded(), marked(c.portless, markPlain)) {
		types = append(types, e.key.Type())
	}
	c.algorithms = hostKeyAlgorithms(types, len(c.authorities()) > 0)
	return c, nil
}

func parsePin(text string) (fingerprint, keyType string, err error) {
	text = strings.TrimSpace(text)
	if hash, ok := strings.CutPrefix(text, "SHA256:"); ok {
		hash = strings.TrimSuffix(hash, "=")
		if raw, err := base64.RawStdEncoding.DecodeString(hash); err == nil && len(raw) == 32 {
			return "SHA256:" + hash, "", nil
		}
	} else if key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(text)); err == nil {
		return ssh.FingerprintSHA256(plainKey(key)), plainKey(key).Type(), nil
	}
	return "", "", errors.New(`ssh.hostKey is neither a public key ("ssh-ed25519 AAAA...") nor a fingerprint ("SHA256:...")`)
}

func (c *hostKeyCheck) load() (err error) {
	files := []string{expandHome(c.hop.KnownHosts)}
	if c.hop.KnownHosts == "" {
		files = slices.Concat(
			c.hop.config.paths("userknownhostsfile", "~/.ssh/known_hosts", "~/.ssh/known_hosts2"),
			c.hop.config.paths("globalknownhostsfile", systemConfigDir+"/ssh_known_hosts", systemConfigDir+"/ssh_known_hosts2"))
	}
	stored, err := c.dialer.knownAs(c.name, c.dialer.Store)
	if err != nil {
		return err
	}
	users, err := c.dialer.knownAs(c.name, files...)
	if err != nil {
		return err
	}
	if c.name != c.principal {
		if c.portless, err = c.dialer.knownAs(c.principal, files...); err != nil {
			return err
		}
	}
	if len(marked(stored, markPlain)) > 0 || c.dialer.accepted.get(c.name) != nil {
		// Our own record wins, but a revocation holds wherever it is written.
		users, c.portless = marked(users, markRevoked), marked(c.portless, markRevoked)
	}
	c.entries = slices.Concat(stored, users)
	if len(c.recorded()) > 0 {
		c.portless = slices.DeleteFunc(c.portless, func(e knownHost) bool { return e.marker == markPlain })
	}
	return nil
}

// recorded returns the keys that the host is expected to have.
func (c *hostKeyCheck) recorded() []knownHost {
	if key := c.dialer.accepted.get(c.name); key != nil {
		return []knownHost{{key: key, source: "this run"}}
	}
	return marked(c.entries, markPlain)
}

func (c *hostKeyCheck) authorities() []knownHost {
	return marked(slices.Concat(c.entries, c.portless), markAuthority)
}

// verify returns nil if the host may be trusted with the key that it presented.
func (c *hostKeyCheck) verify(dl *deadline, presented ssh.PublicKey) error {
	key := plainKey(presented)
	if c.pin != "" {
		return c.verifyPin(key)
	}
	revoked := marked(slices.Concat(c.entries, c.portless), markRevoked)
	e := findKey(revoked, key)
	cert, isCert := presented.(*ssh.Certificate)
	if isCert {
		e = cmp.Or(e, findKey(revoked, cert), findKey(revoked, cert.SignatureKey))
	}
	if e != nil {
		return fmt.Errorf("the host key of %s (%s) is revoked by %s", c.name, ssh.FingerprintSHA256(key), e.source)
	}
	if findKey(c.recorded(), key) != nil || findKey(marked(c.portless, markPlain), key) != nil {
		return nil
	}
	if isCert {
		if c.certificate = c.verifyCertificate(cert); c.certificate == nil {
			return nil
		}
		// The host may also hold a plain key that we know.
		c.algorithms = slices.DeleteFunc(c.algorithms, isCertAlgorithm)
		return errOtherKey
	}

	if len(c.recorded()) == 0 {
		if err := c.acceptNew(dl, key); err != nil {
			return err
		}
	} else if c.hop.Replace {
		c.dialer.accepted.add(c.name, key, true)
	}
	recorded := c.recorded()
	if findKey(recorded, key) != nil {
		return nil
	}
	err := c.refuse(key)
	if len(recorded) > 0 {
		e := recorded[max(0, slices.IndexFunc(recorded, func(e knownHost) bool { return e.key.Type() == key.Type() }))]
		err.Changed, err.Want, err.Source = true, ssh.FingerprintSHA256(e.key), e.source
	}
	return err
}

func (c *hostKeyCheck) verifyPin(key ssh.PublicKey) error {
	if ssh.FingerprintSHA256(key) == c.pin {
		return nil
	}
	if c.mismatch == nil {
		err := c.refuse(key)
		err.Changed, err.Pinned, err.Want = true, true, c.pin
		c.mismatch = err
	}
	// A fingerprint doesn't tell which of the host's keys it belongs to.
	c.algorithms = slices.DeleteFunc(c.algorithms, func(a string) bool { return keyTypeOf(a) == key.Type() })
	if c.pinType == "" && len(c.algorithms) > 0 {
		return errOtherKey
	}
	return c.mismatch
}

func (c *hostKeyCheck) verifyCertificate(cert *ssh.Certificate) error {
	if findKey(c.authorities(), cert.SignatureKey) == nil {
		return errors.New("no known authority signed it")
	}
	if cert.CertType != ssh.HostCert {
		return errors.New("it is not a host certificate")
	}
	return new(ssh.CertChecker).CheckCert(c.principal, cert)
}

// acceptNew records key if the user agrees to it.
func (c *hostKeyCheck) acceptNew(dl *deadline, key ssh.PublicKey) error {
	d := c.dialer
	if d.AcceptNewKeys {
		d.accepted.add(c.name, key, false)
		return nil
	}
	if d.Prompter == nil {
		return nil
	}
	question := fmt.Sprintf("%s is a new host. Its %s key is %s. Trust it?", c.name, key.Type(), ssh.FingerprintSHA256(key))
	_, err := offClock(dl, func() (struct{}, error) {
		return struct{}{}, d.terminal.hold(dl, func() error {
			if d.accepted.get(c.name) != nil {
				return nil // answered while we waited
			}
			yes, err := d.Prompter.Confirm(question)
			if yes && err == nil {
				d.accepted.add(c.name, key, false)
			}
			return err
		})
	})
	return err
}

func (c *hostKeyCheck) refuse(key ssh.PublicKey) *HostKeyError {
	return &HostKeyError{Host: c.name, Fingerprint: ssh.FingerprintSHA256(key), Jump: c.hop.jump, certificate: c.certificate}
}
