package lab

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"slipway.dev/slipway/lab/internal/host"
	"slipway.dev/slipway/lab/internal/network"
	"slipway.dev/slipway/lab/internal/serve"
	"slipway.dev/slipway/lab/internal/server"
)

// ChildCommand is the argument with which this program is started again in new namespaces. It must lead to [RunChild].
const ChildCommand = "child"

const startTimeout = 2 * time.Minute

// role is what a child is to become: a host, the lab's services, a server's board or a box on the network.
type role struct {
	Boot     *host.Boot
	Services *services
	Board    *server.Board
	Dnsmasq  *dnsmasq
	Proxy    *proxy
	Bird     *bird
}

// RunChild waits for its role on input, and plays it until it fails. The role is sent only once the process
// is on record, so one whose parent dies before that reads the end of input, and exits.
func RunChild(input io.Reader) error {
	var r role
	if err := json.NewDecoder(input).Decode(&r); err != nil {
		return fmt.Errorf("read the role: %w", err)
	}
	switch {
	case r.Boot != nil:
		return r.Boot.Run()
	case r.Services != nil:
		return r.Services.run()
	case r.Board != nil:
		return r.Board.Run()
	case r.Dnsmasq != nil:
		return r.Dnsmasq.run()
	case r.Proxy != nil:
		return r.Proxy.run()
	case r.Bird != nil:
		return r.Bird.run()
	}
	return errors.New("the role is empty")
}

// services holds the bridge, and serves on it.
type services struct {
	serve.Services
	Metal bool
}

func (s services) run() error {
	if err := network.CreateBridge(network.Gateway); err != nil {
		return err
	}
	if s.Metal {
		// Without a port, the bridge would lose its carrier while all servers are off.
		idle, err := network.Tap("idle", network.Gateway)
		if err != nil {
			return err
		}
		defer idle.Close()
	}
	return s.Run("")
}

// child is a process that outlives this one.
type child struct {
	name, log string
	input     io.WriteCloser
	exited    chan struct{}
}

// spawn starts a child in new namespaces and in the cgroup called name.
func (l *Lab) spawn(name, log string, namespaces uintptr) (*child, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	out, err := os.Create(log)
	if err != nil {
		return nil, err
	}
	defer func() { _ = out.Close() }()
	// A child that kept a pipe from our caller would make it wait for ever.
	if err := unix.CloseRange(3, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC); err != nil {
		return nil, fmt.Errorf("close_range, which needs Linux 5.11: %w", err)
	}
	cmd := exec.Command(self, ChildCommand)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = "/", []string{"PATH=" + os.Getenv("PATH")}, out, out
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Cloneflags: namespaces}
	c := &child{name: name, log: log, exited: make(chan struct{})}
	if c.input, err = cmd.StdinPipe(); err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("start %s: %w", name, err)
	}
	go func() {
		_ = cmd.Wait() // the log says more than the status
		close(c.exited)
	}()
	l.PIDs[name] = cmd.Process.Pid
	return c, errors.Join(l.group(name).Add(cmd.Process.Pid), l.save())
}

func (c *child) assign(r role) error {
	return errors.Join(json.NewEncoder(c.input).Encode(r), c.input.Close())
}

// dial returns a check that address accepts connections from the lab's network.
func (l *Lab) dial(address string) func() error {
	return func() error {
		return l.onNetwork(func() error {
			conn, err := net.DialTimeout("tcp", address, 200*time.Millisecond)
			if err != nil {
				return err
			}
			return conn.Close()
		})
	}
}

// await returns once check passes.
func (c *child) await(ctx context.Context, check func() error) error {
	timeout := time.After(startTimeout)
	for {
		err := check()
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-c.exited:
			return fmt.Errorf("%s stopped while starting:\n%s", c.name, c.lastLines())
		case <-timeout:
			return fmt.Errorf("%s did not answer in %s: %w\n%s", c.name, startTimeout, err, c.lastLines())
		case <-time.After(50 * time.Millisecond):
		}
	}
}

func (c *child) lastLines() string {
	text, err := os.ReadFile(c.log)
	if err != nil {
		return "  " + err.Error()
	}
	lines := strings.Split(strings.TrimSpace(string(text)), "\n")
	return "  " + strings.Join(lines[max(0, len(lines)-15):], "\n  ")
}

// startServices starts the process that serves the mirror and the registry, and holds the lab's network namespace.
func (l *Lab) startServices(ctx context.Context) error {
	c, err := l.spawn(servicesGroup, l.path(servicesLog), unix.CLONE_NEWNET)
	if err != nil {
		return err
	}
	if err := c.assign(role{Services: &services{l.services(), l.Parts.Metal != nil}}); err != nil {
		return err
	}
	return c.await(ctx, l.dial(network.Gateway.Port(serve.MirrorPort)))
}

func (l *Lab) onNetwork(f func() error) error { return network.Within(l.PIDs[servicesGroup], f) }
