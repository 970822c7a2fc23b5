package source

import (
	"crypto/sha256"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"

	"slipway.dev/slipway/internal/artifact"
	"slipway.dev/slipway/internal/egress"
	"slipway.dev/slipway/internal/spec"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func packaged(t *testing.T, version string) []byte {
	return must(os.ReadFile(must(chartutil.Save(&chart.Chart{Metadata: &chart.Metadata{APIVersion: "v2", Name: "web", Version: version}}, t.TempDir()))))
}

// newFetcher has a login for the server, which speaks plain HTTP.
func newFetcher(t *testing.T, server *httptest.Server) Fetcher {
	c := &spec.Cluster{Registries: map[string]spec.Registry{
		server.Listener.Addr().String(): {InsecurePlainHTTP: true, Access: spec.Access{Username: "me", Password: spec.Literal("pw")}},
	}}
	return Fetcher{Cache: &artifact.Cache{Dir: t.TempDir(), Egress: egress.New(c)}}
}

func TestChartFromARepository(t *testing.T) {
	data := packaged(t, "v1.0.0")
	files := map[string]string{"/repo/files/web.tgz": string(data), "/repo/page.tgz": "<html>", "/m.yaml": yamlMap("a"), "/repo/index.yaml": fmt.Sprintf(`entries:
  web:
  - {version: 2.0.0, urls: [files/web.tgz], digest: "%064d"}
  - {version: v1.0.0, urls: [files/web.tgz], digest: "%x"}
  - {version: 0.9.0, urls: ["file:///web.tgz"]}
`, 0, sha256.Sum256(data))}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		text, found := files[strings.TrimPrefix(req.URL.Path, "/charts.example.com")]
		if _, password, _ := req.BasicAuth(); password != "pw" {
			w.WriteHeader(http.StatusUnauthorized)
		} else if !found {
			w.WriteHeader(http.StatusNotFound)
		}
		_, _ = io.WriteString(w, text)
	}))
	defer server.Close()
	f, repo := newFetcher(t, server), spec.Location(server.URL+"/repo")
	f.Cache.Mirror = server.URL
	good := spec.Chart{URL: repo, Name: "web", Version: "1.0.0"}
	for _, c := range []struct {
		chart    spec.Chart
		upstream bool
		want     string
	}{
		{good, false, "web v1.0.0"},
		{spec.Chart{URL: repo + "/files/web.tgz"}, false, "web v1.0.0"},
		{spec.Chart{URL: "https://charts.example.com/repo/", Name: "web", Version: "1.0.0"}, true, "web v1.0.0"},
		{spec.Chart{URL: repo, Name: "web", Version: "2.0.0"}, false, "SHA-256"},
		{spec.Chart{URL: repo, Name: "web", Version: "3.0.0"}, false, "no version 3.0.0 of web; it has 2.0.0, v1.0.0, 0.9.0"},
		{spec.Chart{URL: repo, Name: "web", Version: "0.9.0"}, false, "no usable URL"},
		{spec.Chart{URL: repo, Name: "site", Version: "1.0.0"}, false, "no chart site; set chart.name to one of its own: web"},
		{spec.Chart{URL: repo + "/files", Name: "web", Version: "1.0.0"}, false, "is not a chart repository"},
		{spec.Chart{URL: repo + "/page.tgz"}, false, "not a usable chart"},
	} {
		got, err := f.Chart(t.Context(), c.chart, c.upstream)
		if err == nil && got.Name+" "+got.Version != c.want || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%v: got %v, %v; want %q", c.chart, got, err, c.want)
		}
	}
	manifest := spec.Download{URL: spec.Location(server.URL + "/m.yaml"), SHA256: fmt.Sprintf("%x", sha256.Sum256([]byte(yamlMap("a"))))}
	if objects, err := f.Manifest(t.Context(), manifest); err != nil || len(objects) != 1 {
		t.Errorf("a manifest: %v, %v", objects, err)
	}

	server.Close()
	other := Fetcher{Cache: &artifact.Cache{Dir: t.TempDir()}, Kept: f.Cache.Dir}
	for _, f := range []Fetcher{f, other} {
		if _, err := f.Chart(t.Context(), good, false); err != nil {
			t.Errorf("from the cache: %v", err)
		}
	}
}

func TestSignedChartFromARegistry(t *testing.T) {
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	repository := server.Listener.Addr().String() + "/charts/web"
	image := must(mutate.AppendLayers(empty.Image,
		static.NewLayer([]byte("signature"), "application/vnd.cncf.helm.chart.provenance.v1.prov"),
		static.NewLayer(packaged(t, "1.0.0+7"), "application/vnd.cncf.helm.chart.content.v1.tar+gzip")))
	if err := remote.Write(must(name.ParseReference(repository+":1.0.0_7")), image); err != nil {
		t.Fatal(err)
	}
	at := spec.Location("oci://" + repository)
	for _, c := range []spec.Chart{{URL: at, Version: "1.0.0+7"}, {URL: at + ":1.0.0_7"}, {URL: at + spec.Location("@"+must(image.Digest()).String())}} {
		if got, err := newFetcher(t, server).Chart(t.Context(), c, false); err != nil || got.Version != "1.0.0+7" {
			t.Errorf("%v: got %v, %v", c, got, err)
		}
	}
}
