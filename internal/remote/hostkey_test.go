package remote

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"
)

// verdict sums up how Dial judged a host key.
func verdict(err error) string {
	e, ok := errors.AsType[*HostKeyError](err)
	switch {
	case err == nil:
		return "trusted"
	case !ok && strings.Contains(err.Error(), "is revoked by"):
		return "revoked"
	case !ok:
		return err.Error()
	case e.Pinned:
		return "not pinned"
	case e.Changed:
		return "changed"
	}
	return "new"
}

func TestHostKeyVerdicts(t *testing.T) {
	ed, ec, rsa, ca, stranger := newKey(), ecdsaKey(), rsaKey(), newKey(), newKey()
	s := startSSHD(t, sshdOptions{hostKeys: []testKey{ed, ec, rsa}, hostCert: ca.certify(ed, ssh.HostCert, "127.0.0.1")})
	entry := func(key testKey) string { return s.name() + " " + key.line() + "\n" }
	hashed := tempFile(t, entry(ec))
	check(t, exec.Command(needProgram(t, "ssh-keygen"), "-H", "-f", hashed).Run())

	for name, tc := range map[string]struct {
		known, store, config, pin string
		accept, replace           bool
		want                      string
		shown                     testKey
	}{
		"unknown":                  {want: "new"},
		"unknown, accepted":        {accept: true, want: "trusted", shown: ed},
		"unknown, replace":         {replace: true, want: "new"},
		"checks can't be off":      {config: "StrictHostKeyChecking no", want: "new"},
		"known by ECDSA":           {known: entry(ec), want: "trusted", shown: ec},
		"known by RSA":             {known: entry(rsa), want: "trusted", shown: rsa},
		"hashed":                   {known: string(must(os.ReadFile(hashed))), want: "trusted", shown: ec},
		"after bad lines":          {known: "junk\nhost ssh-rsa !!\n@cert-authority\n|1|x " + ed.line() + "\n" + entry(ec), want: "trusted", shown: ec},
		"known without its port":   {known: "127.0.0.1 " + ec.line(), want: "trusted", shown: ec},
		"another host on port 22":  {known: "127.0.0.1 " + stranger.line(), want: "new"},
		"negated":                  {known: "!" + s.name() + ",[127.*]:* " + ed.line(), want: "new"},
		"alias":                    {config: "HostKeyAlias Box", known: "box " + ed.line(), want: "trusted", shown: ed},
		"changed":                  {known: entry(stranger), accept: true, want: "changed"},
		"changed, replace":         {known: entry(stranger), replace: true, want: "trusted", shown: ed},
		"store vouches":            {store: entry(ed), known: entry(stranger), want: "trusted", shown: ed},
		"store objects":            {store: entry(stranger), known: entry(ed), want: "changed"},
		"revoked":                  {store: entry(ed), known: "@revoked * " + ed.line(), accept: true, replace: true, want: "revoked"},
		"authority":                {known: "@cert-authority " + entry(ca) + entry(stranger), want: "trusted", shown: ed},
		"authority without a port": {known: "@cert-authority 127.0.0.* " + ca.line(), want: "trusted", shown: ed},
		"authority, other name":    {config: "HostKeyAlias box", known: "@cert-authority * " + ca.line(), want: "new"},
		"authority revoked":        {known: "@cert-authority * " + ca.line() + "\n@revoked * " + ca.line(), want: "revoked"},
		"other authority":          {known: "@cert-authority " + entry(stranger), want: "new"},
		"other authority, key":     {known: "@cert-authority " + entry(stranger) + entry(ec), want: "trusted", shown: ec},
		"pinned key":               {pin: ec.line(), known: entry(stranger), want: "trusted", shown: ec},
		"pinned fingerprint":       {pin: rsa.fingerprint(), want: "trusted", shown: rsa},
		"other pinned key":         {pin: stranger.line(), known: entry(ed), accept: true, replace: true, want: "not pinned"},
		"other pinned fingerprint": {pin: stranger.fingerprint(), want: "not pinned"},
	} {
		t.Run(name, func(t *testing.T) {
			target := s.target()
			target.Config = tempFile(t, tc.config, "GlobalKnownHostsFile none", "UserKnownHostsFile /nonexistent "+tempFile(t, tc.known))
			target.HostKey, target.Replace = tc.pin, tc.replace
			conn, err := dial(t, &Dialer{AcceptNewKeys: tc.accept, Store: tempFile(t, tc.store)}, target)
			if got := verdict(err); got != tc.want {
				t.Fatalf("verdict = %s (%v), want %s", got, err, tc.want)
			}
			if err == nil && conn.HostKey() != tc.shown.fingerprint() {
				t.Errorf("HostKey = %s, want %s", conn.HostKey(), tc.shown.fingerprint())
			}
			if err != nil {
				wantError(t, err, ed.fingerprint())
			}
		})
	}
}

func TestKnownHostsFieldReplacesTheUsersFiles(t *testing.T) {
	s := startSSHD(t, sshdOptions{})
	write(t, filepath.Join(newHome(t), "known_hosts"), s.name()+" "+s.hostKeys[0].line())
	target := s.target()
	mustDial(t, new(Dialer), target)
	target.KnownHosts = tempFile(t)
	if _, err := dial(t, new(Dialer), target); verdict(err) != "new" {
		t.Errorf("verdict = %s, want new", verdict(err))
	}
}

func TestNewKeyIsAskedAboutOnceAndSavedOnRequest(t *testing.T) {
	s := startSSHD(t, sshdOptions{})
	store := filepath.Join(t.TempDir(), "cluster", "known_hosts")
	d := &Dialer{Store: store, Prompter: &typist{t: t, answers: []string{"no"}}}
	if _, err := dial(t, d, s.target()); verdict(err) != "new" {
		t.Fatalf("after no: %s", verdict(err))
	}
	check(t, d.SaveKeys())

	user := &typist{t: t, answers: []string{"yes"}, delay: 2500 * time.Millisecond}
	d = &Dialer{Store: store, Prompter: user, Timeout: 2 * time.Second}
	dialMany(t, d, s.target(), 3)
	user.wantAsked(1)
	if _, err := os.Stat(filepath.Dir(store)); !errors.Is(err, fs.ErrNotExist) {
		t.Fatalf("written too early: %v", err)
	}
	check(t, d.SaveKeys())
	if mode := must(os.Stat(filepath.Dir(store))).Mode().Perm(); mode != 0o700 {
		t.Errorf("the folder has mode %o", mode)
	}
	mustDial(t, &Dialer{Store: store}, s.target())
	check(t, exec.Command(needProgram(t, "ssh-keygen"), "-F", s.name(), "-f", store).Run())
}

func TestReplacedKeyLeavesTheStore(t *testing.T) {
	s, old := startSSHD(t, sshdOptions{}), newKey()
	store := tempFile(t, "# note", s.name()+" "+old.line(), "other,"+s.name()+" "+old.line())
	target := s.target()
	target.Replace = true
	d := &Dialer{Store: store}
	mustDial(t, d, target)
	mustDial(t, d, s.target())
	check(t, d.SaveKeys())

	d = &Dialer{Store: store}
	if now := must(d.knownAs(s.name(), store)); len(now) != 1 || !sameKey(now[0].key, s.hostKeys[0].PublicKey()) {
		t.Errorf("the host has the entries %v", now)
	}
	if text := string(must(os.ReadFile(store))); len(must(d.knownAs("other", store))) != 1 || !strings.HasPrefix(text, "# note\n") {
		t.Errorf("other lines were lost:\n%s", text)
	}
}
