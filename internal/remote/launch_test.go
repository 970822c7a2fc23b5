package remote

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"
)

var ownDigest = sync.OnceValue(func() string {
	return fmt.Sprintf("%x", sha256.Sum256(must(os.ReadFile(must(os.Executable())))))
})

// uploaded is the test binary in one of the roles of act.
func uploaded(args ...string) Program {
	return Program{Installed: "/nonexistent", Args: args, File: func(arch string) (string, string, error) {
		if arch != runtime.GOARCH {
			return "", "", fmt.Errorf("no program for %s", arch)
		}
		return must(os.Executable()), ownDigest(), nil
	}}
}

func installed(args ...string) Program {
	p := uploaded(args...)
	p.Installed = must(os.Executable())
	return p
}

func needLinux(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the scripts run only on Linux")
	}
}

// startMachine lets anybody in, as a user with the given ID.
func startMachine(t *testing.T, shell string, uid int) *server {
	needLinux(t)
	s := startServer(t, &ssh.ServerConfig{NoClientAuth: true}, shell)
	s.install(t, "id", fmt.Sprint("echo ", uid))
	s.install(t, "sudo", "exit 1")
	return s
}

func wantEcho(t *testing.T, stream io.ReadWriter) {
	t.Helper()
	sent, got := make([]byte, 3<<20), make([]byte, 3<<20)
	must(rand.Read(sent))
	go func() { _, _ = stream.Write(sent) }()
	_, err := io.ReadFull(stream, got)
	check(t, err)
	if !bytes.Equal(sent, got) {
		t.Error("the stream is not clean")
	}
}

func wantEmpty(t *testing.T, dir string) {
	t.Helper()
	if left := must(os.ReadDir(dir)); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestLaunchThroughSSHD(t *testing.T) {
	needLinux(t)
	s := startSSHD(t, sshdOptions{})
	stream, err := mustDial(t, trusting(), s.target()).Launch(t.Context(), uploaded("echo"))
	if !s.hasShell() {
		// Under root, sshd runs as an account without one.
		wantError(t, err, "account with a shell")
		return
	}
	check(t, err)
	wantEcho(t, stream)
	check(t, stream.Close())
}

func TestUpload(t *testing.T) {
	s, dir := startMachine(t, "/bin/sh", 0), t.TempDir()
	p := uploaded("echo")
	p.Installed = "/bin/sh" // some other version
	var sent, total int64
	p.Progress = func(s, t int64) { sent, total = s, t }
	ctx, cancel := context.WithCancel(t.Context())
	stream, err := mustDial(t, trusting(), s.target()).launch(ctx, p, "/nonexistent "+dir)
	cancel()
	check(t, err)
	wantEcho(t, stream)
	wantEmpty(t, dir)
	if size := must(os.Stat(must(os.Executable()))).Size(); sent != size || total != size {
		t.Errorf("progress ended at %d of %d, want %d", sent, total, size)
	}
}

func TestUploadFailures(t *testing.T) {
	s, dir := startMachine(t, "/bin/sh", 0), t.TempDir()
	conn := mustDial(t, trusting(), s.target())

	p := uploaded("echo")
	p.File = func(string) (string, string, error) { return tempFile(t, "other bytes"), ownDigest(), nil }
	_, err := conn.launch(t.Context(), p, dir)
	wantError(t, err, "arrived with SHA-256", ownDigest())

	s.install(t, "chmod", "true") // the file can't be run, as on a noexec mount
	_, err = conn.launch(t.Context(), uploaded("echo"), dir)
	wantError(t, err, "allows running it", dir)
	check(t, os.Remove(filepath.Join(s.bin, "chmod")))

	s.install(t, "stat", "echo '1*4096'")
	_, err = conn.launch(t.Context(), uploaded("echo"), dir)
	wantError(t, err, "no folder has room")
	check(t, os.Remove(filepath.Join(s.bin, "stat")))

	p = uploaded("echo")
	p.Progress = func(int64, int64) { s.cut() }
	_, err = conn.launch(t.Context(), p, dir)
	wantError(t, err, "lost the connection")
	eventually(t, "the folder is empty", func() bool { return len(must(os.ReadDir(dir))) == 0 })
}

func TestEveryLoginShell(t *testing.T) {
	args := []string{"", "it's", `a\b\\`, "!!", "a!b", `"$HOME" ; * {a,b} ~ #`, "`id`", "two  blanks"}
	for _, name := range []string{"sh", "bash", "dash", "zsh", "fish", "csh", "tcsh"} {
		t.Run(name, func(t *testing.T) {
			shell := needProgram(t, name)
			noisy := tempFile(t, "#!/bin/sh", `printf 'Welcome\nno line end'; echo warning >&2; exec `+shell+` "$@"`)
			check(t, os.Chmod(noisy, 0o755))
			p := installed(append([]string{"args"}, args...)...)
			p.Progress = func(int64, int64) { t.Error("the installed program was uploaded again") }
			stream, err := mustDial(t, trusting(), startMachine(t, noisy, 0).target()).Launch(t.Context(), p)
			check(t, err)
			if got, want := string(must(io.ReadAll(stream))), fmt.Sprintf("%q", args); got != want {
				t.Errorf("got %s, want %s", got, want)
			}
		})
	}
}

func TestUnsupportedMachines(t *testing.T) {
	for want, tc := range map[string]struct{ system, machine, bits string }{
		"runs FreeBSD on amd64": {"FreeBSD", "amd64", "64"},
		"runs Linux on armv7l":  {"Linux", "armv7l", "32"},
		"32-bit system":         {"Linux", "aarch64", "32"},
	} {
		s := startMachine(t, "/bin/sh", 1000)
		s.install(t, "uname", fmt.Sprintf(`[ "$1" = -s ] && echo %s || echo %s`, tc.system, tc.machine))
		s.install(t, "getconf", "echo "+tc.bits)
		_, err := mustDial(t, trusting(), s.target()).Launch(t.Context(), installed("echo"))
		wantError(t, err, want, "needs 64-bit Linux")
	}
}

func TestCrashShowsTheEndOfStandardError(t *testing.T) {
	stream, err := mustDial(t, trusting(), startMachine(t, "/bin/sh", 0).target()).Launch(t.Context(), installed("crash"))
	check(t, err)
	_, err = io.ReadAll(stream)
	wantError(t, err, "status 3", "last words")
	if len(err.Error()) > 2*tailSize {
		t.Errorf("the error has %d bytes", len(err.Error()))
	}
}

func TestProgramOutlivesTheConnection(t *testing.T) {
	s, done := startMachine(t, "/bin/sh", 0), filepath.Join(t.TempDir(), "done")
	stream, err := mustDial(t, trusting(), s.target()).Launch(t.Context(), installed("hang-up", done))
	check(t, err)
	if line, err := bufio.NewReader(stream).ReadString('\n'); line != "alive\n" {
		t.Fatalf("after SIGHUP: %q, %v", line, err)
	}
	s.cut()
	eventually(t, "the program finishes", func() bool {
		_, err := os.Stat(done)
		return err == nil
	})
}

func TestCloseEndsARead(t *testing.T) {
	stream, err := mustDial(t, trusting(), startMachine(t, "/bin/sh", 0).target()).Launch(t.Context(), installed("linger"))
	check(t, err)
	time.AfterFunc(50*time.Millisecond, func() { _ = stream.Close() })
	if _, err := stream.Read(make([]byte, 1)); !errors.Is(err, net.ErrClosed) {
		t.Errorf("Read: %v", err)
	}
}
