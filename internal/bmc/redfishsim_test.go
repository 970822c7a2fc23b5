package bmc

import (
	"encoding/json"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"slipway.dev/slipway/internal/bmc/redfishsim"
)

// server is a machine with a simulated Redfish BMC, whose answers a test can bend.
type server struct {
	*httptest.Server
	sim http.Handler

	mu      sync.Mutex
	on      bool
	boots   []redfishsim.Boot
	bent    map[string]http.HandlerFunc // by method and path
	changes []string                    // every request but a GET
}

func (s *server) On() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.on
}

func (s *server) SetPower(on bool, boot redfishsim.Boot) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.on = on; on {
		s.boots = append(s.boots, boot)
	}
	return nil
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	route := r.Method + " " + r.URL.Path
	bent := s.bent[route]
	if r.Method != http.MethodGet {
		s.changes = append(s.changes, route)
	}
	s.mu.Unlock()
	if bent == nil {
		bent = s.sim.ServeHTTP
	}
	bent(w, r)
}

func newServer(t *testing.T, vendor redfishsim.Vendor, start func(*httptest.Server)) *server {
	s := &server{bent: map[string]http.HandlerFunc{}}
	s.sim = redfishsim.New(s, redfishsim.Options{Username: username, Password: password, Vendor: vendor})
	s.Server = httptest.NewUnstartedServer(s)
	s.Config.ErrorLog = log.New(io.Discard, "", 0)
	start(s.Server)
	t.Cleanup(s.Close)
	return s
}

func serve(t *testing.T, vendor redfishsim.Vendor) *server {
	return newServer(t, vendor, (*httptest.Server).Start)
}

func (s *server) login(path string) Config {
	return login(strings.NewReplacer("https:", "redfish:", "http:", "redfish+http:").Replace(s.URL) + path)
}

func (s *server) bend(route string, h http.HandlerFunc) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.bent[route] = h
}

func (s *server) answer(route string, status int, body string) {
	s.bend(route, func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	})
}

// rewrite replaces text in the simulator's answer.
func (s *server) rewrite(route, old, replacement string) {
	s.bend(route, func(w http.ResponseWriter, r *http.Request) {
		answer := httptest.NewRecorder()
		s.sim.ServeHTTP(answer, r)
		w.WriteHeader(answer.Code)
		_, _ = io.WriteString(w, strings.ReplaceAll(answer.Body.String(), old, replacement))
	})
}

// direct asks the simulator, as another user of the BMC would.
func (s *server) direct(method, path, body string) []byte {
	r, w := httptest.NewRequest(method, path, strings.NewReader(body)), httptest.NewRecorder()
	r.SetBasicAuth(username, password)
	s.sim.ServeHTTP(w, r)
	return w.Body.Bytes()
}

func (s *server) takeChanges() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	changes := s.changes
	s.changes = nil
	return changes
}

func (s *server) wantNoChangeBy(t *testing.T, call func()) {
	t.Helper()
	s.takeChanges()
	call()
	if changes := s.takeChanges(); changes != nil {
		t.Errorf("sent %q", changes)
	}
}

func (s *server) wantBoots(t *testing.T, want ...redfishsim.Boot) {
	t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	if diff := cmp.Diff(want, s.boots); diff != "" {
		t.Errorf("boots (-want +got):\n%s", diff)
	}
}

func (s *server) wantSessions(t *testing.T, want int) {
	t.Helper()
	var sessions struct{ Members []struct{} }
	must(t, json.Unmarshal(s.direct("GET", sessionsPath, ""), &sessions))
	if len(sessions.Members) != want {
		t.Errorf("%d sessions are open, want %d", len(sessions.Members), want)
	}
}

const (
	sessionsPath = "/redfish/v1/SessionService/Sessions"
	systemPath   = "/redfish/v1/Systems/1"
	resetPath    = systemPath + "/Actions/ComputerSystem.Reset"
	insertPath   = systemPath + "/VirtualMedia/CD1/Actions/VirtualMedia.InsertMedia"
)
