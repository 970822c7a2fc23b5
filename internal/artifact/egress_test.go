package artifact

import (
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"

	"slipway.dev/slipway/internal/egress"
	"slipway.dev/slipway/internal/egress/egresstest"
	"slipway.dev/slipway/internal/spec"
)

func cacheFor(t *testing.T, proxy *egresstest.Proxy, registries map[string]spec.Registry) *Cache {
	c := &spec.Cluster{Proxy: spec.Proxy{HTTP: spec.Literal(proxy.URL)}, Registries: registries}
	return &Cache{Dir: t.TempDir(), Egress: egress.New(c), backoff: 1}
}

func TestReleaseFilesThroughAProxy(t *testing.T) {
	server, ca := egresstest.TLS(t, egresstest.Basic(newMirror(t, whole).Config.Handler))
	access := egresstest.Login()
	access.CA = ca
	c := cacheFor(t, egresstest.NewProxy(t, server), map[string]spec.Registry{"files.example.com": {Access: access}})
	c.Mirror = "https://files.example.com"
	file, err := c.Get(t.Context(), kubeadm, nil)
	check(t, err)
	if file.SHA256 != sum(content) {
		t.Errorf("got %+v", file)
	}
}

func TestADownloadsOwnSettingsWin(t *testing.T) {
	r := newRegistry(t)
	r.push(t, oras(t, "disk.raw", content))
	mux := http.NewServeMux()
	mux.Handle("/v2/", r.handler)
	mux.HandleFunc("/disk.raw", func(w http.ResponseWriter, req *http.Request) { whole(w, req, 0) })
	server, ca := egresstest.TLS(t, egresstest.Basic(mux))
	pem, err := os.ReadFile(string(ca))
	check(t, err)
	wrong := map[string]spec.Registry{"r.example.com": {Access: spec.Access{Username: "x", Password: spec.Literal("y"), CA: "/nowhere"}}}
	for _, url := range []string{"https://r.example.com/disk.raw", "oci://r.example.com/os/disk:raw.gz"} {
		c, s := cacheFor(t, egresstest.NewProxy(t, server), wrong), Source{URL: url, SHA256: sum(content), CA: pem}
		_, err := c.GetSource(t.Context(), s, nil)
		wantError(t, err, "401", "under registries")
		s.Username, s.Password = "robot", "hunter2"
		wantSource(t, c, s, content)
	}
}

func TestPullFromMirrors(t *testing.T) {
	for kind, guard := range map[string]func(http.Handler) http.Handler{"basic": egresstest.Basic, "bearer": egresstest.Bearer} {
		t.Run(kind, func(t *testing.T) {
			r := newRegistry(t)
			r.push(t, oras(t, "disk.raw", content))
			server, ca := egresstest.TLS(t, guard(r.handler))
			login := egresstest.Login()
			login.CA = ca
			lacking := spec.Mirror{URL: "https://lacking.example.com/v2/other", Access: login}
			having := spec.Mirror{URL: "https://having.example.com/v2/os", Access: login}
			anonymous := spec.Mirror{URL: having.URL, Access: spec.Access{CA: ca}}
			for name, c := range map[string]struct {
				registry     spec.Registry
				image, tried string
				fails        bool
			}{
				"the second mirror":        {spec.Registry{Mirrors: []spec.Mirror{lacking, having}}, "disk", "having lacking", false},
				"the registry last":        {spec.Registry{Mirrors: []spec.Mirror{lacking}, Access: login}, "os/disk", "lacking r", false},
				"mirrors only":             {spec.Registry{Mirrors: []spec.Mirror{lacking}, Access: login, MirrorsOnly: true}, "os/disk", "lacking", true},
				"no login but its own one": {spec.Registry{Mirrors: []spec.Mirror{anonymous}, Access: login, MirrorsOnly: true}, "disk", "having", true},
			} {
				proxy := egresstest.NewProxy(t, server)
				cache := cacheFor(t, proxy, map[string]spec.Registry{"r.example.com": c.registry})
				s := Source{URL: "oci://r.example.com/" + c.image + ":raw.gz", SHA256: sum(content)}
				if c.fails {
					s.Username, s.Password = "robot", "hunter2"
					_, err := cache.GetSource(t.Context(), s, nil)
					wantError(t, err, c.registry.Mirrors[0].URL)
				} else {
					wantSource(t, cache, s, content)
				}
				if want := strings.Fields(strings.ReplaceAll(c.tried+" ", " ", ".example.com:443 ")); !slices.Equal(proxy.Hosts(), want) {
					t.Errorf("%s: tried %s, want %s", name, proxy.Hosts(), want)
				}
			}
		})
	}
}

func TestPullASignedChart(t *testing.T) {
	chart, err := mutate.AppendLayers(empty.Image,
		static.NewLayer([]byte("signature"), "application/vnd.cncf.helm.chart.provenance.v1.prov"), static.NewLayer([]byte(content), helmChart))
	check(t, err)
	r := newRegistry(t)
	tag, _ := r.push(t, chart)
	wantSource(t, r.run(), Source{URL: tag, InsecureSkipChecksum: true}, content)
}
