package remote

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/crypto/ssh"
)

// acceptedKeys are the host keys accepted in this run, by known_hosts name.
type acceptedKeys struct {
	mu   sync.Mutex
	keys map[string]ssh.PublicKey
	// trusted are the names whose keys came from Trust.
	trusted map[string]bool
}

func (a *acceptedKeys) get(name string) ssh.PublicKey {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.keys[name]
}

// add records key, unless name has one already and replace is false, or
// that one came from Trust.
func (a *acceptedKeys) add(name string, key ssh.PublicKey, replace bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.keys == nil {
		a.keys = map[string]ssh.PublicKey{}
	}
	if replace && !a.trusted[name] || a.keys[name] == nil {
		a.keys[name] = key
	}
}

func (a *acceptedKeys) trust(name string, key ssh.PublicKey) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.keys == nil {
		a.keys = map[string]ssh.PublicKey{}
	}
	if a.trusted == nil {
		a.trusted = map[string]bool{}
	}
	a.keys[name], a.trusted[name] = key, true
}

// SaveKeys writes the host keys accepted in this run to Store, in place of any
// that it had for those hosts. With none, it touches nothing. It may be called
// again as more are accepted.
func (d *Dialer) SaveKeys() error {
	d.accepted.mu.Lock()
	defer d.accepted.mu.Unlock()
	if len(d.accepted.keys) == 0 {
		return nil
	}
	if d.Store == "" {
		return errors.New("save host keys: no file is set for them")
	}
	old, err := readLines(d.Store)
	if err != nil {
		return fmt.Errorf("save host keys: %w", err)
	}
	names := slices.Sorted(maps.Keys(d.accepted.keys))
	var text []byte
	for _, line := range old {
		if line, keep := withoutHosts(line, names); keep {
			text = fmt.Appendln(text, line)
		}
	}
	for _, name := range names {
		text = fmt.Appendf(text, "%s %s", name, ssh.MarshalAuthorizedKey(d.accepted.keys[name]))
	}
	if err := replaceFile(d.Store, text); err != nil {
		return fmt.Errorf("save host keys: %w", err)
	}
	return nil
}

// withoutHosts makes a known_hosts line stop vouching for names. A line that
// also covers other hosts stays for them.
func withoutHosts(line string, names []string) (rest string, keep bool) {
	e, ok := parseKnownHost(line)
	if !ok || e.marker != markPlain {
		return line, true
	}
	for _, name := range names {
		if !e.matches(name) {
			continue
		}
		if len(e.hosts) == 1 && !strings.ContainsAny(e.hosts[0], "*?") {
			return "", false
		}
		line = "!" + name + "," + strings.TrimSpace(line)
	}
	return line, true
}

func replaceFile(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	f, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path))
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	if err = errors.Join(err, f.Sync(), f.Close()); err == nil {
		err = os.Rename(f.Name(), path)
	}
	if err != nil {
		_ = os.Remove(f.Name())
	}
	return err
}
