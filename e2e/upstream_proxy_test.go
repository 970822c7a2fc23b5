//go:build e2e

package e2e

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"
)

const upstreamProxy = "10.77.0.1:3129"

// upUpstream starts a lab that gets upstream's releases, charts and images through a proxy in this process.
// The lab still has no route out.
func upUpstream(t *testing.T, args ...string) lab {
	t.Helper()
	if os.Getenv("SLIPWAY_E2E_UPSTREAM") != "1" {
		t.Skip("downloads from GitHub and public registries; run it with make e2e-upstream")
	}
	l := up(t, args...)
	dialer := net.Dialer{Timeout: 30 * time.Second, Control: func(_, address string, _ syscall.RawConn) error { return publicHTTPS(address) }}
	l.serveInside(upstreamProxy, tunnel(dialer.Dial))
	l.write("cluster.yaml", regexp.MustCompile(`(?m)^  quay.io: .*\n`).ReplaceAllString(l.read("cluster.yaml"), ""))
	l.set(`proxy: {http: "http://` + upstreamProxy + `", noProxy: [10.77.0.0/16, lab.test]}`)
	return l
}

// publicHTTPS keeps the lab away from this machine and its own networks.
func publicHTTPS(address string) error {
	to, err := netip.ParseAddrPort(address)
	ip, carrierNAT := to.Addr().Unmap(), netip.MustParsePrefix("100.64.0.0/10")
	if err != nil || to.Port() != 443 || !ip.IsGlobalUnicast() || ip.IsPrivate() || carrierNAT.Contains(ip) {
		return fmt.Errorf("%s is not a public HTTPS server", address)
	}
	return nil
}

// tunnel is a proxy that knows only CONNECT.
func tunnel(dial func(network, address string) (net.Conn, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodConnect {
			http.Error(w, "only CONNECT is served", http.StatusMethodNotAllowed)
			return
		}
		server, err := dial("tcp", r.Host)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
			return
		}
		defer server.Close()
		client, buffered, err := http.NewResponseController(w).Hijack()
		if err != nil {
			return
		}
		defer client.Close()
		fmt.Fprint(client, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(server, buffered); _ = server.Close() }()
		_, _ = io.Copy(client, server)
	}
}

// TestTunnel dials nothing but its own servers, on loopback.
func TestTunnel(t *testing.T) {
	for address, allowed := range map[string]bool{
		"192.0.2.1:443": true, "[2001:db8::1]:443": true, "192.0.2.1:22": false,
		"127.0.0.1:443": false, "10.0.0.1:443": false, "[::ffff:10.0.0.1]:443": false, "[fe80::1]:443": false,
	} {
		if err := publicHTTPS(address); (err == nil) != allowed {
			t.Errorf("%s: got %v, want allowed to be %t", address, err, allowed)
		}
	}

	origin := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "chart") }))
	defer origin.Close()
	proxy := httptest.NewServer(tunnel(func(network, _ string) (net.Conn, error) { return net.Dial(network, origin.Listener.Addr().String()) }))
	defer proxy.Close()
	client := origin.Client()
	client.Transport.(*http.Transport).Proxy = http.ProxyURL(&url.URL{Scheme: "http", Host: strings.TrimPrefix(proxy.URL, "http://")})
	resp, err := client.Get(origin.URL)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	if body, _ := io.ReadAll(resp.Body); string(body) != "chart" {
		t.Errorf("got %q through the tunnel", body)
	}
}
