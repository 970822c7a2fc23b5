package server

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"

	"slipway.dev/slipway/lab/internal/cgroup"
	"slipway.dev/slipway/lab/internal/network"
	"slipway.dev/slipway/lab/internal/parts"
)

// Username is the login of every BMC.
const Username = "admin"

// Board is the part of a server that has power while the server is off. It is a process of the lab's own,
// so what it starts owes nothing to whoever asked for it.
type Board struct {
	Server
	Password string       // the BMC's
	Group    cgroup.Group // for QEMU or the container
	Wiring   int          // a process in the namespace that has the bridge of the server's segment
	Parts    *parts.Metal
}

// Run must be called in the lab's network namespace, and returns only on failure. The control socket
// opens last, so an answer there means that the BMC is ready too.
func (b Board) Run() error {
	console, err := openConsole(b.beside(".log"))
	if err != nil {
		return err
	}
	events, err := appendTo(b.beside(".events"))
	if err != nil {
		return err
	}
	p := &power{machine: &hardware{b, console}, console: console, events: events}

	failed := make(chan error, 4)
	if b.BMC != Manual {
		err = network.Answer(b.Station.BMC(), true)
	}
	switch {
	case err != nil:
	case b.BMC == IPMI:
		err = b.startIPMI(console, failed)
	case b.BMC == Redfish:
		err = b.startRedfish(p, failed)
	}
	if err == nil && b.Bond {
		err = b.startSwitch(failed)
	}
	if err != nil {
		return err
	}
	listener, err := net.Listen("unix", controlSocket(b.Name))
	if err != nil {
		return err
	}
	go func() { failed <- http.Serve(listener, controlHandler(p)) }()
	return <-failed
}

func (b Board) onSegment(f func() error) error { return network.Within(b.Wiring, f) }

func (b Board) tap() (tap *os.File, err error) {
	err = b.onSegment(func() error { tap, err = network.Tap(b.Name, b.Station); return err })
	return tap, err
}

func appendTo(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
}

// ended describes the end of a program that should have lasted as long as the board.
func ended(name string, err error) error {
	return errors.Join(fmt.Errorf("%s has ended", name), err)
}
