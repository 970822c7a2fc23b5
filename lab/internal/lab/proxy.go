package lab

import (
	"errors"
	"fmt"
	"os"
	"os/exec"

	"golang.org/x/sys/unix"

	"slipway.dev/slipway/lab/internal/network"
	"slipway.dev/slipway/lab/internal/serve"
)

const (
	proxyPort = 3128
	// behindProxy is on the proxy's own loopback, so nothing else can reach it.
	behindProxy = "127.0.0.1"
)

const tinyproxyFormat = `Port %d
BasicAuth %s %s
LogLevel Connect
`

// proxy is tinyproxy, and a second copy of the lab's services behind it. It has a mount namespace to itself.
type proxy struct {
	Command []string
	Hosts   string // the file that stands in for /etc/hosts
	Outside serve.Services
}

func (p proxy) run() error {
	if err := network.ConfigureHost(boxInterface, network.Proxy); err != nil {
		return err
	}
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return fmt.Errorf("make the mounts private: %w", err)
	}
	if err := unix.Mount(p.Hosts, "/etc/hosts", "", unix.MS_BIND, ""); err != nil {
		return fmt.Errorf("replace the proxy's /etc/hosts: %w", err)
	}
	cmd := exec.Command(p.Command[0], p.Command[1:]...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	failed := make(chan error, 2)
	go func() { failed <- p.Outside.Run(behindProxy) }()
	go func() { failed <- errors.Join(errors.New("tinyproxy has ended"), cmd.Run()) }()
	return <-failed
}
