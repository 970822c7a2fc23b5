package service

import (
	"io"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
)

const (
	// maxPerPeer keeps one address from using up the service's connections. A BMC opens the most: a few.
	maxPerPeer = 64
	// maxOfStrangers is for all addresses that are no machine's, such as BMCs' and those from another DHCP server.
	maxOfStrangers = 1024
)

type peerLimit struct {
	net.Listener
	known func(netip.Addr) bool
	mu    sync.Mutex
	open  map[netip.Addr]int
	sent  *atomic.Int64
	// ofStrangers counts the open connections of all addresses that are not known.
	ofStrangers atomic.Int64
}

// limitPerPeer also adds the bytes that its connections send to sent.
func limitPerPeer(l net.Listener, known func(netip.Addr) bool, sent *atomic.Int64) net.Listener {
	return &peerLimit{Listener: l, known: known, open: map[netip.Addr]int{}, sent: sent}
}

func (l *peerLimit) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		peer := peerOf(conn.RemoteAddr().String())
		var strange int64
		if !l.known(peer) {
			strange = 1
		}
		counted := &countedConn{Conn: conn, sent: l.sent, release: sync.OnceFunc(func() { l.add(peer, -1); l.ofStrangers.Add(-strange) })}
		if own, shared := l.add(peer, 1), l.ofStrangers.Add(strange); own <= maxPerPeer && (strange == 0 || shared <= maxOfStrangers) {
			return counted, nil
		}
		_ = counted.Close()
	}
}

func (l *peerLimit) add(peer netip.Addr, n int) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.open[peer] += n; l.open[peer] == 0 {
		delete(l.open, peer)
	}
	return l.open[peer]
}

type countedConn struct {
	net.Conn
	sent    *atomic.Int64
	release func()
}

func (c *countedConn) Close() error {
	c.release()
	return c.Conn.Close()
}

func (c *countedConn) Write(p []byte) (int, error) {
	n, err := c.Conn.Write(p)
	c.sent.Add(int64(n))
	return n, err
}

// ReadFrom keeps sendfile, which the wrapper would hide from net/http.
func (c *countedConn) ReadFrom(r io.Reader) (int64, error) {
	n, err := io.Copy(c.Conn, r)
	c.sent.Add(n)
	return n, err
}

func (s *Service) isMachine(address netip.Addr) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.byIP[address] != nil
}

func peerOf(remote string) netip.Addr {
	peer, _ := netip.ParseAddrPort(remote)
	return peer.Addr().Unmap()
}
