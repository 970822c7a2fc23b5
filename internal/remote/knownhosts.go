package remote

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha1"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/crypto/ssh"
)

// The markers of a known_hosts line.
const (
	markPlain     = ""
	markAuthority = "cert-authority"
	markRevoked   = "revoked"
)

// knownHost is one line of a known_hosts file. The knownhosts package is not
// used because it refuses a whole file for one bad line, where ssh skips it.
type knownHost struct {
	marker string
	hosts  []string
	key    ssh.PublicKey
	source string // file:line
}

func parseKnownHost(line string) (knownHost, bool) {
	marker, hosts, key, _, _, err := ssh.ParseKnownHosts([]byte(line))
	return knownHost{marker: marker, hosts: hosts, key: key}, err == nil
}

// readLines treats a missing file as empty.
func readLines(path string) ([]string, error) {
	text, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("read known hosts: %w", err)
	}
	if len(text) == 0 {
		return nil, nil
	}
	return strings.Split(strings.TrimSuffix(string(text), "\n"), "\n"), nil
}

// knownAs returns the lines of the files that apply to name.
func (d *Dialer) knownAs(name string, paths ...string) ([]knownHost, error) {
	var found []knownHost
	for _, path := range paths {
		entries, err := d.knownHosts.get(path, func() (entries []knownHost, err error) {
			lines, err := readLines(path)
			for i, line := range lines {
				if e, ok := parseKnownHost(line); ok {
					e.source = fmt.Sprintf("%s:%d", path, i+1)
					entries = append(entries, e)
				}
			}
			return entries, err
		})
		if err != nil {
			return nil, err
		}
		for _, e := range entries {
			if e.matches(name) {
				found = append(found, e)
			}
		}
	}
	return found, nil
}

func (e knownHost) hashed() bool { return strings.HasPrefix(e.hosts[0], "|1|") }

func (e knownHost) matches(name string) bool {
	if !e.hashed() {
		return matchList(strings.Split(strings.ToLower(strings.Join(e.hosts, ",")), ","), name)
	}
	encodedSalt, hash, _ := strings.Cut(strings.TrimPrefix(e.hosts[0], "|1|"), "|")
	salt, err := base64.StdEncoding.DecodeString(encodedSalt)
	if err != nil {
		return false
	}
	mac := hmac.New(sha1.New, salt)
	mac.Write([]byte(name))
	return base64.StdEncoding.EncodeToString(mac.Sum(nil)) == hash
}

func marked(entries []knownHost, marker string) []knownHost {
	var found []knownHost
	for _, e := range entries {
		if e.marker == marker {
			found = append(found, e)
		}
	}
	return found
}

// findKey returns the entry that holds key, or nil.
func findKey(entries []knownHost, key ssh.PublicKey) *knownHost {
	for i := range entries {
		if sameKey(entries[i].key, key) {
			return &entries[i]
		}
	}
	return nil
}

func sameKey(a, b ssh.PublicKey) bool { return bytes.Equal(a.Marshal(), b.Marshal()) }

// plainKey returns the key inside a certificate, and any other key as it is.
func plainKey(key ssh.PublicKey) ssh.PublicKey {
	if cert, ok := key.(*ssh.Certificate); ok {
		return cert.Key
	}
	return key
}
