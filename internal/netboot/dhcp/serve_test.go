package dhcp

import (
	"context"
	"errors"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
)

// wire is a socket in memory, so that no test answers DHCP on a real network.
type wire struct {
	net.PacketConn
	in     chan []byte
	sentTo chan string
	closed chan struct{}
	once   sync.Once
}

func newWire() *wire {
	return &wire{in: make(chan []byte), sentTo: make(chan string, 1), closed: make(chan struct{})}
}

func (w *wire) ReadFrom(buf []byte) (int, net.Addr, error) {
	select {
	case data := <-w.in:
		return copy(buf, data), &net.UDPAddr{IP: net.IP(other.AsSlice()).To16(), Port: 4011}, nil
	case <-w.closed:
		return 0, nil, net.ErrClosed
	}
}

func (w *wire) WriteTo(data []byte, to net.Addr) (int, error) {
	if to.String() == "198.51.100.1:67" {
		return 0, errors.New("no route")
	}
	w.sentTo <- to.String()
	return len(data), nil
}

func (w *wire) Close() error {
	w.once.Do(func() { close(w.closed) })
	return nil
}

func TestServeOutlastsGarbageAndEndsWithItsContext(t *testing.T) {
	for want, serve := range map[string]func(*Server, context.Context, net.PacketConn) error{
		"255.255.255.255:68": (*Server).Serve,
		"192.0.2.99:4011":    (*Server).ServeBootServer,
	} {
		synctest.Test(t, func(t *testing.T) {
			var dropped atomic.Int32
			s := &Server{Address: server, Answer: func(Client) Answer { return full }, Dropped: func(net.Addr, error) { dropped.Add(1) }}
			ctx, cancel := context.WithCancel(t.Context())
			w, done := newWire(), make(chan error)
			go func() { done <- serve(s, ctx, w) }()
			for _, data := range malformed() {
				w.in <- data
			}
			w.in <- packet(discover, via(relay))
			w.in <- packet(take, uefi, wants(own))
			if got := <-w.sentTo; got != want {
				t.Errorf("sent to %s, want %s", got, want)
			}
			synctest.Wait()
			if got, want := int(dropped.Load()), len(malformed())+1; got != want {
				t.Errorf("dropped %d, want %d", got, want)
			}
			cancel()
			if err := <-done; err != nil {
				t.Error(err)
			}
			<-w.closed
		})
	}
}

func TestServeReportsWhyItCannotGoOn(t *testing.T) {
	w := newWire()
	if err := new(Server).Serve(t.Context(), w); err == nil || !strings.Contains(err.Error(), "needs an IPv4 address") {
		t.Errorf("got %v", err)
	}
	if err := (&Server{Address: server}).Serve(t.Context(), w); !errors.Is(err, net.ErrClosed) {
		t.Errorf("got %v", err)
	}
}
