package service

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/netip"
	"time"

	"slipway.dev/slipway/internal/netboot/dhcp"
	"slipway.dev/slipway/internal/netboot/listen"
	"slipway.dev/slipway/internal/netboot/syslog"
	"slipway.dev/slipway/internal/netboot/tftp"
	"slipway.dev/slipway/internal/plan"
	"slipway.dev/slipway/internal/spec"
)

// openLocalPorts opens those that the file's machines need, and names all that it can't open at once.
func (s *Service) openLocalPorts() error {
	iface, err := listen.Interface(s.config.Address)
	if err != nil {
		return &plan.Failure{Err: fmt.Errorf("boot.address: %w", err), Fix: "Set it to this host's address on the boot network. " +
			"If this host is not on that network, run slipway serve on one that is, and name it in boot.host."}
	}
	if err := s.awaitStack(); err != nil {
		return err
	}
	if _, err := s.loadAuthority(); err != nil {
		return err
	}
	err = s.openPorts(sockets{
		address: s.config.Address,
		udp:     func(what string, port uint16) (net.PacketConn, error) { return listen.UDP(what, s.at(port)) },
		dhcp:    func(what string, port uint16) (net.PacketConn, error) { return listen.DHCP(what, iface, port) },
	})
	if err != nil {
		s.end(err)
	}
	return err
}

// openSharedPorts opens those that are needed and not open yet. They are on all addresses: the stack's
// comes and goes, and a Service turns it into the host's or the pod's.
func (s *Service) openSharedPorts() error {
	everywhere := netip.IPv4Unspecified()
	udp := func(what string, port uint16) (net.PacketConn, error) {
		conn, err := listen.UDP(what, netip.AddrPortFrom(everywhere, port))
		if err != nil {
			return nil, err
		}
		return listen.ReplyAsAsked(conn, s.config.Address)
	}
	return s.openPorts(sockets{address: everywhere, udp: udp, dhcp: func(what string, port uint16) (net.PacketConn, error) {
		if s.config.OffHost {
			return udp(what, port)
		}
		iface, _, err := listen.Facing(s.config.Interface, s.config.Address)
		if err != nil {
			return nil, fmt.Errorf("%s: %w; set stack.interface", what, err)
		}
		conn, err := listen.DHCP(what, iface, port)
		if err != nil {
			return nil, err
		}
		return listen.ReplyAsAsked(conn, s.config.Address)
	}})
}

// sockets are the ways in which a service opens its ports.
type sockets struct {
	address   netip.Addr
	udp, dhcp func(what string, port uint16) (net.PacketConn, error)
}

// needs are the ports that some machines can do without.
type needs struct{ dhcp, proxy, metadata bool }

func (s *Service) needs() (n needs) {
	s.mu.Lock()
	defer s.mu.Unlock()
	n.dhcp, n.proxy = s.discovery != nil, s.discovery != nil && s.discovery.proxy()
	for _, m := range s.byMAC {
		n.dhcp = n.dhcp || m.Boot.Mode != spec.BootISO
		n.proxy = n.proxy || m.Boot.Mode == spec.BootProxy
		n.metadata = n.metadata || UsesMetadata(m.Machine)
	}
	return n
}

func (s *Service) openPorts(with sockets) error {
	s.opening.Lock()
	defer s.opening.Unlock()
	var errs, spared []error
	open := func(what string, needed bool, try func() error) {
		if s.opened[what] {
			return
		}
		switch err := try(); {
		case err == nil:
			s.opened[what] = true
		case needed:
			errs = append(errs, err)
		default:
			spared = append(spared, err)
		}
	}
	tcp := func(what string, needed bool, port uint16, routes http.Handler, config *tls.Config) {
		open(what, needed, func() error { return s.serveHTTP(what, netip.AddrPortFrom(with.address, port), routes, config) })
	}
	udp := func(what string, needed bool, port uint16, socket func(string, uint16) (net.PacketConn, error), serve func(context.Context, net.PacketConn) error) {
		open(what, needed, func() error {
			conn, err := socket(what, port)
			if err != nil {
				return err
			}
			return s.run(conn, func() error { return serve(s.life, conn) })
		})
	}

	need, ports := s.needs(), s.config.Ports
	tcp("HTTP", true, ports.HTTP, s.bootRoutes(), nil)
	tcp("HTTPS", true, ports.HTTPS, s.installerRoutes(), &tls.Config{MinVersion: tls.VersionTLS13, Certificates: []tls.Certificate{s.authority.server}})
	dhcpServer := &dhcp.Server{Address: s.config.Address, Answer: s.answerDHCP, Replied: func() { s.counters.replies.Add(1) }}
	if need.dhcp {
		udp("DHCP", true, dhcp.ServerPort, with.dhcp, dhcpServer.Serve)
		udp("TFTP", true, tftp.Port, with.udp, (&tftp.Server{Open: s.openTFTP, Done: s.sentTFTP, SinglePort: s.shared()}).Serve)
	}
	if need.proxy {
		udp("proxyDHCP", true, dhcp.BootServerPort, with.dhcp, dhcpServer.ServeBootServer)
	}
	tcp("metadata", need.metadata, ports.Metadata, s.metadataRoutes(), nil)
	udp("syslog", false, ports.Syslog, with.udp, func(ctx context.Context, conn net.PacketConn) error { return syslog.Serve(ctx, conn, s.fileLine) })
	if err := errors.Join(errs...); err != nil {
		return err
	}
	s.locked(func() {
		if !s.listening {
			for _, err := range spared {
				s.say("going on without one port: %v", err)
			}
		}
		s.listening = true
	})
	return nil
}

func (s *Service) at(port uint16) netip.AddrPort { return netip.AddrPortFrom(s.config.Address, port) }

// ownAddress is one that this host has on the boot network, if any.
func (s *Service) ownAddress() netip.Addr {
	if s.config.OffHost {
		return netip.Addr{}
	}
	_, own, _ := listen.Facing(s.config.Interface, s.config.Address) // without one, the system chooses
	return own
}

func (s *Service) serveHTTP(what string, at netip.AddrPort, routes http.Handler, config *tls.Config) error {
	l, err := listen.TCP(what, at)
	if err != nil {
		return err
	}
	l = limitPerPeer(l, s.isMachine, &s.counters.bytes)
	if config != nil {
		l = tls.NewListener(l, config)
	}
	server := &http.Server{
		Handler: routes, MaxHeaderBytes: 16 << 10, ReadHeaderTimeout: 30 * time.Second, IdleTimeout: 2 * time.Minute,
		ErrorLog: log.New(io.Discard, "", 0), // port scans and stale installers, which say so on their own consoles
	}
	return s.run(l, func() error {
		closed := make(chan struct{})
		context.AfterFunc(s.life, func() {
			defer close(closed)
			// An order that is on its way, such as to reboot, must still arrive.
			grace, stop := context.WithTimeout(context.Background(), time.Second)
			defer stop()
			_ = server.Shutdown(grace)
			_ = server.Close()
		})
		err := server.Serve(l)
		if s.life.Err() != nil {
			<-closed
		}
		return err
	})
}

// run starts the loop of a socket, whose end stops the whole service.
func (s *Service) run(socket io.Closer, loop func() error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.spawn(func() {
		if err := loop(); err != nil && s.life.Err() == nil {
			s.end(fmt.Errorf("the boot service has stopped: %w", err))
		}
	}) {
		return nil
	}
	_ = socket.Close() // it was never used
	return context.Cause(s.life)
}
