// Package syslog receives log lines over UDP: RFC 3164, RFC 5424, and iPXE's, which have only a priority.
package syslog

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"time"

	"golang.org/x/time/rate"
)

const (
	maxDatagram = 8 << 10
	// The burst has room for a kernel's whole boot log.
	linesPerSecond, burst = 100, 3000
	maxSources            = 4096
)

// Serve calls line for each line that arrives, in order, until ctx ends, and closes conn. The text is printable
// and has at most 1024 bytes. Lines that a source sends too fast are dropped, and counted in a later one.
func Serve(ctx context.Context, conn net.PacketConn, line func(from netip.Addr, text string)) error {
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	s := sink{line: line, sources: map[netip.Addr]*source{}}
	buf := make([]byte, maxDatagram)
	for {
		n, from, err := conn.ReadFrom(buf)
		if err != nil {
			if ctx.Err() == nil {
				return fmt.Errorf("syslog: %w", err)
			}
			return nil
		}
		sender, _ := from.(*net.UDPAddr)
		s.receive(time.Now(), sender.AddrPort().Addr().Unmap(), string(buf[:n]))
	}
}

type sink struct {
	line    func(from netip.Addr, text string)
	sources map[netip.Addr]*source
}

type source struct {
	limit   *rate.Limiter
	dropped int
}

func (s *sink) receive(now time.Time, from netip.Addr, datagram string) {
	src := s.source(from)
	for text := range strings.Lines(message(datagram)) {
		if text = printable(text); text == "" {
			continue
		}
		// The note of a loss counts as a line too.
		if !src.limit.AllowN(now, 1+min(src.dropped, 1)) {
			src.dropped++
			continue
		}
		if src.dropped > 0 {
			s.line(from, fmt.Sprintf("(lines dropped for coming too fast: %d)", src.dropped))
			src.dropped = 0
		}
		s.line(from, text)
	}
}

func (s *sink) source(addr netip.Addr) *source {
	if src := s.sources[addr]; src != nil {
		return src
	}
	if len(s.sources) >= maxSources {
		for other := range s.sources { // any one: it only gets a fresh allowance
			delete(s.sources, other)
			break
		}
	}
	s.sources[addr] = &source{limit: rate.NewLimiter(linesPerSecond, burst)}
	return s.sources[addr]
}
