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
	"slices"
	"time"

	"slipway.dev/slipway/internal/netboot/dhcp"
	"slipway.dev/slipway/internal/netboot/listen"
	"slipway.dev/slipway/internal/netboot/syslog"
	"slipway.dev/slipway/internal/netboot/tftp"
	"slipway.dev/slipway/internal/plan"
	"slipway.dev/slipway/internal/spec"
)

// openPorts opens those that the file's machines need, and names all that it can't open at once.
func (s *Service) openPorts() error {
	boot := s.Cluster.Boot
	iface, err := listen.Interface(boot.Address)
	if err != nil {
		return &plan.Failure{Err: fmt.Errorf("boot.address: %w", err), Fix: "Set it to this host's address on the boot network. " +
			"If this host is not on that network, run slipway serve on one that is, and name it in boot.host."}
	}
	ca, err := s.loadAuthority()
	if err != nil {
		return err
	}

	errs := []error{
		s.serveHTTP("HTTP", boot.Ports.HTTP, s.bootRoutes(), nil),
		s.serveHTTP("HTTPS", boot.Ports.HTTPS, s.installerRoutes(), &tls.Config{MinVersion: tls.VersionTLS13, Certificates: []tls.Certificate{ca.server}}),
	}
	dhcpServer := &dhcp.Server{Address: boot.Address, Answer: s.answerDHCP}
	if s.Discovery != nil || s.anyMachine(func(m spec.Machine) bool { return m.Boot.Mode != spec.BootISO }) {
		conn, err := listen.DHCP("DHCP", iface, dhcp.ServerPort)
		errs = append(errs, s.serveUDP(conn, err, dhcpServer.Serve))
		conn, err = listen.UDP("TFTP", s.at(tftp.Port))
		errs = append(errs, s.serveUDP(conn, err, (&tftp.Server{Open: s.openTFTP, Done: s.sentTFTP}).Serve))
	}
	if s.Discovery != nil && s.Discovery.proxy() || s.anyMachine(func(m spec.Machine) bool { return m.Boot.Mode == spec.BootProxy }) {
		conn, err := listen.DHCP("proxyDHCP", iface, dhcp.BootServerPort)
		errs = append(errs, s.serveUDP(conn, err, dhcpServer.ServeBootServer))
	}

	// A workflow may point cloud-init at the metadata service. Other installs can do without it and without syslog.
	err = s.serveHTTP("metadata", boot.Ports.Metadata, s.metadataRoutes(), nil)
	if s.anyMachine(func(m spec.Machine) bool { return m.Install.Datasource == spec.EC2 || m.Install.Workflow != "" }) {
		errs, err = append(errs, err), nil
	}
	conn, noSyslog := listen.UDP("syslog", s.at(boot.Ports.Syslog))
	noSyslog = s.serveUDP(conn, noSyslog, func(ctx context.Context, conn net.PacketConn) error { return syslog.Serve(ctx, conn, s.fileLine) })
	if err := errors.Join(errs...); err != nil {
		s.end(err)
		return err
	}
	for _, err := range []error{err, noSyslog} {
		if err != nil {
			s.say("going on without one port: %v", err)
		}
	}
	return nil
}

func (s *Service) anyMachine(match func(spec.Machine) bool) bool {
	return slices.ContainsFunc(s.Cluster.Metal(), match)
}

func (s *Service) at(port uint16) netip.AddrPort {
	return netip.AddrPortFrom(s.Cluster.Boot.Address, port)
}

// serveUDP takes the result of opening a port, and serves it if there is one.
func (s *Service) serveUDP(conn net.PacketConn, err error, serve func(context.Context, net.PacketConn) error) error {
	if err == nil {
		s.run(func() error { return serve(s.life, conn) })
	}
	return err
}

func (s *Service) serveHTTP(what string, port uint16, routes http.Handler, config *tls.Config) error {
	l, err := listen.TCP(what, s.at(port))
	if err != nil {
		return err
	}
	l = limitPerPeer(l)
	if config != nil {
		l = tls.NewListener(l, config)
	}
	server := &http.Server{
		Handler: routes, MaxHeaderBytes: 16 << 10, ReadHeaderTimeout: 30 * time.Second, IdleTimeout: 2 * time.Minute,
		ErrorLog: log.New(io.Discard, "", 0), // port scans and stale installers, which say so on their own consoles
	}
	s.loops.Go(func() {
		// An order that is on its way, such as to reboot, must still arrive.
		<-s.life.Done()
		grace, stop := context.WithTimeout(context.Background(), time.Second)
		defer stop()
		_ = server.Shutdown(grace)
		_ = server.Close()
	})
	s.run(func() error { return server.Serve(l) })
	return nil
}

// run starts a loop whose end stops the whole service.
func (s *Service) run(loop func() error) {
	s.loops.Go(func() {
		if err := loop(); err != nil {
			s.end(fmt.Errorf("the boot service has stopped: %w", err))
		}
	})
}
