package dhcp

import (
	"context"
	"fmt"
	"net"
)

// maxRequest is well above what fits in an Ethernet frame.
const maxRequest = 4096

// Serve answers on port 67 until ctx ends, and closes conn.
func (s *Server) Serve(ctx context.Context, conn net.PacketConn) error {
	return s.serve(ctx, conn, ServerPort)
}

// ServeBootServer answers on port 4011 until ctx ends, and closes conn. UEFI firmware asks there after a proxy's offer.
func (s *Server) ServeBootServer(ctx context.Context, conn net.PacketConn) error {
	return s.serve(ctx, conn, BootServerPort)
}

func (s *Server) serve(ctx context.Context, conn net.PacketConn, port int) error {
	defer conn.Close()
	if !s.Address.Is4() || s.Address.IsUnspecified() {
		return fmt.Errorf("DHCP needs an IPv4 address of this host, not %s", s.Address)
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	if err := s.read(conn, port); ctx.Err() == nil {
		return fmt.Errorf("DHCP on port %d: %w", port, err)
	}
	return nil
}

// read takes one request at a time. More readers spend longer waking each other than a reply takes.
func (s *Server) read(conn net.PacketConn, port int) error {
	buf, r := make([]byte, maxRequest), new(request)
	for {
		n, from, err := conn.ReadFrom(buf)
		if err != nil {
			return err
		}
		sender, _ := from.(*net.UDPAddr)
		packet, to, err := s.reply(r, buf[:n], sender.AddrPort(), port)
		if packet != nil {
			if _, err = conn.WriteTo(packet, net.UDPAddrFromAddrPort(to)); err == nil && s.Replied != nil {
				s.Replied()
			}
		}
		if err != nil && s.Dropped != nil {
			s.Dropped(from, err)
		}
	}
}
