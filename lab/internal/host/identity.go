package host

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/pem"
	"errors"
	"os"
	"strings"

	"github.com/google/uuid"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

// Key is an SSH key pair in OpenSSH's file formats.
type Key struct{ Private, Public string }

// NewKey returns a new Ed25519 key.
func NewKey() (Key, error) {
	_, private, err := ed25519.GenerateKey(rand.Reader)
	if err != nil {
		return Key{}, err
	}
	return encodeKey(private)
}

func newECDSAKey() (Key, error) {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return Key{}, err
	}
	return encodeKey(private)
}

func encodeKey(private crypto.Signer) (Key, error) {
	block, err := ssh.MarshalPrivateKey(private, "")
	if err != nil {
		return Key{}, err
	}
	public, err := ssh.NewPublicKey(private.Public())
	if err != nil {
		return Key{}, err
	}
	return Key{string(pem.EncodeToMemory(block)), string(ssh.MarshalAuthorizedKey(public))}, nil
}

// hostKeys are of two kinds, as a real server has several.
var hostKeys = []struct {
	path     string
	generate func() (Key, error)
}{{"etc/ssh/ssh_host_ed25519_key", NewKey}, {"etc/ssh/ssh_host_ecdsa_key", newECDSAKey}}

// writeIdentity writes all that tells one installation from another.
func (d Disk) writeIdentity() error {
	for _, hostKey := range hostKeys {
		key, err := hostKey.generate()
		if err != nil {
			return err
		}
		if err := errors.Join(d.write(hostKey.path, key.Private, 0o600), d.write(hostKey.path+".pub", key.Public, 0o644)); err != nil {
			return err
		}
	}
	return errors.Join(
		d.write("etc/machine-id", strings.ReplaceAll(uuid.NewString(), "-", "")+"\n", 0o444),
		os.WriteFile(d.path(uuidFile), []byte(uuid.NewString()+"\n"), 0o400),
	)
}

// KnownHosts returns the lines of a known_hosts file for the host installed on this disk.
func (d Disk) KnownHosts(h Host) (string, error) {
	var lines strings.Builder
	for _, hostKey := range hostKeys {
		text, err := os.ReadFile(d.path(upperDir, hostKey.path+".pub"))
		if err != nil {
			return "", err
		}
		key, _, _, _, err := ssh.ParseAuthorizedKey(text)
		if err != nil {
			return "", err
		}
		lines.WriteString(knownhosts.Line([]string{h.Station.IPv4().String(), h.Station.IPv6().String()}, key) + "\n")
	}
	return lines.String(), nil
}
