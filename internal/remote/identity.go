package remote

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
)

// identity is a key or certificate to offer. One of file and agent is set.
type identity struct {
	name   string        // for messages
	path   string        // of the key file, if there is one
	public ssh.PublicKey // nil if the file must be unlocked to tell
	file   *keyFile
	agent  ssh.Signer
}

// identities lists what to offer h, in ssh's order: configured keys that the
// agent holds, the agent's other keys, then the other files. h.Key goes before
// them all. notes say what could not be used.
func (d *Dialer) identities(h hop) (ids []identity, notes []string, err error) {
	held, err := d.agents.list(h.config.agentSocket(), d.timeout())
	if err != nil {
		notes = append(notes, err.Error())
	}
	var given, inAgent, agentOnly, onDisk []identity
	var defaults []string
	if h.Key != "" {
		id, err := d.fileIdentity(expandHome(h.Key), held)
		if err != nil {
			return nil, nil, fmt.Errorf("ssh.key: %w", err)
		}
		given = append(given, id)
	}
	// A jump host only borrows the target's key, and keeps its own defaults.
	if h.Key == "" || h.jump {
		for _, kind := range []string{"rsa", "ecdsa", "ecdsa_sk", "ed25519", "ed25519_sk"} {
			defaults = append(defaults, "~/.ssh/id_"+kind)
		}
	}
	for _, path := range h.config.paths("identityfile", defaults...) {
		switch id, err := d.fileIdentity(path, held); {
		case err == nil && id.agent != nil:
			inAgent = append(inAgent, id)
		case err == nil:
			onDisk = append(onDisk, id)
		case !errors.Is(err, fs.ErrNotExist) || h.config.get("identityfile") != "":
			notes = append(notes, err.Error())
		}
	}
	if only := strings.ToLower(h.config.get("identitiesonly")); only != "yes" && only != "true" {
		for _, s := range held {
			agentOnly = append(agentOnly, identity{name: "agent key " + ssh.FingerprintSHA256(s.PublicKey()), public: s.PublicKey(), agent: s})
		}
	}

	certFiles := h.config.paths("certificatefile")
	for _, key := range slices.Concat(given, inAgent, agentOnly, onDisk) {
		for _, id := range append(key.certificates(certFiles), key) {
			// Each offer counts against the server's MaxAuthTries.
			if !slices.ContainsFunc(ids, id.same) {
				ids = append(ids, id)
			}
		}
	}
	return ids, notes, nil
}

func (d *Dialer) fileIdentity(path string, held []ssh.Signer) (identity, error) {
	file, err := d.keyFiles.get(path, func() (*keyFile, error) { return readKeyFile(path) })
	if err != nil {
		return identity{}, err
	}
	for _, s := range held {
		if file.public != nil && sameKey(s.PublicKey(), file.public) {
			return identity{name: path, path: path, public: file.public, agent: s}, nil
		}
	}
	return identity{name: path, path: path, public: file.public, file: file}, nil
}

// certificates returns id once for each certificate of its key, from files or
// from beside the key.
func (id identity) certificates(files []string) []identity {
	if id.public == nil {
		return nil
	}
	if id.path != "" {
		files = append(slices.Clone(files), strings.TrimSuffix(id.path, ".pub")+"-cert.pub")
	}
	var certs []identity
	for _, path := range files {
		if cert, ok := readPublicKey(path).(*ssh.Certificate); ok && sameKey(cert.Key, id.public) {
			certs = append(certs, identity{name: path, public: cert, file: id.file, agent: id.agent})
		}
	}
	return certs
}

func (id identity) same(other identity) bool {
	if id.public == nil || other.public == nil {
		return id.file == other.file
	}
	return sameKey(id.public, other.public)
}

// lazySigner needs the private key only once the server has accepted the
// public one.
type lazySigner struct {
	public ssh.PublicKey
	sign   func(rand io.Reader, data []byte, algorithm string) (*ssh.Signature, error)
}

func (s lazySigner) PublicKey() ssh.PublicKey { return s.public }

func (s lazySigner) Sign(rand io.Reader, data []byte) (*ssh.Signature, error) {
	return s.sign(rand, data, "")
}

func (s lazySigner) SignWithAlgorithm(rand io.Reader, data []byte, algorithm string) (*ssh.Signature, error) {
	return s.sign(rand, data, algorithm)
}
