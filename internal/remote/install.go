package remote

import (
	"context"
	"fmt"
	"strings"

	"golang.org/x/crypto/ssh"
)

// Identity gives what a machine that is yet to be installed must accept from Dial: the login name,
// and authorized_keys lines. These are t.Key's alone if that is given, or else those of the config's
// or the default key files and of the agent. It contacts only the agent.
//
// A key that Dial could not sign with is left out. Having none is an error only if one was
// found and no password stands in for it.
func (d *Dialer) Identity(ctx context.Context, t Target) (user string, publicKeys []string, err error) {
	h, err := d.lastHop(ctx, t)
	if err != nil {
		return "", nil, err
	}
	ids, notes, err := d.identities(h)
	if err != nil {
		return "", nil, err
	}
	seen := map[string]bool{}
	for _, id := range ids {
		if _, isCert := id.public.(*ssh.Certificate); isCert {
			continue
		}
		key, err := d.publicHalf(ctx, id, t.Passphrase)
		switch {
		case err != nil && t.Key != "":
			return "", nil, fmt.Errorf("ssh.key: %w", err)
		case err != nil:
			notes = append(notes, err.Error())
			continue
		}
		if line := strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key))); !seen[line] {
			seen[line] = true
			publicKeys = append(publicKeys, line)
		}
		if t.Key != "" {
			break // it is the first
		}
	}
	if err := ctx.Err(); err != nil {
		return "", nil, err
	}
	if len(publicKeys) == 0 && len(notes) > 0 && t.Password == nil {
		return "", nil, fmt.Errorf("no SSH key for %s can be used; set ssh.key or ssh.password\n%s", h, strings.Join(notes, "\n"))
	}
	return h.config.user(), publicKeys, nil
}

// publicHalf unlocks a key only if nothing else tells its public half.
func (d *Dialer) publicHalf(ctx context.Context, id identity, passphrase func() (string, error)) (ssh.PublicKey, error) {
	if id.agent != nil || id.public != nil && id.file.unusable == nil {
		return id.public, nil
	}
	signer, err := id.file.unlock(ctx, d, passphrase)
	if err != nil {
		return nil, err
	}
	return signer.PublicKey(), nil
}

// Trust makes publicKey, as in "ssh-ed25519 AAAA...", t's host key for this run, in place of any on
// record. SaveKeys then stores it. Only another Trust changes it: Target.Replace no longer does.
func (d *Dialer) Trust(ctx context.Context, t Target, publicKey string) error {
	key, _, options, rest, err := ssh.ParseAuthorizedKey([]byte(publicKey))
	if err != nil || len(options) > 0 || strings.TrimSpace(string(rest)) != "" {
		return fmt.Errorf(`the host key for %s is not one public key, as in "ssh-ed25519 AAAA..."`, t.Host)
	}
	key = plainKey(key)
	h, err := d.lastHop(ctx, t)
	if err != nil {
		return err
	}
	name, _ := h.knownAs()
	if t.HostKey != "" {
		pin, _, err := parsePin(t.HostKey)
		if err != nil {
			return err
		}
		if got := ssh.FingerprintSHA256(key); got != pin {
			return &HostKeyError{Host: name, Fingerprint: got, Changed: true, Pinned: true, Want: pin}
		}
	}
	d.accepted.trust(name, key)
	return nil
}

// lastHop gives t as Dial would log in to it.
func (d *Dialer) lastHop(ctx context.Context, t Target) (hop, error) {
	route, err := d.route(ctx, t, 0)
	if err != nil {
		return hop{}, err
	}
	return route[len(route)-1], nil
}
