package service

import (
	"io"
	"net"
	"net/netip"
	"sync/atomic"
	"testing"
)

// door is a listener that has one caller at a time.
type door struct {
	net.Listener
	caller net.Conn
}

func (d *door) Accept() (conn net.Conn, err error) {
	if conn, d.caller = d.caller, nil; conn == nil {
		err = io.EOF
	}
	return conn, err
}

type caller struct {
	net.Conn
	from netip.Addr
}

func (c caller) RemoteAddr() net.Addr { return net.TCPAddrFromAddrPort(netip.AddrPortFrom(c.from, 1)) }
func (caller) Close() error           { return nil }

func TestStrangersLeaveRoomForMachines(t *testing.T) {
	own, d := netip.MustParseAddr("192.0.2.11"), &door{}
	l := limitPerPeer(d, func(a netip.Addr) bool { return a == own }, new(atomic.Int64))
	var open []net.Conn
	admitted := func(from netip.Addr, tries int) (n int) {
		for range tries {
			d.caller = caller{from: from}
			if conn, err := l.Accept(); err == nil {
				open, n = append(open, conn), n+1
			}
		}
		return n
	}
	next := netip.MustParseAddr("198.51.100.1")
	for range 100 {
		next = next.Next()
		if got := admitted(next, 100); got > maxPerPeer {
			t.Fatalf("one address has %d connections", got)
		}
	}
	if got := len(open); got != maxOfStrangers || admitted(own, 100) != maxPerPeer {
		t.Fatalf("strangers have %d connections, and the machine %d", got, len(open)-got)
	}
	if err := open[0].Close(); err != nil || admitted(next, 100) != 1 {
		t.Error("a closed connection did not make room for one")
	}
}
