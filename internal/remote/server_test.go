package remote

import (
	"errors"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"golang.org/x/crypto/ssh"
)

// freeSudo stands in for a sudo that needs no password.
const freeSudo = `#!/bin/sh
shift 4; exec "$@"`

// server is an SSH server in this process, for what needs root in a real one.
// Its commands run with the stand-ins in bin first on PATH.
type server struct {
	*listener
	bin string
}

func startServer(t *testing.T, config *ssh.ServerConfig, shell string) *server {
	key := rsaKey()
	config.AddHostKey(key)
	s := &server{bin: t.TempDir()}
	s.listener = listen(t, func(conn net.Conn) {
		_, channels, requests, err := ssh.NewServerConn(conn, config)
		if err != nil {
			return
		}
		go ssh.DiscardRequests(requests)
		for c := range channels {
			if channel, requests, err := c.Accept(); err == nil {
				go s.session(shell, channel, requests)
			}
		}
	})
	return s
}

func (s *server) session(shell string, channel ssh.Channel, requests <-chan *ssh.Request) {
	defer func() { _ = channel.Close() }()
	var payload struct{ Command string }
	request := <-requests
	if request == nil || ssh.Unmarshal(request.Payload, &payload) != nil || request.Reply(true, nil) != nil {
		return
	}
	cmd := exec.Command(shell, "-c", payload.Command)
	cmd.Env = []string{"PATH=" + s.bin + ":" + os.Getenv("PATH"), "HOME=" + s.bin}
	cmd.Stdout, cmd.Stderr = channel, channel.Stderr()
	stdin := must(cmd.StdinPipe())
	go func() {
		_, _ = io.Copy(stdin, channel)
		_ = stdin.Close()
	}()
	_ = cmd.Run()
	_, _ = channel.SendRequest("exit-status", false, ssh.Marshal(struct{ Status uint32 }{uint32(cmd.ProcessState.ExitCode())}))
}

func (s *server) install(t *testing.T, name, script string) {
	check(t, os.Chmod(write(t, filepath.Join(s.bin, name), "#!/bin/sh", script), 0o755))
}

func (s *server) target() Target {
	return Target{Host: "127.0.0.1", Port: s.port, User: "ada", Config: "none"}
}

var errDenied = errors.New("denied")

func allowIf(ok bool) (*ssh.Permissions, error) {
	if !ok {
		return nil, errDenied
	}
	return nil, nil
}

func passwordLogin(want string) *ssh.ServerConfig {
	return &ssh.ServerConfig{PasswordCallback: func(_ ssh.ConnMetadata, got []byte) (*ssh.Permissions, error) {
		return allowIf(string(got) == want)
	}}
}
