// Package egresstest has servers on loopback for tests of the way out.
package egresstest

import (
	"encoding/pem"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"slipway.dev/slipway/internal/spec"
)

// Login is the one that Basic and Bearer want.
func Login() spec.Access { return spec.Access{Username: "robot", Password: spec.Literal("hunter2")} }

// Basic asks for Login.
func Basic(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if username, password, _ := r.BasicAuth(); username != "robot" || password != "hunter2" {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// Bearer asks for a token, which its /token gives for Login.
func Bearer(next http.Handler) http.Handler {
	token := Basic(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, `{"token":"granted"}`) }))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/token":
			token.ServeHTTP(w, r)
		case r.Header.Get("Authorization") == "Bearer granted":
			next.ServeHTTP(w, r)
		default:
			w.Header().Set("WWW-Authenticate", `Bearer realm="https://`+r.Host+`/token",service="test"`)
			w.WriteHeader(http.StatusUnauthorized)
		}
	})
}

// TLS starts a server whose certificate is for loopback and *.example.com, and gives its authority's file.
// Each of set may change the server first.
func TLS(t *testing.T, h http.Handler, set ...func(*httptest.Server)) (*httptest.Server, spec.Path) {
	t.Helper()
	s := httptest.NewUnstartedServer(h)
	s.Config.ErrorLog = log.New(io.Discard, "", 0)
	for _, f := range set {
		f(s)
	}
	s.StartTLS()
	t.Cleanup(s.Close)
	return s, File(t, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw}))
}

// File writes a file that lasts as long as the test.
func File(t *testing.T, content []byte) spec.Path {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file.pem")
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return spec.Path(path)
}

// Proxy is a CONNECT proxy that leads every name to one server, so no name is ever looked up.
type Proxy struct {
	// URL has the login that it wants.
	URL string

	mu    sync.Mutex
	hosts []string
}

// NewProxy starts one.
func NewProxy(t *testing.T, to *httptest.Server) *Proxy {
	p := &Proxy{}
	s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		login := http.Request{Header: http.Header{"Authorization": r.Header["Proxy-Authorization"]}}
		if _, password, _ := login.BasicAuth(); password != "sesame" || r.Method != http.MethodConnect {
			w.WriteHeader(http.StatusProxyAuthRequired)
			return
		}
		p.mu.Lock()
		p.hosts = append(p.hosts, r.Host)
		p.mu.Unlock()
		far, err := new(net.Dialer).DialContext(r.Context(), "tcp", to.Listener.Addr().String())
		if err != nil {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		defer func() { _ = far.Close() }()
		near, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			return
		}
		_, _ = io.WriteString(near, "HTTP/1.1 200 OK\r\n\r\n")
		go func() {
			_, _ = io.Copy(near, far)
			_ = near.Close()
		}()
		_, _ = io.Copy(far, near)
	}))
	t.Cleanup(s.Close)
	p.URL = "http://me:sesame@" + s.Listener.Addr().String()
	return p
}

// Hosts gives the HOST:PORT of its tunnels so far, sorted, each once.
func (p *Proxy) Hosts() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Compact(slices.Sorted(slices.Values(p.hosts)))
}
