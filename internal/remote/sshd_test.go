package remote

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"golang.org/x/crypto/ssh"
)

// listener serves a loopback port for the length of a test.
type listener struct {
	port     uint16
	accepted atomic.Int32

	mu    sync.Mutex
	conns []net.Conn
}

func listen(t *testing.T, serve func(net.Conn)) *listener {
	socket := must(net.Listen("tcp", "127.0.0.1:0"))
	l := &listener{port: uint16(socket.Addr().(*net.TCPAddr).Port)}
	var accepting, serving sync.WaitGroup
	accepting.Go(func() {
		for {
			conn, err := socket.Accept()
			if err != nil {
				return
			}
			l.accepted.Add(1)
			l.mu.Lock()
			l.conns = append(l.conns, conn)
			l.mu.Unlock()
			serving.Go(func() { serve(conn) })
		}
	})
	t.Cleanup(func() {
		_ = socket.Close()
		accepting.Wait()
		l.cut()
		serving.Wait()
	})
	return l
}

// cut drops all connections.
func (l *listener) cut() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, conn := range l.conns {
		_ = conn.(*net.TCPConn).CloseRead() // also reaches an sshd that inherited the socket
		_ = conn.Close()
	}
	l.conns = nil
}

func (l *listener) address() string { return fmt.Sprintf("127.0.0.1:%d", l.port) }
func (l *listener) name() string    { return fmt.Sprintf("[127.0.0.1]:%d", l.port) }

// sshd is OpenSSH's server, started for each connection as by inetd.
type sshd struct {
	*listener
	account  *user.User
	dir      string // open to the account
	hostKeys []testKey
	key      testKey // may log in
	keyFile  string
}

type sshdOptions struct {
	hostKeys []testKey
	hostCert *ssh.Certificate
	allow    []string // more authorized_keys lines
	config   []string
}

func startSSHD(t *testing.T, opts sshdOptions) *sshd {
	t.Helper()
	program := needProgram(t, "sshd")
	if sshdAccount().Username == "nobody" {
		t.Skip("sshd takes the account nobody for locked; run as any other user")
	}
	s := &sshd{account: sshdAccount(), dir: must(os.MkdirTemp("/tmp", "sshd")), hostKeys: opts.hostKeys, key: newKey()}
	t.Cleanup(func() { check(t, os.RemoveAll(s.dir)) })
	s.keyFile = tempFile(t, s.key.pem(""))
	if s.hostKeys == nil {
		s.hostKeys = []testKey{newKey()}
	}
	in := func(name string) string { return filepath.Join(s.dir, name) }
	config := append(opts.config,
		"AuthorizedKeysFile "+write(t, in("authorized"), append(opts.allow, s.key.line())...),
		"StrictModes no", "UsePAM no", "PermitUserRC no", "PasswordAuthentication no", "KbdInteractiveAuthentication no",
		"SetEnv HOME="+s.dir+" PATH="+s.dir+":/usr/bin:/bin")
	for i, key := range s.hostKeys {
		config = append(config, "HostKey "+write(t, in(fmt.Sprint("host", i)), key.pem("")))
	}
	if opts.hostCert != nil {
		config = append(config, "HostCertificate "+write(t, in("cert"), keyLine(opts.hostCert)))
	}
	write(t, in("config"), config...)
	check(t, os.Chmod(write(t, in("sudo"), freeSudo), 0o755))

	var attr syscall.SysProcAttr
	if os.Getuid() == 0 {
		uid, gid := must(strconv.Atoi(s.account.Uid)), must(strconv.Atoi(s.account.Gid))
		attr.Credential = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
		for _, path := range append(must(filepath.Glob(in("*"))), s.dir) {
			check(t, os.Chown(path, uid, gid))
		}
	}
	s.listener = listen(t, func(conn net.Conn) {
		socket, err := conn.(*net.TCPConn).File()
		if err != nil {
			return
		}
		cmd := exec.Command(program, "-i", "-f", in("config"), "-E", in("log"))
		cmd.Stdin, cmd.Stdout, cmd.Dir, cmd.SysProcAttr = socket, socket, s.dir, &attr
		if err := cmd.Start(); err != nil {
			t.Error(err)
		}
		_ = socket.Close()
		_ = cmd.Wait() // sshd -i exits with 255 even after a good session
		_ = conn.Close()
	})
	t.Cleanup(func() {
		if log, err := os.ReadFile(in("log")); t.Failed() && err == nil {
			t.Logf("sshd's log:\n%s", log)
		}
	})
	return s
}

// sshdAccount is never root, for whom sshd wants system folders. Some
// systems report nobody's account as locked, so daemon serves.
func sshdAccount() *user.User {
	if os.Getuid() != 0 {
		return must(user.Current())
	}
	return must(user.Lookup("daemon"))
}

func (s *sshd) hasShell() bool {
	passwd, _ := os.ReadFile("/etc/passwd")
	for line := range strings.Lines(string(passwd)) {
		if strings.HasPrefix(line, s.account.Username+":") {
			return strings.HasSuffix(strings.TrimSpace(line), "sh")
		}
	}
	return true
}

func (s *sshd) target() Target {
	return Target{Host: "127.0.0.1", Port: s.port, User: s.account.Username, Key: s.keyFile, Config: "none"}
}

// block is a Host block that leads to s.
func (s *sshd) block(alias string, more ...string) string {
	return fmt.Sprintf("Host %s\nHostName 127.0.0.1\nPort %d\nUser %s\n%s", alias, s.port, s.account.Username, strings.Join(more, "\n"))
}
