package remote

import (
	"context"
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
)

// startAgent runs ssh-agent with keys, and returns its socket.
func startAgent(t *testing.T, keys ...testKey) string {
	dir := must(os.MkdirTemp("/tmp", "agent")) // a socket's path must be short
	socket := filepath.Join(dir, "socket")
	cmd := exec.Command(needProgram(t, "ssh-agent"), "-D", "-a", socket)
	check(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		check(t, os.RemoveAll(dir))
	})
	var conn net.Conn
	eventually(t, "the agent listens", func() bool {
		conn, _ = net.Dial("unix", socket)
		return conn != nil
	})
	client := agent.NewClient(conn)
	for _, key := range keys {
		check(t, client.Add(agent.AddedKey{PrivateKey: key.private}))
	}
	check(t, conn.Close())
	return socket
}

func strangers(n int) (keys []testKey) {
	for range n {
		keys = append(keys, newKey())
	}
	return keys
}

func TestKeyLogins(t *testing.T) {
	rsa, ca, certified := rsaKey(), newKey(), newKey()
	s := startSSHD(t, sshdOptions{allow: []string{rsa.line(), "cert-authority " + ca.line()}})
	cert := keyLine(ca.certify(certified, ssh.UserCert, s.account.Username))
	locked := s.key.pem("sesame")
	type files = map[string]string
	for name, tc := range map[string]struct {
		files       files
		config, key string
		agent       []testKey
		want        []string // in the error
	}{
		"default file":             {files: files{"id_ecdsa": ecdsaKey().pem(""), "id_ed25519": s.key.pem("")}},
		"RSA with SHA-2":           {files: files{"id_rsa": rsa.pem("")}},
		"several files":            {files: files{"a": "junk", "box": s.key.pem("")}, config: "IdentityFile ~/.ssh/a\nIdentityFile ~/.ssh/gone\nIdentityFile ~/.ssh/%n"},
		"certificate beside":       {files: files{"k": certified.pem(""), "k-cert.pub": cert}, key: "~/.ssh/k"},
		"certificate, agent":       {files: files{"c": cert}, config: "CertificateFile ~/.ssh/c", agent: []testKey{certified}},
		"agent with RSA":           {agent: []testKey{newKey(), rsa}},
		"agent's copy":             {files: files{"k": locked}, key: "~/.ssh/k", agent: append(strangers(7), s.key)},
		"public key picks":         {files: files{"k.pub": s.key.line()}, config: "IdentityFile ~/.ssh/k.pub", agent: append(strangers(7), s.key)},
		"key before a full agent":  {key: s.keyFile, agent: strangers(7)},
		"dead agent":               {key: s.keyFile, config: "IdentityAgent /nonexistent"},
		"full agent":               {agent: append(strangers(7), s.key), want: []string{"Too many", "ssh.key"}},
		"identities only":          {config: "IdentitiesOnly yes", agent: []testKey{s.key}, want: []string{"no key was found"}},
		"agent off":                {config: "IdentityAgent none", agent: []testKey{s.key}, want: []string{"access denied"}},
		"wrong key":                {files: files{"id_ed25519": newKey().pem("")}, want: []string{"log in as " + s.account.Username + "@", "id_ed25519", "allows publickey"}},
		"locked with no terminal":  {files: files{"k": locked}, key: "~/.ssh/k", want: []string{"ssh.passphrase"}},
		"locked, then another key": {files: files{"k": locked, "r": rsa.pem("")}, key: "~/.ssh/k", config: "IdentityFile ~/.ssh/r"},
	} {
		t.Run(name, func(t *testing.T) {
			home := newHome(t)
			for name, text := range tc.files {
				write(t, filepath.Join(home, name), text)
			}
			write(t, filepath.Join(home, "config"), s.block("box", tc.config, "ProxyJump none"))
			if tc.agent != nil {
				t.Setenv("SSH_AUTH_SOCK", startAgent(t, tc.agent...))
			}
			_, err := dial(t, trusting(), Target{Host: "box", Key: tc.key})
			if tc.want == nil {
				check(t, err)
				return
			}
			wantError(t, err, tc.want...)
			if errors.As(err, new(*UnreachableError)) {
				t.Errorf("a refused login counts as unreachable: %v", err)
			}
			if !errors.As(err, new(*LoginError)) {
				t.Errorf("a refused login is no LoginError: %v", err)
			}
		})
	}
}

func TestServerWithOnlySHA1(t *testing.T) {
	rsa := rsaKey()
	s := startServer(t, &ssh.ServerConfig{
		PublicKeyAuthAlgorithms: []string{ssh.KeyAlgoRSA},
		PublicKeyCallback: func(_ ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
			return allowIf(sameKey(key, rsa.PublicKey()))
		},
	}, "")
	target := s.target()
	target.Key = tempFile(t, rsa.pem(""))
	mustDial(t, trusting(), target)
}

func TestPassphrase(t *testing.T) {
	s := startSSHD(t, sshdOptions{})
	target := s.target()
	target.Key = tempFile(t, newKey().pem("never needed"))
	target.Config = tempFile(t, "IdentityFile "+tempFile(t, s.key.pem("sesame")))
	user := &typist{t: t, answers: []string{"sesme", "sesame"}}
	dialMany(t, &Dialer{AcceptNewKeys: true, Prompter: user}, target, 5)
	user.wantAsked(2)

	target.Passphrase = secret("sesame")
	mustDial(t, trusting(), target)
	target.Passphrase = secret("hunter2")
	_, err := dial(t, trusting(), target)
	wantError(t, err, "ssh.passphrase does not unlock")
	if strings.Contains(err.Error(), "hunter2") {
		t.Errorf("the secret shows: %v", err)
	}
}

func TestPassphraseOfPEMKey(t *testing.T) {
	path := filepath.Join(t.TempDir(), "key")
	check(t, exec.Command(needProgram(t, "ssh-keygen"), "-q", "-t", "ecdsa", "-m", "PEM", "-N", "sesame", "-f", path).Run())
	target := startSSHD(t, sshdOptions{allow: []string{keyLine(readPublicKey(path + ".pub"))}}).target()
	target.Key, target.Passphrase = path, secret("sesame")
	mustDial(t, trusting(), target)
	check(t, os.Remove(path+".pub"))
	mustDial(t, trusting(), target)
}

func TestAnswerOutlastsLoginGraceTime(t *testing.T) {
	s := startSSHD(t, sshdOptions{config: []string{"LoginGraceTime 1"}})
	user := &typist{t: t, answers: []string{"yes"}, delay: 2 * time.Second}
	mustDial(t, &Dialer{Prompter: user}, s.target())
	user.wantAsked(1)
}

func TestPasswordLogins(t *testing.T) {
	interactive := &ssh.ServerConfig{KeyboardInteractiveCallback: func(_ ssh.ConnMetadata, ask ssh.KeyboardInteractiveChallenge) (*ssh.Permissions, error) {
		answers, err := ask("", "", []string{"Password: "}, []bool{false})
		return allowIf(err == nil && answers[0] == "right")
	}}
	for name, config := range map[string]*ssh.ServerConfig{"password": passwordLogin("right"), "keyboard-interactive": interactive} {
		t.Run(name, func(t *testing.T) {
			var refused atomic.Int32
			config.AuthLogCallback = func(_ ssh.ConnMetadata, method string, err error) {
				if method == name && err != nil {
					refused.Add(1)
				}
			}
			target := startServer(t, config, "").target()
			user := &typist{t: t, answers: []string{"typo", "right"}}
			dialMany(t, &Dialer{AcceptNewKeys: true, Prompter: user}, target, 200)
			user.wantAsked(2)
			if refused.Load() != 1 {
				t.Errorf("the typing mistake was sent %d times", refused.Load())
			}

			user = &typist{t: t}
			d := &Dialer{AcceptNewKeys: true, Prompter: user}
			for range 2 {
				_, err := dial(t, d, target)
				wantError(t, err, "prompt got no answer")
			}
			user.wantAsked(1)

			_, err := dial(t, trusting(), target)
			wantError(t, err, "ada@", "ssh.password")
			target.Password = secret("right")
			mustDial(t, trusting(), target)
			target.Password = secret("hunter2")
			_, err = dial(t, trusting(), target)
			wantError(t, err, "password was refused")
			if strings.Contains(err.Error(), "hunter2") {
				t.Errorf("the secret shows: %v", err)
			}
		})
	}
}

func TestPasswordBehindAFullAgent(t *testing.T) {
	config := passwordLogin("right")
	config.PublicKeyCallback = func(ssh.ConnMetadata, ssh.PublicKey) (*ssh.Permissions, error) { return nil, errDenied }
	target := startServer(t, config, "").target()
	target.Password = secret("right")
	t.Setenv("SSH_AUTH_SOCK", startAgent(t, strangers(8)...))
	mustDial(t, trusting(), target)
}

func TestKeyThenOneTimeCode(t *testing.T) {
	s := startServer(t, &ssh.ServerConfig{PublicKeyCallback: func(ssh.ConnMetadata, ssh.PublicKey) (*ssh.Permissions, error) {
		return nil, &ssh.PartialSuccessError{Next: ssh.ServerAuthCallbacks{
			KeyboardInteractiveCallback: func(_ ssh.ConnMetadata, ask ssh.KeyboardInteractiveChallenge) (*ssh.Permissions, error) {
				answers, err := ask("", "", []string{"One-time password: "}, []bool{false})
				return allowIf(err == nil && answers[0] == "123")
			},
		}}
	}}, "")
	target := s.target()
	target.Key, target.Password = tempFile(t, newKey().pem("")), secret("not a code")
	user := &typist{t: t, answers: []string{"123", "123"}}
	dialMany(t, &Dialer{AcceptNewKeys: true, Prompter: user}, target, 2)
	user.wantAsked(2)
	_, err := dial(t, trusting(), target)
	wantError(t, err, "One-time password", "terminal")
}

func TestCancelDuringAPrompt(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	d := &Dialer{AcceptNewKeys: true, Prompter: &typist{t: t, answers: []string{"right"}, delay: 5 * time.Second}}
	start := time.Now()
	_, err := d.Dial(ctx, startServer(t, passwordLogin("right"), "").target())
	if !errors.Is(err, context.DeadlineExceeded) || time.Since(start) > 4*time.Second {
		t.Errorf("after %s: %v", time.Since(start), err)
	}
}
