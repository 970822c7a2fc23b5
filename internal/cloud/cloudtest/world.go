// Package cloudtest has fakes of the three clouds, on loopback, for the real SDKs to talk to.
package cloudtest

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"slipway.dev/slipway/internal/cloud/access"
	"slipway.dev/slipway/internal/spec"
)

// VM is an instance in any of the clouds. Its name suits all three.
type VM struct {
	Name, Address, Public string
	Tags                  map[string]string
	// ScaledBy names the group that has started it.
	ScaledBy string
	Stopped  bool
}

// Balancer forwards one port to the API.
type Balancer struct {
	Name, Address string
	Port          int
	Tags          map[string]string
}

// World is what a cloud holds, and how it misbehaves. Change it only between calls.
type World struct {
	VMs       []VM
	Balancers []Balancer
	// Self is the index of the VM that the metadata service speaks for.
	Self int

	// Throttle is how many of the next requests are too many. FailFrom makes every page from that item on fail.
	Throttle, FailFrom int
	// Down fails every request, and Unreachable is a zone or group that can't be listed.
	Down, Unreachable bool
	// NoLogin makes the login server refuse, and Life is that of the logins that it gives.
	NoLogin bool
	Life    time.Duration
	// Pages counts those after a first one.
	Pages int

	mu     sync.Mutex
	logins []string
	issued int
}

// Lapse makes the cloud refuse every login that it has given so far.
func (w *World) Lapse() { w.Change(func() { w.logins = nil }) }

// Change is for edits after a call that failed, which may have left a request on its way.
func (w *World) Change(edit func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	edit()
}

// Cloud is a running fake.
type Cloud struct {
	*World
	// Section is the cloud section of a cluster file for it.
	Section string
	// ID gives a VM's provider ID.
	ID        func(VM) string
	transport *http.Transport
}

// Account leads to the fake, and can dial nothing else.
func (c Cloud) Account(cluster *spec.Cluster) access.Account {
	return access.Account{Cloud: cluster.Cloud, Transport: c.transport, Pause: time.Millisecond}
}

// Clouds starts each kind, by its provider. Each sets the test's environment to a dummy login.
var Clouds = map[spec.CloudProvider]func(*testing.T, *World) Cloud{spec.AWS: AWS, spec.Azure: Azure, spec.GCP: GCP}

// serve starts the API and the metadata service, and hides the real logins of whoever runs the test.
func (w *World) serve(t *testing.T, secure bool, api, metadata http.HandlerFunc) (apiURL, metadataURL string, _ *http.Transport) {
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		if stem, _, _ := strings.Cut(name, "_"); slices.Contains([]string{"AWS", "AZURE", "GOOGLE", "GCE", "CLOUDSDK", "MSI", "IDENTITY"}, stem) {
			t.Setenv(name, "")
			_ = os.Unsetenv(name)
		}
	}
	t.Setenv("HOME", t.TempDir())
	inTurn := func(h http.HandlerFunc) *httptest.Server {
		s := httptest.NewUnstartedServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
			w.mu.Lock()
			defer w.mu.Unlock()
			h(rw, r)
		}))
		t.Cleanup(s.Close)
		return s
	}
	main, local := inTurn(api), inTurn(metadata)
	if local.Start(); secure {
		main.StartTLS()
	} else {
		main.Start()
	}
	transport := main.Client().Transport.(*http.Transport)
	Confine(transport, main.Listener.Addr().String(), local.Listener.Addr().String())
	return main.URL, local.URL, transport
}

// Confine lets a transport reach only these addresses. It checks at the proxy too, as an SDK may bring its own dialer.
func Confine(t *http.Transport, addresses ...string) {
	check := func(address string) error {
		if !slices.Contains(addresses, address) {
			return fmt.Errorf("%s is not one of the test's own servers", address)
		}
		return nil
	}
	t.Proxy = func(r *http.Request) (*url.URL, error) { return nil, check(r.URL.Host) }
	t.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		if err := check(address); err != nil {
			return nil, err
		}
		return new(net.Dialer).DialContext(ctx, network, address)
	}
}

func (w *World) login() (token string, life time.Duration) {
	w.issued++
	w.logins = append(w.logins, fmt.Sprintf("DUMMY%dLOGIN", w.issued))
	if life = w.Life; life == 0 {
		life = time.Hour
	}
	return w.logins[len(w.logins)-1], life
}

// oauth is the token endpoint of both Microsoft and Google.
func (w *World) oauth(rw http.ResponseWriter) {
	if w.NoLogin {
		reply(rw, http.StatusBadRequest, object{"error": "invalid_grant", "error_description": "the credential has expired"})
		return
	}
	token, life := w.login()
	reply(rw, http.StatusOK, object{"access_token": token, "token_type": "Bearer", "expires_in": int(life.Seconds())})
}

// trouble is what keeps a request from its answer.
type trouble int

const (
	none trouble = iota
	expired
	throttled
	broken
)

func (w *World) trouble(r *http.Request, token string) trouble {
	from, _ := strconv.Atoi(token)
	switch {
	case !slices.ContainsFunc(w.logins, func(login string) bool { return strings.Contains(r.Header.Get("Authorization"), login) }):
		return expired
	case w.Throttle > 0:
		w.Throttle--
		return throttled
	case w.Down || w.FailFrom > 0 && from >= w.FailFrom:
		return broken
	}
	return none
}

const pageSize = 2

// page gives the items from a token on, and the next token.
func page[T any](w *World, items []T, token string) (_ []T, next string) {
	from, _ := strconv.Atoi(token)
	if from > 0 {
		w.Pages++
	}
	if items = items[min(from, len(items)):]; len(items) > pageSize {
		return items[:pageSize], strconv.Itoa(from + pageSize)
	}
	return items, ""
}

// object is JSON written out, so that the fakes share no mistake with the SDKs' types.
type object = map[string]any

func reply(rw http.ResponseWriter, status int, body any) {
	rw.Header().Set("Content-Type", "application/json")
	rw.WriteHeader(status)
	_ = json.NewEncoder(rw).Encode(body)
}

// texts answers with the value of the request's path under prefix, if that is not empty.
func texts(rw http.ResponseWriter, r *http.Request, prefix string, values map[string]string) {
	if value := values[strings.TrimPrefix(r.URL.Path, prefix)]; value != "" {
		_, _ = fmt.Fprint(rw, value)
	} else {
		http.NotFound(rw, r)
	}
}

func writeFile(t *testing.T, content []byte) string {
	path := t.TempDir() + "/login"
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}
