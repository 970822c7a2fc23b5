package tftp

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"net"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

func content(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

type memoryFile struct {
	*io.SectionReader
	open *atomic.Int32
}

func (f memoryFile) Close() error { f.open.Add(-1); return nil }

// service serves on loopback. A file's name is its size.
type service struct {
	addr         *net.UDPAddr
	opened, open atomic.Int32
	done         chan error
	stop         func()
}

func loopback(t testing.TB) *net.UDPConn {
	t.Helper()
	conn, err := net.ListenUDP("udp4", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func start(t testing.TB, timeout time.Duration) *service {
	conn := loopback(t)
	s := &service{addr: conn.LocalAddr().(*net.UDPAddr), done: make(chan error, maxTransfers)}
	server := Server{timeout: timeout, Done: func(_ netip.Addr, _ string, err error) { s.done <- err }}
	server.Open = func(client netip.Addr, name string) (File, error) {
		s.opened.Add(1)
		size, missing := 0, 0
		if client != netip.AddrFrom4([4]byte{127, 0, 0, 1}) {
			t.Errorf("the client is %s", client)
		}
		switch n, _ := fmt.Sscanf(name, "%d+%d", &size, &missing); {
		case name == "broken":
			return nil, errors.New("/home/someone/secret: I/O error")
		case name == "barred":
			return nil, fs.ErrPermission
		case n == 0:
			return nil, fmt.Errorf("%s: %w", name, fs.ErrNotExist)
		}
		s.open.Add(1)
		return memoryFile{io.NewSectionReader(bytes.NewReader(content(size)), 0, int64(size+missing)), &s.open}, nil
	}
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		if err := server.Serve(ctx, conn); err != nil {
			t.Error(err)
		}
		if s.open.Load() != 0 || conn.Close() == nil {
			t.Error("a file or the socket was left open")
		}
	}()
	s.stop = func() { cancel(); <-ended }
	t.Cleanup(s.stop)
	return s
}

// client speaks the protocol a packet at a time.
type client struct {
	t            testing.TB
	conn         *net.UDPConn
	server, peer *net.UDPAddr
}

func (s *service) client(t testing.TB) *client {
	return &client{t: t, conn: loopback(t), server: s.addr}
}

func (c *client) send(to *net.UDPAddr, packet string) {
	c.t.Helper()
	if _, err := c.conn.WriteToUDP([]byte(packet), to); err != nil {
		c.t.Fatal(err)
	}
}

func readRequest(name string, options ...string) string {
	return "\x00\x01" + strings.Join(append([]string{name, "octet"}, options...), "\x00") + "\x00"
}

func (c *client) read(name string, options ...string) {
	c.send(c.server, readRequest(name, options...))
}

func (c *client) ack(block uint16) {
	c.send(c.peer, string([]byte{0, 4, byte(block >> 8), byte(block)}))
}

func (c *client) receive() []byte {
	c.t.Helper()
	_ = c.conn.SetReadDeadline(time.Now().Add(time.Minute))
	buf := make([]byte, 2000)
	n, from, err := c.conn.ReadFromUDP(buf)
	if err != nil {
		c.t.Fatal(err)
	}
	c.peer = from
	return buf[:n]
}

// expect checks the next packets.
func (c *client) expect(packets ...string) {
	c.t.Helper()
	for _, want := range packets {
		packet := c.receive()
		var got string
		switch op, number := header(packet); op {
		case opData:
			got = fmt.Sprintf("block %d of %d", number, len(packet)-headerSize)
		case opError:
			got = parseRefusal(packet).Error()
		case opOptionAck:
			got = strings.TrimSpace(strings.ReplaceAll(string(packet[2:]), "\x00", " "))
		}
		if got != want {
			c.t.Fatalf("got %q, want %q", got, want)
		}
	}
}

func (s *service) ended(t *testing.T, want string) {
	t.Helper()
	if got := fmt.Sprint(<-s.done); !strings.Contains(got, want) {
		t.Errorf("Done heard %q, want %q", got, want)
	}
}

// never rules out that a packet is sent again on a time-out.
const never = time.Hour

func TestOptions(t *testing.T) {
	s := start(t, never)
	for options, want := range map[string]string{
		"":                                     "block 1 of 512",
		"TSize 0 BLKSIZE 1432":                 "tsize 3000 blksize 1432",
		"blksize 65464 windowsize 65535":       "blksize 1468 windowsize 32",
		"timeout 3 multicast 1":                "timeout 3",
		"timeout 255 blksize 7 windowsize 0":   "block 1 of 512",
		"blksize -5 windowsize many tsize 0 x": "tsize 3000",
	} {
		c := s.client(t)
		c.read("3000", strings.Fields(options)...)
		c.expect(want)
	}
}

func TestUEFIProbesTheSizeAndThenReadsInWindows(t *testing.T) {
	s := start(t, never)
	c := s.client(t)
	c.read("8808", "tsize", "0", "blksize", "1468", "windowsize", "4")
	c.expect("tsize 8808 blksize 1468 windowsize 4")
	c.send(c.peer, "\x00\x05\x00\x08User aborted the transfer\x00")
	c.read("8808", "blksize", "1468", "windowsize", "4")
	c.expect("blksize 1468 windowsize 4")
	c.ack(0)
	c.expect("block 1 of 1468", "block 2 of 1468", "block 3 of 1468", "block 4 of 1468")
	c.ack(2) // as if the third were lost
	c.expect("block 3 of 1468", "block 4 of 1468", "block 5 of 1468", "block 6 of 1468")
	c.ack(6)
	c.expect("block 7 of 0")
	c.ack(7)
	s.ended(t, "<nil>")
	for end := time.Now().Add(time.Minute); s.open.Load() > 0 && time.Now().Before(end); {
		time.Sleep(time.Millisecond) // the probe's transfer may not have read its refusal yet
	}
	if s.stop(); len(s.done) > 0 {
		t.Errorf("Done heard of the probe: %v", <-s.done)
	}
}

func TestRepeatsCauseNoPackets(t *testing.T) {
	s := start(t, never)
	c := s.client(t)
	c.read("1100")
	c.expect("block 1 of 512")
	c.read("1100")
	c.ack(1)
	c.expect("block 2 of 512")
	c.ack(1)
	c.ack(9)
	c.send(c.peer, "?")
	s.client(t).send(c.peer, "\x00\x05\x00\x00from another port\x00")
	c.ack(2)
	c.expect("block 3 of 76")
	c.read("..") // its refusal shows that the repeated request has been read
	peer := c.peer
	c.expect(`TFTP error 2, "bad file name"`)
	c.peer = peer
	c.ack(3)
	s.ended(t, "<nil>")
	if s.stop(); s.opened.Load() != 1 {
		t.Errorf("%d transfers", s.opened.Load())
	}
}

func TestASilentClientIsGivenUp(t *testing.T) {
	s := start(t, time.Millisecond)
	c := s.client(t)
	c.read("600")
	for range maxFirstTries {
		c.expect("block 1 of 512")
	}
	s.ended(t, "never answered")
}

func TestFailures(t *testing.T) {
	s := start(t, never)
	for name, want := range map[string][2]string{
		"absent": {`TFTP error 1, "file not found"`, "does not exist"},
		"barred": {`TFTP error 2, "access denied"`, "permission denied"},
		"broken": {`TFTP error 0, "the server could not read the file"`, "I/O error"},
		"100+1":  {`TFTP error 0, "the server could not read the file"`, "read the file: EOF"},
	} {
		c := s.client(t)
		c.read(name)
		c.expect(want[0])
		s.ended(t, want[1])
	}
	c := s.client(t)
	c.read("600")
	c.expect("block 1 of 512")
	c.send(c.peer, "\x00\x05\x00\x03no\x1broom")
	s.ended(t, `after 0 of 600 bytes: the client gave up: TFTP error 3, "no\x1broom"`)

	c.read("700")
	c.expect("block 1 of 512")
	s.stop()
	s.ended(t, "cut short")
}

func TestRefusalsComeBeforeOpen(t *testing.T) {
	s := start(t, never)
	c := s.client(t)
	for _, garbage := range []string{"", "\x00", "\x00\x01", "\x00\x01name", "\x00\x01name\x00octet", "\x00\x04\x00\x01", "\x00\x05\x00\x01no\x00"} {
		c.send(s.addr, garbage)
	}
	c.send(s.addr, "\x00\x021\x00octet\x00")
	c.expect(`TFTP error 2, "this server is read-only"`)
	c.send(s.addr, "\x00\x011\x00netascii\x00")
	c.expect(`TFTP error 4, "use octet (binary) mode"`)
	for _, name := range []string{"", "/", ".", "..", "../1", "/../1", `a\..\..\1`, "a/../1", "..\xff", "a\nb", "\xfe"} {
		c.read(name)
		c.expect(`TFTP error 2, "bad file name"`)
	}
	if s.stop(); s.opened.Load() != 0 {
		t.Error("Open was called")
	}
}

func TestNames(t *testing.T) {
	for name, want := range map[string]string{"/a/b": "a/b", `\a\b`: "a/b", "//a/./b": "a/b", "a.efi\xff": "a.efi", "a..b": "a..b"} {
		if got, ok := cleanName(name); got != want || !ok {
			t.Errorf("%q: got %q, %t", name, got, ok)
		}
	}
}

func TestOneAddressGetsOnlyItsShare(t *testing.T) {
	s := start(t, never)
	c := s.client(t)
	for i := range maxPerClient + 10 {
		c.read(fmt.Sprint(600 + i))
		if i < maxPerClient {
			c.expect("block 1 of 512")
		}
	}
	c.read("..")
	c.expect(`TFTP error 2, "bad file name"`)
	if s.stop(); s.opened.Load() != maxPerClient {
		t.Errorf("%d transfers", s.opened.Load())
	}
}

func TestSlotsAreBoundedAndComeBack(t *testing.T) {
	s := newSlots()
	id := func(i int) slot {
		return slot{client: netip.AddrPortFrom(netip.AddrFrom4([4]byte{10, 0, byte(i >> 8), byte(i)}), 1)}
	}
	for i := range maxTransfers + 1 {
		if got := s.take(id(i)); got != (i < maxTransfers) {
			t.Fatalf("slot %d: got %t", i, got)
		}
	}
	for i := range maxTransfers {
		s.free(id(i))
	}
	if len(s.taken)+len(s.perClient) > 0 {
		t.Errorf("left: %v, %v", s.taken, s.perClient)
	}
}

func TestBlockNumbersRollOver(t *testing.T) {
	const size = 8*70_000 + 3
	s := start(t, never)
	c := s.client(t)
	c.read(fmt.Sprint(size), "blksize", "8", "windowsize", "30")
	c.expect("blksize 8 windowsize 30")
	c.ack(0)
	var got []byte
	for block := 1; len(got) < size; block++ {
		packet := c.receive()
		if _, number := header(packet); number != uint16(block) {
			t.Fatalf("got block %d for %d", number, block)
		}
		if got = append(got, packet[headerSize:]...); block%30 == 0 || len(got) == size {
			c.ack(uint16(block))
		}
	}
	if s.ended(t, "<nil>"); !bytes.Equal(got, content(size)) {
		t.Error("the content differs")
	}
}

func FuzzRequest(f *testing.F) {
	f.Add([]byte(readRequest(`\a/b`, "tsize", "0", "blksize", "1468", "windowsize", "4", "timeout", "1")))
	f.Fuzz(func(t *testing.T, packet []byte) {
		r, err := parseRequest(packet)
		r = r.fit(netip.IPv6Loopback())
		if err == nil && (!fs.ValidPath(r.name) || strings.Contains(r.name, `\`) || r.window > maxWindow || r.blockSize < 0 || r.blockSize > maxBlockSizeIPv6) {
			t.Errorf("got %+v", r)
		}
	})
}
