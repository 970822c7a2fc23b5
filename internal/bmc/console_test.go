package bmc

import (
	"context"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"slipway.dev/slipway/internal/bmc/redfishsim"
)

type screen struct {
	mu   sync.Mutex
	text strings.Builder
}

func (s *screen) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.Write(p)
}

func (s *screen) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.String()
}

type console struct {
	keyboard *io.PipeWriter
	screen   screen
	ended    chan error
	port     net.Conn // the machine's end
}

func attach(ctx context.Context, t *testing.T, b *BMC, s *ipmiSim) *console {
	t.Helper()
	in, keyboard := io.Pipe()
	c := &console{keyboard: keyboard, ended: make(chan error, 1)}
	go func() {
		c.ended <- b.Console(ctx, in, &c.screen)
		_ = in.Close()
	}()
	c.port = s.serialPort(t)
	return c
}

// converse sends lines each way.
func (c *console) converse(t *testing.T, lines int) {
	t.Helper()
	var text string
	for i := range lines {
		text += fmt.Sprintf("\n~.line %d\x03\x00\x1b\xff", i)
	}
	_, err := io.WriteString(c.keyboard, text)
	must(t, err)
	typed := make([]byte, len(text))
	_, err = io.ReadFull(c.port, typed)
	if string(typed) != text {
		t.Fatalf("the machine read %q (%v), want %q", typed, err, text)
	}
	_, err = io.WriteString(c.port, text)
	must(t, err)
	eventually(t, "the output", func() bool { return len(c.screen.String()) >= len(text) })
	if got := c.screen.String(); got != text {
		t.Fatalf("the screen shows %q, want %q", got, text)
	}
}

func TestConsole(t *testing.T) {
	t.Parallel()
	s := startIPMISim(t)
	b := open(t, s.login())
	c := attach(t.Context(), t, b, s)
	c.converse(t, 400) // enough for the sequence numbers to wrap
	wantPower(t, b, Off)
	wantError(t, b.Console(t.Context(), strings.NewReader(""), io.Discard), nil, "in use")

	_, err := io.WriteString(c.keyboard, "exit")
	must(t, err)
	must(t, c.keyboard.Close())
	must(t, <-c.ended)
	rest := make([]byte, len("exit"))
	if _, err := io.ReadFull(c.port, rest); string(rest) != "exit" {
		t.Errorf("the machine's last input is %q, %v", rest, err)
	}
	must(t, b.Close())
	s.wantNoSessions(t)
}

func TestConsoleOfRedfishBMC(t *testing.T) {
	t.Parallel()
	s := startIPMISim(t)
	b := open(t, serve(t, redfishsim.DMTF).login(""))
	if b.serial.Address != "127.0.0.1:623" {
		t.Errorf("the console is at %s", b.serial.Address)
	}
	b.serial.Address = s.addr.String()
	for range 2 { // The first must leave the port free.
		ctx, cancel := context.WithCancel(t.Context())
		c := attach(ctx, t, b, s)
		c.converse(t, 30) // If it ended on packet 1, ipmi_sim would take the next console's first for a repeat.
		cancel()
		must(t, <-c.ended)
	}
	s.wantNoSessions(t)
}

func TestConsoleClosedByAnotherUser(t *testing.T) {
	t.Parallel()
	s := startIPMISim(t)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	c := attach(ctx, t, open(t, s.login()), s)
	c.converse(t, 1)
	s.ipmitool(t, "sol", "deactivate")
	wantError(t, <-c.ended, nil, "closed the console")
}

func TestConsoleOverLossyLink(t *testing.T) {
	t.Parallel()
	s := startIPMISim(t)
	serialPackets := 0
	b := open(t, s.relay(t, func(packet []byte, _ bool) int {
		if packet[4] != 6 || packet[5]&0x3f != 1 {
			return 1
		}
		if serialPackets++; serialPackets%7 == 1 {
			return 0
		}
		return 1 + serialPackets%2
	}))
	c := attach(t.Context(), t, b, s)
	c.converse(t, 25)
	must(t, c.keyboard.Close())
	must(t, <-c.ended)
}
