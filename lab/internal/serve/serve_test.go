package serve

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/random"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func get(handler http.Handler, path string) *httptest.ResponseRecorder {
	response := httptest.NewRecorder()
	handler.ServeHTTP(response, httptest.NewRequest(http.MethodGet, path, nil))
	return response
}

func TestMirror(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"a/site/one", "b/site/two", "secret"} {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(name), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	mirror := Mirror([]string{filepath.Join(dir, "a"), filepath.Join(dir, "b")})
	for path, want := range map[string]string{"/site/one": "a/site/one", "/site/two": "b/site/two", "/whoami": "192.0.2.1\n"} {
		if got := get(mirror, path).Body.String(); got != want {
			t.Errorf("%s is %q, want %q", path, got, want)
		}
	}
	for _, path := range []string{"/site/three", "/site", "/..%2fsecret"} {
		if code := get(mirror, path).Code; code != http.StatusNotFound {
			t.Errorf("%s has the status %d", path, code)
		}
	}
}

func TestRegistry(t *testing.T) {
	dir, img := t.TempDir(), must(random.Image(64, 1))
	if err := must(layout.Write(dir, empty.Index)).AppendImage(img); err != nil {
		t.Fatal(err)
	}
	registry := must(Registry(map[string]string{"coredns/coredns:v1": dir}))
	digest, layer := must(img.Digest()).String(), must(img.Layers())[0]

	for path, want := range map[string][]byte{
		"manifests/v1?ns=registry.k8s.io":          must(img.RawManifest()),
		"manifests/" + digest:                      must(img.RawManifest()),
		"blobs/" + must(img.ConfigName()).String(): must(img.RawConfigFile()),
		"blobs/" + must(layer.Digest()).String():   must(io.ReadAll(must(layer.Compressed()))),
	} {
		if got := get(registry, "/v2/coredns/coredns/"+path).Body.String(); got != string(want) {
			t.Errorf("%s is %q, want %q", path, got, want)
		}
	}
	header := get(registry, "/v2/coredns/coredns/manifests/v1").Header()
	if header.Get("Docker-Content-Digest") != digest || header.Get("Content-Type") != string(must(img.MediaType())) {
		t.Errorf("the manifest's header is %v", header)
	}
	if code := get(registry, "/v2/coredns/coredns/manifests/v2").Code; code != http.StatusNotFound {
		t.Errorf("an unknown tag has the status %d", code)
	}
}

func TestDNSKnowsNoName(t *testing.T) {
	conn := must(net.ListenPacket("udp", "127.0.0.1:0"))
	defer func() { _ = conn.Close() }()
	go func() { _ = DNS(conn) }()
	resolver := net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		return net.Dial("udp", conn.LocalAddr().String())
	}}
	_, err := resolver.LookupHost(t.Context(), "name.test.")
	if failure, ok := errors.AsType[*net.DNSError](err); !ok || !failure.IsNotFound {
		t.Errorf("got %v, want no such host", err)
	}
}
