package remote

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"

	"golang.org/x/crypto/ssh"
)

// keyFile is a private key file, shared by all logins so that it is unlocked once.
type keyFile struct {
	path   string
	pem    []byte
	public ssh.PublicKey // nil for an encrypted PEM key with no .pub file

	mu       sync.Mutex
	signer   ssh.Signer // nil while locked
	unusable error      // set if only an agent can sign with this key
	declined error      // set once the user has failed to unlock it
}

func readKeyFile(path string) (*keyFile, error) {
	pem, err := os.ReadFile(path)
	if err != nil {
		// ssh accepts a .pub file alone, to pick one of the agent's keys.
		if public := readPublicKey(path + ".pub"); public != nil {
			return &keyFile{path: path, public: public, unusable: err}, nil
		}
		return nil, err
	}
	k := &keyFile{path: path, pem: pem}
	k.signer, err = ssh.ParsePrivateKey(pem)
	if err == nil {
		k.public = k.signer.PublicKey()
		return k, nil
	}
	if locked, ok := errors.AsType[*ssh.PassphraseMissingError](err); ok {
		if k.public = locked.PublicKey; k.public == nil {
			k.public = readPublicKey(path + ".pub")
		}
		return k, nil
	}
	// A public key, or the handle of a key that lives in a security key.
	for _, name := range []string{path, path + ".pub"} {
		if k.public = readPublicKey(name); k.public != nil {
			k.unusable = fmt.Errorf("%s holds no private key that Slipway can use (%w); load the key with ssh-add", path, err)
			return k, nil
		}
	}
	return nil, fmt.Errorf("%s is not a private key: %w", path, err)
}

// readPublicKey returns nil if path holds no public key or certificate.
func readPublicKey(path string) ssh.PublicKey {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil
	}
	key, _, _, _, _ := ssh.ParseAuthorizedKey(text)
	return key
}

// unlock returns the key's signer. passphrase may be nil.
func (k *keyFile) unlock(ctx context.Context, d *Dialer, passphrase func() (string, error)) (ssh.Signer, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	switch {
	case k.signer != nil || k.unusable != nil:
		return k.signer, k.unusable
	case passphrase != nil:
		text, err := passphrase()
		if err != nil {
			return nil, fmt.Errorf("read ssh.passphrase: %w", err)
		}
		if err := k.decrypt(text); err != nil {
			return nil, fmt.Errorf("ssh.passphrase does not unlock %s: %w", k.path, err)
		}
		return k.signer, nil
	case d.Prompter == nil:
		return nil, fmt.Errorf("%s is encrypted; set ssh.passphrase, or load the key with ssh-add", k.path)
	case k.declined != nil:
		return nil, k.declined
	}

	question := "Passphrase for " + k.path
	for range maxTyped {
		text, err := d.askSecret(ctx, question)
		if err != nil {
			return nil, err
		}
		if text == "" {
			break // as in ssh: go on to the next key
		}
		if k.decrypt(text) == nil {
			return k.signer, nil
		}
		question = "That was wrong. Passphrase for " + k.path
	}
	k.declined = fmt.Errorf("no correct passphrase was given for %s", k.path)
	return nil, k.declined
}

func (k *keyFile) decrypt(passphrase string) error {
	signer, err := ssh.ParsePrivateKeyWithPassphrase(k.pem, []byte(passphrase))
	if err == nil {
		k.signer = signer
	}
	return err
}
