package bmc

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"strings"
	"testing"
	"time"

	"slipway.dev/slipway/internal/mac"
)

const (
	username = "admin"
	password = "s3cret-word"
	image    = "http://192.0.2.1:7080/a.iso" // only ever a string
)

func login(url string) Config { return Config{URL: url, Username: username, Password: password} }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, c Config) *BMC {
	t.Helper()
	b, err := Open(t.Context(), c)
	must(t, err)
	t.Cleanup(func() { _ = b.Close() })
	return b
}

func openError(t *testing.T, c Config) error {
	t.Helper()
	b, err := Open(t.Context(), c)
	if err == nil {
		_ = b.Close()
		t.Fatalf("%s was opened", c.URL)
	}
	return err
}

// wantError checks err's kind, unless that is nil, and its words.
func wantError(t *testing.T, err, kind error, words ...string) {
	t.Helper()
	if err == nil || kind != nil && !errors.Is(err, kind) {
		t.Fatalf("got %v, want %v %q", err, kind, words)
	}
	for _, other := range []error{ErrNoAnswer, ErrLogin, ErrNoEffect} {
		if errors.Is(err, other) && !errors.Is(kind, other) {
			t.Errorf("%q counts as %q", err, other)
		}
	}
	for _, w := range words {
		if !strings.Contains(err.Error(), w) {
			t.Errorf("%q lacks %q", err, w)
		}
	}
	if strings.Contains(err.Error(), password) {
		t.Errorf("%q shows the password", err)
	}
	t.Log(err)
}

func wantPower(t *testing.T, b *BMC, want Power) {
	t.Helper()
	if got, err := b.Power(t.Context()); got != want || err != nil {
		t.Fatalf("power is %s, %v; want %s", got, err, want)
	}
}

func eventually(t *testing.T, what string, ok func() bool) {
	t.Helper()
	for end := time.Now().Add(time.Minute); !ok(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(end) {
			t.Fatalf("never saw %s", what)
		}
	}
}

func listenUDP(t *testing.T) *net.UDPConn {
	t.Helper()
	conn, err := net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func TestURLs(t *testing.T) {
	for _, url := range []string{
		"", "none", "ipmi://bmc", "ipmi://[2001:db8::1]:6230/?boot=bios", "redfish://bmc:8443/redfish/v1/Systems/1/",
		"redfish+http://bmc", "wol://", "wol://192.0.2.255:7", "wol://:7",
	} {
		_, err := parseURL(url)
		must(t, err)
	}
	for url, want := range map[string]string{
		"192.0.2.1":                          "must be ipmi://",
		"bmc:623":                            "must be ipmi://",
		"https://bmc":                        "must be ipmi://",
		"ipmi://":                            "no host",
		"ipmi://bmc:0":                       "port",
		"ipmi://bmc:70000":                   "port",
		"ipmi://bmc/path":                    "no path",
		"ipmi://bmc?boot=legacy":             "?boot=bios",
		"ipmi://2001:db8::1":                 "the BMC's URL",
		"redfish://bmc?password=" + password: "no options",
		"redfish://a:" + password + "@bmc":   "bmc.password",
		"redfish://a:" + password + "/@bmc":  "bmc.password",
		"wol://52-54-00-12-34-56":            "IPv4 broadcast",
	} {
		_, err := parseURL(url)
		wantError(t, err, nil, want)
	}
}

func TestNone(t *testing.T) {
	ctx, b := t.Context(), open(t, Config{URL: "none"})
	wantError(t, b.Start(ctx, Boot{Device: Network}), ErrManual)
	wantError(t, b.Start(ctx, Boot{Device: Media, MediaURL: image}), ErrManual)
	wantNoControl(t, b)
}

func TestWakeOnLAN(t *testing.T) {
	conn := listenUDP(t)
	c := Config{URL: "wol://" + conn.LocalAddr().String(), From: netip.MustParseAddr("127.0.0.1")}
	wantError(t, openError(t, c), nil, "set mac")

	c.MAC = mac.MustParse("52:54:00:12:34:56")
	b := open(t, c)
	wantError(t, b.Start(t.Context(), Boot{Device: Media, MediaURL: image}), ErrNoMedia)
	wantNoControl(t, b)
	must(t, b.Start(t.Context(), Boot{Device: Network}))

	must(t, conn.SetReadDeadline(time.Now().Add(time.Minute)))
	packet := make([]byte, 1500)
	n, err := conn.Read(packet)
	must(t, err)
	if want := "\xff\xff\xff\xff\xff\xff" + strings.Repeat("\x52\x54\x00\x12\x34\x56", 16); string(packet[:n]) != want {
		t.Errorf("got the packet %x", packet[:n])
	}
}

func wantNoControl(t *testing.T, b *BMC) {
	t.Helper()
	ctx := t.Context()
	wantPower(t, b, Unknown)
	wantError(t, b.Stop(ctx), ErrManual)
	wantError(t, b.Shutdown(ctx), ErrManual)
	wantError(t, b.Console(ctx, nil, nil), nil, "needs a BMC")
	must(t, b.NextBoot(ctx, Disk))
	wantNoMedia(t, b)
}

func wantNoMedia(t *testing.T, b *BMC) {
	t.Helper()
	must(t, b.Eject(t.Context(), image))
	if has, err := b.HasMedia(t.Context()); has || err != nil {
		t.Errorf("HasMedia = %v, %v", has, err)
	}
}

// The sockets stay bound, so that nothing else can be at their ports.
func TestDeadBMC(t *testing.T) {
	t.Parallel()
	tcp, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer tcp.Close()
	for _, url := range []string{"ipmi://" + listenUDP(t).LocalAddr().String(), "redfish://" + tcp.Addr().String()} {
		c := login(url)
		c.Timeout = 200 * time.Millisecond
		wantError(t, openError(t, c), ErrNoAnswer, url, "check the address")

		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(50*time.Millisecond, cancel)
		_, err := Open(ctx, login(url))
		wantError(t, err, context.Canceled)
	}
}
