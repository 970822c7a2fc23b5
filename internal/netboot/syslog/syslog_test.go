package syslog

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"
)

var machine = netip.MustParseAddr("192.0.2.10")

func newSink() (*sink, *[]string) {
	lines := new([]string)
	return &sink{sources: map[netip.Addr]*source{}, line: func(_ netip.Addr, text string) { *lines = append(*lines, text) }}, lines
}

func TestLines(t *testing.T) {
	for datagram, want := range map[string]string{
		"<6>ipxe: Configuring (net0)... ok":                               "ipxe: Configuring (net0)... ok",
		"no priority":                                                     "no priority",
		"<34>Oct  1 22:14:15 w1 su: failed":                               "su: failed",
		"<34>Oct 11 22:14:15 su[7]: failed twice":                         "su[7]: failed twice",
		"<14>2026-01-02T03:04:05Z w1 init[1]: up\n":                       "init[1]: up",
		"<14>1 - - - - - - plain":                                         "plain",
		"<14>1 2026-01-02T03:04:05Z w1 app 7 ID [a b=\"\\]\"][c] \ufeffé": "app: é",
		"<14>1 of 3 disks is blank so far":                                "1 of 3 disks is blank so far",
		"<6>a\r\n\n  b\tc\x00":                                            "a|  b c",
		"<6>\x1b[1;31mred\x1b[0m\x1b]0;title\a\b\u009b\u202e \xff":        "red ?",
		"<6>":                             "",
		"<6>" + strings.Repeat("é", 2000): strings.Repeat("é", 510) + "...",
	} {
		s, lines := newSink()
		s.receive(time.Now(), machine, datagram)
		if got := strings.Join(*lines, "|"); got != want {
			t.Errorf("%q: got %q, want %q", datagram, got, want)
		}
	}
}

func TestAFloodSilencesOnlyItsSource(t *testing.T) {
	s, lines := newSink()
	now := time.Now()
	s.receive(now, machine, strings.Repeat("x\n", burst+50))
	s.receive(now, machine.Next(), "another machine")
	s.receive(now.Add(time.Second), machine, "later")
	want := []string{"x", "another machine", "(lines dropped for coming too fast: 50)", "later"}
	if got := (*lines)[burst-1:]; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestSourcesAreBounded(t *testing.T) {
	s, lines := newSink()
	for i, addr := 0, machine; i < 2*maxSources; i, addr = i+1, addr.Next() {
		s.receive(time.Now(), addr, "x")
	}
	if len(s.sources) != maxSources || len(*lines) != 2*maxSources {
		t.Errorf("%d sources, %d lines", len(s.sources), len(*lines))
	}
}

func TestServeHearsLogger(t *testing.T) {
	if err := exec.Command("logger", "--version").Run(); err != nil && os.Getenv("CI") == "" {
		t.Skip("needs logger from util-linux")
	}
	conn, err := net.ListenUDP("udp4", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	lines, done := make(chan string, 2), make(chan error, 1)
	go func() {
		done <- Serve(ctx, conn, func(from netip.Addr, text string) { lines <- from.String() + " " + text })
		close(lines)
	}()
	port := fmt.Sprint(conn.LocalAddr().(*net.UDPAddr).Port)
	for _, format := range []string{"--rfc3164", "--rfc5424"} {
		if out, err := exec.Command("logger", format, "-d", "-n", "127.0.0.1", "-P", port, "-t", "init", "disk written").CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		if got := <-lines; got != "127.0.0.1 init: disk written" {
			t.Errorf("%s: got %q", format, got)
		}
	}
	cancel()
	if err := <-done; err != nil || conn.Close() == nil {
		t.Errorf("got %v, or the socket was left open", err)
	}
}

func FuzzLines(f *testing.F) {
	f.Add("<14>1 - h a - - [x] \x1b[1mtext\n\xc2")
	f.Fuzz(func(t *testing.T, datagram string) {
		s, lines := newSink()
		s.receive(time.Now(), machine, datagram)
		for _, line := range *lines {
			if line == "" || len(line) > maxLine || !utf8.ValidString(line) || strings.ContainsFunc(line, unicode.IsControl) {
				t.Errorf("got %q", line)
			}
		}
	})
}
