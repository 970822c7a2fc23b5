package lab

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"

	"slipway.dev/slipway/lab/internal/host"
	"slipway.dev/slipway/lab/internal/network"
	"slipway.dev/slipway/lab/internal/server"
)

const dhcpPort = 67

// dnsmasq is a box of the network's own, with a namespace to itself: a DHCP server, or a router that relays.
type dnsmasq struct {
	Station network.Station
	Args    []string
}

func (d dnsmasq) run() error {
	err := network.ConfigureHost(boxInterface, d.Station)
	if err == nil && d.Station == network.Router {
		err = errors.Join(network.CreateBridge(network.Far+network.Gateway), network.Forward(true))
	}
	if err != nil {
		return err
	}
	path, err := exec.LookPath("dnsmasq")
	if err != nil {
		return err
	}
	return syscall.Exec(path, append([]string{
		"dnsmasq", "--no-daemon", "--conf-file=/dev/null", "--port=0", "--no-hosts", "--no-resolv", "--leasefile-ro",
		"--log-facility=-", "--log-dhcp",
	}, d.Args...), os.Environ())
}

// startNetwork starts what the servers' boot modes take for granted.
func (l *Lab) startNetwork(ctx context.Context) error {
	var reservations []string
	var relay bool
	for _, h := range l.Hosts {
		switch l.Servers[h.Name].Mode {
		case server.Proxy:
			reservations = append(reservations, fmt.Sprintf("--dhcp-host=%s,%s", h.Station.MAC(), h.Station.IPv4()))
		case server.Relay:
			relay = true
		}
	}
	gateway := network.Gateway.IPv4().String()
	if len(reservations) > 0 {
		err := l.startDnsmasq(ctx, dhcpGroup, dnsmasq{network.DHCP, append(reservations,
			"--dhcp-range="+gateway+",static,255.255.255.0", "--dhcp-ignore=tag:!known", "--no-ping",
			"--dhcp-option=option:router,"+gateway, "--dhcp-option=option:dns-server,"+gateway)})
		if err != nil {
			return err
		}
	}
	if !relay {
		return nil
	}
	args := []string{fmt.Sprintf("--dhcp-relay=%s,%s", (network.Far + network.Gateway).IPv4(), gateway)}
	return errors.Join(l.startDnsmasq(ctx, routerGroup, dnsmasq{network.Router, args}), l.onNetwork(network.RouteFar))
}

func (l *Lab) startDnsmasq(ctx context.Context, name string, d dnsmasq) error {
	return l.startBox(ctx, name, d.Station, 0, role{Dnsmasq: &d}, func() error {
		if !network.Listening(l.PIDs[name], d.Station, dhcpPort) {
			return errors.New("its DHCP port is closed")
		}
		return nil
	})
}

// wiring returns a process in the namespace that has the bridge of a host's segment. The far one is the
// router's, so that the boot service cannot hear its broadcasts.
func (l *Lab) wiring(h host.Host) int {
	if h.Station >= network.Far {
		return l.PIDs[routerGroup]
	}
	return l.PIDs[servicesGroup]
}
