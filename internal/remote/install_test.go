package remote

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"golang.org/x/crypto/ssh"
)

func TestIdentity(t *testing.T) {
	a, b, c, ca := newKey(), ecdsaKey(), newKey(), newKey()
	cert := keyLine(ca.certify(a, ssh.UserCert, "anyone"))
	type files = map[string]string
	for name, tc := range map[string]struct {
		files       files
		config, key string
		agent, want []testKey
		problem     string
	}{
		"the given key alone":   {files: files{"k": a.pem(""), "k-cert.pub": cert, "b": b.pem("")}, key: "~/.ssh/k", config: "IdentityFile ~/.ssh/b", agent: []testKey{c}, want: []testKey{a}},
		"defaults and agent":    {files: files{"id_ed25519": a.pem(""), "id_ecdsa": b.pem("")}, agent: []testKey{c, a}, want: []testKey{a, c, b}},
		"identities only":       {files: files{"k": a.pem(""), "id_ecdsa": b.pem("")}, config: "IdentityFile ~/.ssh/k\nIdentitiesOnly yes", agent: []testKey{c}, want: []testKey{a}},
		"locked":                {files: files{"id_ed25519": a.pem("sesame")}, want: []testKey{a}},
		"the agent's half":      {files: files{"k.pub": a.line()}, key: "~/.ssh/k.pub", agent: []testKey{c, a}, want: []testKey{a}},
		"a stray public key":    {files: files{"id_rsa.pub": c.line(), "id_ecdsa": b.pem("")}, want: []testKey{b}},
		"none":                  {},
		"only a public key":     {files: files{"id_rsa.pub": c.line()}, problem: "no SSH key for"},
		"given, but not usable": {files: files{"k.pub": a.line()}, key: "~/.ssh/k.pub", agent: []testKey{c}, problem: "ssh-add"},
		"given, but missing":    {key: "~/.ssh/k", agent: []testKey{c}, problem: "ssh.key"},
	} {
		t.Run(name, func(t *testing.T) {
			home := newHome(t)
			for name, text := range tc.files {
				write(t, filepath.Join(home, name), text)
			}
			write(t, filepath.Join(home, "config"), "Host box", "User "+sshdAccount().Username, "HostName 127.0.0.1", "ProxyJump none", tc.config)
			if tc.agent != nil {
				t.Setenv("SSH_AUTH_SOCK", startAgent(t, tc.agent...))
			}
			user := &typist{t: t}
			d, target := &Dialer{AcceptNewKeys: true, Prompter: user}, Target{Host: "box", Key: tc.key}
			t.Cleanup(func() { check(t, d.Close()) })
			login, keys, err := d.Identity(t.Context(), target)
			user.wantAsked(0)
			if tc.problem != "" {
				wantError(t, err, tc.problem)
				return
			}
			check(t, err)
			var want []string
			for _, key := range tc.want {
				want = append(want, key.line())
			}
			if login != sshdAccount().Username || !slices.Equal(keys, want) {
				t.Fatalf("got %s with %q, want %q", login, keys, want)
			}
			if len(keys) > 0 {
				target.Port, target.Passphrase = startSSHD(t, sshdOptions{allow: keys}).port, secret("sesame")
				mustDial(t, d, target)
			}
		})
	}
}

func TestIdentityOfPEMKey(t *testing.T) {
	path := filepath.Join(t.TempDir(), "key")
	check(t, exec.Command(needProgram(t, "ssh-keygen"), "-q", "-t", "ecdsa", "-m", "PEM", "-N", "sesame", "-f", path).Run())
	want := []string{keyLine(readPublicKey(path + ".pub"))}
	s := startSSHD(t, sshdOptions{allow: want})
	target := s.target()
	target.Key = path
	for questions := range 2 {
		user := &typist{t: t, answers: []string{"sesame"}}
		d, before := &Dialer{AcceptNewKeys: true, Prompter: user}, s.accepted.Load()
		_, keys, err := d.Identity(t.Context(), target)
		if err != nil || !slices.Equal(keys, want) || s.accepted.Load() != before {
			t.Errorf("got %q, %v, after %d connections", keys, err, s.accepted.Load()-before)
		}
		user.wantAsked(questions)
		mustDial(t, d, target)
		user.wantAsked(1)
		check(t, os.RemoveAll(path+".pub"))
	}
}

func TestTrust(t *testing.T) {
	made, old := ecdsaKey(), newKey()
	s := startSSHD(t, sshdOptions{hostKeys: []testKey{newKey(), made}})
	target := s.target()
	target.KnownHosts = tempFile(t, s.name()+" "+old.line())
	other := "other " + old.line()
	d := &Dialer{Store: tempFile(t, s.name()+" "+old.line(), other)}
	wantVerdict := func(d *Dialer, want string) {
		t.Helper()
		if _, err := dial(t, d, target); verdict(err) != want {
			t.Errorf("got %s, want %s", verdict(err), want)
		}
	}
	wantVerdict(d, "changed")

	var wg sync.WaitGroup
	for range 4 {
		wg.Go(func() {
			if err := errors.Join(d.Trust(t.Context(), target, made.line()+" a comment\n"), d.SaveKeys()); err != nil {
				t.Error(err)
			}
			wantVerdict(d, "trusted")
		})
	}
	wg.Wait()
	if got, want := string(must(os.ReadFile(d.Store))), other+"\n"+s.name()+" "+made.line()+"\n"; got != want {
		t.Errorf("the store has:\n%swant:\n%s", got, want)
	}
	wantVerdict(&Dialer{Store: d.Store}, "trusted")

	// Whatever else answers at the address is not the machine that was installed.
	target.Replace = true
	check(t, d.Trust(t.Context(), target, old.line()))
	wantVerdict(d, "changed")

	for _, bad := range []string{"", made.fingerprint(), "host " + made.line(), made.line() + "\n" + old.line()} {
		wantError(t, d.Trust(t.Context(), target, bad), "not one public key")
	}
	target.HostKey = old.fingerprint()
	wantError(t, d.Trust(t.Context(), target, made.line()), "ssh.hostKey pins")
}

func TestNoPromptAndLoginError(t *testing.T) {
	asks := func(question string) *ssh.ServerConfig {
		return &ssh.ServerConfig{KeyboardInteractiveCallback: func(_ ssh.ConnMetadata, ask ssh.KeyboardInteractiveChallenge) (*ssh.Permissions, error) {
			answers, _ := ask("", "", []string{question}, []bool{false})
			return allowIf(slices.Equal(answers, []string{"right"}))
		}}
	}
	for _, config := range []*ssh.ServerConfig{passwordLogin("right"), asks("Password:"), asks("Code:")} {
		user := &typist{t: t}
		target := startServer(t, config, "").target()
		target.NoPrompt = true
		for _, target.Password = range []func() (string, error){nil, secret("wrong")} {
			_, err := dial(t, &Dialer{AcceptNewKeys: true, Prompter: user}, target)
			if !errors.As(err, new(*LoginError)) || !strings.HasPrefix(err.Error(), "log in as ada@") {
				t.Errorf("got %v, want a LoginError", err)
			}
		}
		user.wantAsked(0)
	}
}

func TestWhatIsNoLoginError(t *testing.T) {
	s := startServer(t, passwordLogin("right"), "")
	unread, behind := s.target(), s.target()
	unread.Password = func() (string, error) { return "", os.ErrNotExist }
	behind.Jump, behind.NoPrompt = "ada@"+s.address(), true
	user := &typist{t: t, answers: []string{"a", "b", "c"}}
	for want, target := range map[string]Target{"read ssh.password": unread, "jump host": behind} {
		_, err := dial(t, &Dialer{AcceptNewKeys: true, Prompter: user}, target)
		wantError(t, err, want)
		if errors.As(err, new(*LoginError)) {
			t.Errorf("counts as the target's refusal: %v", err)
		}
	}
	user.wantAsked(3)
}
