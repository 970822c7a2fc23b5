package remote

import (
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
)

// agents holds one connection per agent socket.
type agents struct {
	signers memo[[]ssh.Signer]

	mu    sync.Mutex
	conns []net.Conn
}

// agentSocket returns "" if no agent is to be used.
func (s *settings) agentSocket() string {
	switch value := s.get("identityagent"); {
	case value == "none":
		return ""
	case value == "" || value == "SSH_AUTH_SOCK":
		return os.Getenv("SSH_AUTH_SOCK")
	case strings.HasPrefix(value, "$") && !strings.HasPrefix(value, "${"):
		return os.Getenv(value[1:])
	default:
		return s.expandPath(value)
	}
}

// list returns the keys of the agent at socket.
func (a *agents) list(socket string, timeout time.Duration) ([]ssh.Signer, error) {
	if socket == "" {
		return nil, nil
	}
	return a.signers.get(socket, func() ([]ssh.Signer, error) {
		conn, err := net.DialTimeout("unix", socket, timeout)
		if err != nil {
			return nil, fmt.Errorf("the agent does not answer: %w", err)
		}
		// A forwarded agent whose owner has gone accepts, and then says nothing.
		giveUp := time.AfterFunc(timeout, func() { _ = conn.Close() })
		signers, err := agent.NewClient(conn).Signers()
		giveUp.Stop()
		if err != nil {
			_ = conn.Close()
			return nil, fmt.Errorf("the agent at %s does not list its keys: %w", socket, err)
		}
		a.mu.Lock()
		defer a.mu.Unlock()
		a.conns = append(a.conns, conn)
		return signers, nil
	})
}

func (a *agents) close() error {
	a.mu.Lock()
	defer a.mu.Unlock()
	var errs []error
	for _, conn := range a.conns {
		if err := conn.Close(); !errors.Is(err, net.ErrClosed) {
			errs = append(errs, err)
		}
	}
	a.conns = nil
	return errors.Join(errs...)
}
