package remote

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"
)

// TestMain keeps the tests away from the user's own keys and agent. It also
// lets the test binary stand in for the launched program and for a ProxyCommand.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && !strings.HasPrefix(os.Args[1], "-") {
		if err := act(os.Args[1], os.Args[2:]); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(3)
		}
		return
	}
	if err := errors.Join(os.Setenv("HOME", "/nonexistent"), os.Setenv("SHELL", "/bin/sh"), os.Unsetenv("SSH_AUTH_SOCK")); err != nil {
		panic(err)
	}
	m.Run()
}

func act(role string, args []string) (err error) {
	switch role {
	case "echo":
		_, err = io.Copy(os.Stdout, os.Stdin)
	case "args":
		_, err = fmt.Printf("%q", args)
	case "crash":
		err = errors.New(strings.Repeat("early words\n", 2000) + "last words")
	case "hang-up":
		if err = syscall.Kill(os.Getpid(), syscall.SIGHUP); err == nil {
			fmt.Println("alive")
			_, _ = io.Copy(io.Discard, os.Stdin)
			err = os.WriteFile(args[0], nil, 0o600)
		}
	case "linger":
		time.Sleep(3 * time.Second)
	case "proxy":
		var conn net.Conn
		if conn, err = net.Dial("tcp", args[0]); err == nil {
			go func() { _, _ = io.Copy(conn, os.Stdin) }()
			_, err = io.Copy(os.Stdout, conn)
		}
	default:
		err = fmt.Errorf("unknown role %q", role)
	}
	return err
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error; want one with %q", parts)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("error lacks %q: %v", part, err)
		}
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for end := time.Now().Add(10 * time.Second); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(end) {
			t.Fatalf("never happened: %s", what)
		}
	}
}

func write(t *testing.T, path string, lines ...string) string {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(path), 0o755))
	check(t, os.WriteFile(path, []byte(strings.Join(lines, "\n")+"\n"), 0o600))
	return path
}

func tempFile(t *testing.T, lines ...string) string {
	t.Helper()
	return write(t, filepath.Join(t.TempDir(), "file"), lines...)
}

// newHome gives the test an empty home, and returns its .ssh folder.
func newHome(t *testing.T) string {
	home := t.TempDir()
	t.Setenv("HOME", home)
	return filepath.Join(home, ".ssh")
}

// needProgram finds a program, without which a test is skipped, or fails in CI.
func needProgram(t *testing.T, name string) string {
	t.Helper()
	for _, candidate := range []string{name, "/usr/sbin/" + name} {
		if path, err := exec.LookPath(candidate); err == nil {
			return path
		}
	}
	if os.Getenv("CI") != "" {
		t.Fatalf("%s is not installed", name)
	}
	t.Skipf("%s is not installed", name)
	return ""
}

type testKey struct {
	ssh.Signer
	private crypto.PrivateKey
}

var sharedRSA = sync.OnceValue(func() *rsa.PrivateKey { return must(rsa.GenerateKey(rand.Reader, 2048)) })

func keyOf(private crypto.PrivateKey) testKey {
	return testKey{must(ssh.NewSignerFromKey(private)), private}
}
func rsaKey() testKey   { return keyOf(sharedRSA()) }
func ecdsaKey() testKey { return keyOf(must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))) }

func newKey() testKey {
	_, private, err := ed25519.GenerateKey(rand.Reader)
	return keyOf(must(private, err))
}

func keyLine(key ssh.PublicKey) string {
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key)))
}
func (k testKey) line() string        { return keyLine(k.PublicKey()) }
func (k testKey) fingerprint() string { return ssh.FingerprintSHA256(k.PublicKey()) }

func (k testKey) pem(passphrase string) string {
	if passphrase == "" {
		return string(pem.EncodeToMemory(must(ssh.MarshalPrivateKey(k.private, ""))))
	}
	return string(pem.EncodeToMemory(must(ssh.MarshalPrivateKeyWithPassphrase(k.private, "", []byte(passphrase)))))
}

func (k testKey) certify(subject testKey, kind uint32, principal string) *ssh.Certificate {
	cert := &ssh.Certificate{Key: subject.PublicKey(), CertType: kind, ValidPrincipals: []string{principal}, ValidBefore: ssh.CertTimeInfinity}
	return must(cert, cert.SignCert(rand.Reader, k))
}

func secret(s string) func() (string, error) { return func() (string, error) { return s, nil } }

// typist answers prompts from a list, and fails the test if two overlap.
type typist struct {
	t       *testing.T
	answers []string
	delay   time.Duration

	busy  atomic.Bool
	mu    sync.Mutex
	asked []string
}

func (p *typist) Secret(question string) (string, error) {
	if p.busy.Swap(true) {
		p.t.Error("two prompts at once")
	}
	defer p.busy.Store(false)
	time.Sleep(p.delay)
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.asked = append(p.asked, question); len(p.asked) > len(p.answers) {
		return "", io.EOF
	}
	return p.answers[len(p.asked)-1], nil
}

func (p *typist) Confirm(question string) (bool, error) {
	answer, err := p.Secret(question)
	return answer == "yes", err
}

func (p *typist) wantAsked(n int) {
	p.t.Helper()
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.asked) != n {
		p.t.Errorf("asked %q; want %d questions", p.asked, n)
	}
}

func dial(t *testing.T, d *Dialer, target Target) (*Conn, error) {
	conn, err := d.Dial(t.Context(), target)
	t.Cleanup(func() {
		if conn != nil {
			_ = conn.Close()
		}
		if err := d.Close(); err != nil {
			t.Error(err)
		}
	})
	return conn, err
}

func mustDial(t *testing.T, d *Dialer, target Target) *Conn {
	t.Helper()
	conn, err := dial(t, d, target)
	check(t, err)
	return conn
}

func dialMany(t *testing.T, d *Dialer, target Target, n int) {
	var wg sync.WaitGroup
	for range n {
		wg.Go(func() {
			if _, err := dial(t, d, target); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
}

func trusting() *Dialer { return &Dialer{AcceptNewKeys: true} }
