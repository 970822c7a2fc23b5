package listen

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"strings"
	"testing"
)

var anyPort = netip.MustParseAddrPort("127.0.0.1:0")

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got %v, want %q", err, part)
		}
	}
}

func TestABusyPortNamesItsHolder(t *testing.T) {
	udp, tcp := must(UDP("first", anyPort))(t), must(TCP("first", anyPort))(t)
	defer udp.Close()
	defer tcp.Close()
	udpAddr, tcpAddr := udp.LocalAddr().(*net.UDPAddr).AddrPort(), tcp.Addr().(*net.TCPAddr).AddrPort()
	_, udpErr := UDP("second", udpAddr)
	_, tcpErr := TCP("second", tcpAddr)
	for protocol, c := range map[string]struct {
		err  error
		port uint16
	}{"udp": {udpErr, udpAddr.Port()}, "tcp": {tcpErr, tcpAddr.Port()}} {
		t.Run(protocol, func(t *testing.T) {
			self := process{os.Getpid(), "listen.test"}
			busy, ok := errors.AsType[*BusyError](c.err)
			if !ok || busy.What != "second" || busy.Port != c.port || (process{busy.PID, busy.Command}) != self {
				t.Fatalf("got %#v", c.err)
			}
			wantError(t, busy, fmt.Sprintf("second: %s port %d is held by %s", strings.ToUpper(protocol), c.port, self))

			if _, err := exec.LookPath("lsof"); err != nil && os.Getenv("CI") == "" {
				t.Skip(err)
			}
			if got := lsof(protocol, c.port); len(got) != 1 || got[0] != self {
				t.Errorf("lsof found %v", got)
			}
		})
	}
}

func TestAnUnseenHolderIsSaidToBeSo(t *testing.T) {
	wantError(t, &BusyError{What: "TFTP", Port: 69, protocol: "udp"}, "TFTP: UDP port 69", "another user's", "`sudo ", ":69`")
}

func TestInterface(t *testing.T) {
	lo := must(Interface(anyPort.Addr()))(t)
	if lo.Flags&net.FlagLoopback == 0 {
		t.Errorf("got %s", lo.Name)
	}
	_, err := Interface(netip.MustParseAddr("203.0.113.77"))
	wantError(t, err, "203.0.113.77 is not an address of this host", "127.0.0.1 ("+lo.Name+")")
}
