package remote

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync/atomic"
	"testing"
	"time"
)

func TestJumpHostsAreSharedAndRedialled(t *testing.T) {
	outer, inner, box := startSSHD(t, sshdOptions{}), startSSHD(t, sshdOptions{}), startSSHD(t, sshdOptions{})
	target := box.target()
	target.Jump = "outer,inner"
	target.Config = tempFile(t, outer.block("outer", "IdentityFile "+outer.keyFile), inner.block("inner", "IdentityFile "+inner.keyFile))
	d := trusting()
	dialMany(t, d, target, 8)
	if got := fmt.Sprint(outer.accepted.Load(), inner.accepted.Load(), box.accepted.Load()); got != "1 1 8" {
		t.Errorf("connections: %s, want 1 1 8", got)
	}
	conn := mustDial(t, d, target)
	if conn.HostKey() != box.hostKeys[0].fingerprint() {
		t.Error("HostKey is not the target's")
	}
	outer.cut()
	eventually(t, "the loss is noticed", func() bool { return conn.wire.failure() != nil })
	mustDial(t, d, target)
}

func TestReplaceNeverCoversAJumpHost(t *testing.T) {
	s := startSSHD(t, sshdOptions{})
	target := s.target()
	target.Jump, target.Replace = "gate", true
	target.Config = tempFile(t, s.block("gate", "HostKeyAlias gate"))
	target.KnownHosts = tempFile(t, "gate "+newKey().line())
	_, err := dial(t, trusting(), target)
	if e, ok := errors.AsType[*HostKeyError](err); !ok || !e.Jump || !e.Changed || e.Host != "gate" {
		t.Errorf("got %v", err)
	}
}

func TestJumpHostNeverGetsTheTargetsPassword(t *testing.T) {
	s := startServer(t, passwordLogin("right"), "")
	target := s.target()
	target.Jump, target.Password = "ada@"+s.address(), secret("right")
	_, err := dial(t, trusting(), target)
	wantError(t, err, "jump host", "typed at a terminal")
}

func TestProxyCommand(t *testing.T) {
	s := startSSHD(t, sshdOptions{})
	target := s.target()
	target.Host = "127.0.0.9" // only the command leads to the server
	target.Config = tempFile(t, "ProxyCommand "+quote(must(os.Executable()))+" proxy 127.0.0.1:%p")
	if got := mustDial(t, trusting(), target).HostKey(); got != s.hostKeys[0].fingerprint() {
		t.Errorf("reached %s", got)
	}
}

func TestUnreachable(t *testing.T) {
	socket := must(net.Listen("tcp", "127.0.0.1:0"))
	closed := uint16(socket.Addr().(*net.TCPAddr).Port)
	gate := startSSHD(t, sshdOptions{})
	mute, rude := listen(t, func(net.Conn) {}), listen(t, func(c net.Conn) { _, _ = io.ReadFull(c, make([]byte, 12)); _ = c.Close() })
	check(t, socket.Close())
	for want, target := range map[string]Target{
		"connection refused":             {Port: closed},
		"no answer within 2s":            {Port: mute.port},
		"cannot reach " + rude.address(): {Port: rude.port},
		"from jump host 127.0.0.1":       {Port: closed, Jump: gate.account.Username + "@" + gate.address(), Key: gate.keyFile},
		"ProxyCommand ended: no road":    {Port: closed, Config: tempFile(t, "ProxyCommand echo no road >&2")},
	} {
		if target.Host = "127.0.0.1"; target.Config == "" {
			target.Config = "none"
		}
		_, err := dial(t, &Dialer{AcceptNewKeys: true, Timeout: 2 * time.Second}, target)
		wantError(t, err, want)
		if !errors.As(err, new(*UnreachableError)) {
			t.Errorf("not an UnreachableError: %v", err)
		}
	}
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func TestDeadPeerFailsReads(t *testing.T) {
	for _, name := range []string{"direct", "behind a jump host"} {
		t.Run(name, func(t *testing.T) {
			s := startMachine(t, "/bin/sh", 0)
			var dead atomic.Bool
			link := listen(t, func(near net.Conn) {
				far := must(net.Dial("tcp", s.address()))
				go func() {
					_, _ = io.Copy(writerFunc(func(p []byte) (int, error) {
						if dead.Load() {
							return len(p), nil
						}
						return near.Write(p)
					}), far)
				}()
				_, _ = io.Copy(far, near)
				_ = far.Close()
			})
			target := s.target()
			target.Port = link.port
			if name != "direct" {
				gate := startSSHD(t, sshdOptions{})
				target.Jump, target.Key = gate.account.Username+"@"+gate.address(), gate.keyFile
			}
			stream, err := mustDial(t, &Dialer{AcceptNewKeys: true, keepAlive: 250 * time.Millisecond}, target).Launch(t.Context(), installed("echo"))
			check(t, err)
			time.Sleep(1500 * time.Millisecond) // idle is not dead
			wantEcho(t, stream)
			dead.Store(true)
			_, err = stream.Read(make([]byte, 1))
			wantError(t, err, "lost the connection", "no answer for 1s")
		})
	}
}
