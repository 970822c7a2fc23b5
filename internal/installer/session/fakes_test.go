package session

import (
	"context"
	"crypto/ed25519"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"encoding/json"
	"io"
	"log"
	"math/big"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"slipway.dev/slipway/internal/installer/wire"
	"slipway.dev/slipway/internal/mac"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

// newChain gives a leaf with no name and its authority, both long expired.
func newChain(t *testing.T) *tls.Certificate {
	caPublic, caKey, _ := ed25519.GenerateKey(nil)
	public, key, _ := ed25519.GenerateKey(nil)
	ca := &x509.Certificate{SerialNumber: big.NewInt(1), IsCA: true, BasicConstraintsValid: true}
	caDER, err := x509.CreateCertificate(nil, ca, ca, caPublic, caKey)
	must(t, err)
	leafDER, err := x509.CreateCertificate(nil, &x509.Certificate{SerialNumber: big.NewInt(2)}, ca, public, caKey)
	must(t, err)
	return &tls.Certificate{Certificate: [][]byte{leafDER, caDER}, PrivateKey: key}
}

// rig is a service that follows a script, and the machine that talks to it.
type rig struct {
	t       *testing.T
	options Options
	params  wire.Params
	server  *httptest.Server
	chain   atomic.Pointer[tls.Certificate]

	// orders answer the polls in turn. PowerOff follows the last.
	orders []wire.Order
	// intercept returns true if it has answered. n counts the requests for that path from 1.
	intercept func(w http.ResponseWriter, r *http.Request, n int) bool
	install   func(context.Context, Opener, Reporter) wire.Outcome
	leave     error

	mu       sync.Mutex
	requests map[string]int
	tokens   map[string]bool
	polls    []wire.Poll
	reports  []wire.Report
	outcomes []wire.Outcome
	events   []string
	console  string
	clock    time.Time
}

func newRig(t *testing.T, orders ...wire.Order) *rig {
	r := &rig{t: t, orders: orders, requests: map[string]int{}, tokens: map[string]bool{}}
	r.options = Options{Backoff: 5 * time.Millisecond, Heartbeat: 5 * time.Millisecond}
	r.chain.Store(newChain(t))
	r.server = httptest.NewUnstartedServer(r)
	r.server.Config.ErrorLog = log.New(io.Discard, "", 0)
	r.server.TLS = &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return r.chain.Load(), nil }}
	r.server.Listener = tls.NewListener(r.server.Listener, r.server.TLS)
	r.server.Start()
	t.Cleanup(r.server.Close)
	pin := sha256.Sum256(r.chain.Load().Certificate[1])
	r.params = wire.Params{Service: netip.MustParseAddrPort(r.server.Listener.Addr().String()), CA: hex.EncodeToString(pin[:]), MAC: mac.Addr{2, 5: 1}}
	return r
}

func installOrder(intent string) wire.Order {
	return wire.Order{Do: wire.Install, Install: &wire.Job{Stamp: wire.Stamp{Intent: intent}}}
}

func (r *rig) locked(f func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	f()
}

func (r *rig) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	var n int
	r.locked(func() {
		r.requests[req.URL.Path]++
		r.tokens[req.Header.Get("Authorization")] = true
		n = r.requests[req.URL.Path]
	})
	if r.intercept != nil && r.intercept(w, req, n) {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	switch req.URL.Path {
	case wire.PollPath:
		r.polls = appendBody(r.polls, req)
		order := wire.Order{Do: wire.PowerOff}
		if len(r.orders) > 0 {
			order, r.orders = r.orders[0], r.orders[1:]
		}
		_ = json.NewEncoder(w).Encode(order)
	case wire.ReportPath:
		r.reports = appendBody(r.reports, req)
	case wire.DonePath:
		r.outcomes = appendBody(r.outcomes, req)
		r.events = append(r.events, "recorded")
	default:
		http.Error(w, "no such blob", http.StatusNotFound)
	}
}

func appendBody[T any](list []T, req *http.Request) []T {
	var body T
	if json.NewDecoder(req.Body).Decode(&body) != nil {
		return list
	}
	return append(list, body)
}

func (r *rig) log(line string) { r.locked(func() { r.console += line + "\n" }) }

// run runs a session to its end, and checks what happened to the machine.
func (r *rig) run(events ...string) {
	r.t.Helper()
	must(r.t, r.options.Run(r.t.Context(), r.params, r, r.log))
	r.locked(func() { equal(r.t, events, r.events) })
}

func (r *rig) said(text string) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return strings.Count(r.console, text)
}

func (r *rig) note(event string) error {
	r.locked(func() { r.events = append(r.events, event) })
	return nil
}

func (r *rig) Inspect(context.Context) (wire.Hardware, error) {
	return wire.Hardware{Arch: "arm64"}, r.note("inspect")
}

func (r *rig) Install(ctx context.Context, _ wire.Job, open Opener, report Reporter) wire.Outcome {
	_ = r.note("install")
	if r.install == nil {
		return wire.Outcome{}
	}
	return r.install(ctx, open, report)
}

func (r *rig) Leave(wire.Job) error {
	_ = r.note("leave")
	return r.leave
}

func (r *rig) SetClock(now time.Time) { r.clock = now }
func (r *rig) Reboot() error          { return r.note("reboot") }
func (r *rig) PowerOff() error        { return r.note("off") }
