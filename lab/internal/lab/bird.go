package lab

import (
	"errors"
	"os"
	"syscall"

	"slipway.dev/slipway/lab/internal/network"
)

// birdFormat takes a session from any station, and puts what it learns in the kernel's table.
const birdFormat = `log stderr all;
router id %[1]s;
protocol device {}
protocol kernel {
	merge paths on;
	ipv4 { export all; };
}
protocol bgp cluster {
	local %[1]s as 64500;
	neighbor range %[2]s as 64512;
	authentication md5;
	password "%[3]s";
	debug { states, routes };
	ipv4 { import all; export none; };
}
`

// bird is a router that knows only what the cluster tells it by BGP.
type bird struct {
	Command []string
	Dir     string // paths are relative to it, as a socket's must be short
}

func (b bird) run() error {
	if err := network.ConfigureHost(boxInterface, network.Peer); err != nil {
		return err
	}
	if err := errors.Join(network.Forward(true), network.StayOnPath(boxInterface), os.Chdir(b.Dir)); err != nil {
		return err
	}
	return syscall.Exec(b.Command[0], b.Command, os.Environ())
}
