package artifact

import (
	"archive/tar"
	"bytes"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/compression"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// testRegistry is go-containerregistry's, in memory.
type testRegistry struct {
	*mirror
	handler http.Handler
	blobs   atomic.Int32
}

func newRegistry(t *testing.T) *testRegistry {
	r := &testRegistry{handler: registry.New(registry.Logger(log.New(io.Discard, "", 0)))}
	r.mirror = newMirror(t, func(w http.ResponseWriter, req *http.Request, _ int32) {
		if req.Method == http.MethodGet && strings.Contains(req.URL.Path, "/blobs/") {
			r.blobs.Add(1)
		}
		r.handler.ServeHTTP(w, req)
	})
	return r
}

type pushable interface {
	remote.Taggable
	Digest() (v1.Hash, error)
}

// push returns the URLs by tag and by digest.
func (r *testRegistry) push(t *testing.T, content pushable) (tag, digest string) {
	t.Helper()
	repo := r.Listener.Addr().String() + "/os/disk"
	ref, err := name.ParseReference(repo + ":raw.gz")
	check(t, err)
	check(t, remote.Push(ref, content))
	hash, err := content.Digest()
	check(t, err)
	return "oci://" + ref.String(), "oci://" + repo + "@" + hash.String()
}

// oras is what `oras push` makes of files, given as name and content in turn.
func oras(t *testing.T, files ...string) v1.Image {
	img := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), "application/vnd.oci.empty.v1+json")
	for i := 0; i < len(files); i += 2 {
		var err error
		img, err = mutate.Append(img, mutate.Addendum{
			Layer: static.NewLayer([]byte(files[i+1]), types.OCIUncompressedLayer), Annotations: map[string]string{titleAnnotation: files[i]},
		})
		check(t, err)
	}
	return img
}

func container(t *testing.T, codec compression.Compression, paths ...string) v1.Image {
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	check(t, w.WriteHeader(&tar.Header{Name: "disk/", Typeflag: tar.TypeDir}))
	for _, path := range paths {
		check(t, w.WriteHeader(&tar.Header{Name: path, Size: int64(len(content))}))
		_, err := io.WriteString(w, content)
		check(t, err)
	}
	check(t, w.Close())
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(archive.Bytes())), nil }
	layer, err := tarball.LayerFromOpener(open, tarball.WithCompression(codec))
	check(t, err)
	img, err := mutate.AppendLayers(empty.Image, layer)
	check(t, err)
	return img
}

func index(images map[string]v1.Image) v1.ImageIndex {
	var all v1.ImageIndex = empty.Index
	for arch, img := range images {
		all = mutate.AppendManifests(all, mutate.IndexAddendum{Add: img, Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: "linux", Architecture: arch}}})
	}
	return all
}

func TestPull(t *testing.T) {
	for kind, pushed := range map[string]pushable{
		"artifact":             oras(t, "disk.raw", content),
		"beside an untitled":   oras(t, "", "other", "disk.raw", content),
		"containerDisk":        container(t, compression.GZip, "etc/os-release", "./disk/disk.img"),
		"containerDisk, zstd":  container(t, compression.ZStd, "disk/disk.img"),
		"index":                index(map[string]v1.Image{"amd64": oras(t, "a", "other"), "arm64": oras(t, "b", content), "unknown": oras(t, "c", "x")}),
		"index with one entry": index(map[string]v1.Image{"": oras(t, "a", content)}),
	} {
		t.Run(kind, func(t *testing.T) {
			r := newRegistry(t)
			tag, digest := r.push(t, pushed)
			_, err := r.run().GetSource(t.Context(), Source{URL: tag, Arch: "arm64"}, nil)
			wantError(t, err, "no checksum")
			_, err = r.run().GetSource(t.Context(), Source{URL: tag, Arch: "arm64", SHA256: sum("x")}, nil)
			wantError(t, err, sum("x"), sum(content))
			r.wantNoFiles(t)

			r.blobs.Store(0)
			wantSource(t, r.run(), Source{URL: digest, Arch: "arm64"}, content)
			wantSource(t, r.run(), Source{URL: tag, Arch: "arm64", InsecureSkipChecksum: true}, content)
			if n := r.blobs.Load(); n != 1 {
				t.Errorf("%d downloads", n)
			}
			r.Close()
			wantSource(t, r.run(), Source{URL: digest, Arch: "arm64"}, content)
			wantSource(t, r.run(), Source{URL: tag, SHA256: sum(content)}, content)
		})
	}
}

func TestPullRefusesToGuess(t *testing.T) {
	r := newRegistry(t)
	for want, pushed := range map[string]pushable{
		"2 layers: a.raw (sha256:" + sum("a") + ", 1 bytes), b.raw (": oras(t, "a.raw", "a", "b.raw", "b"),
		"no layers":                             oras(t),
		"0 entries for arm64":                   index(map[string]v1.Image{"amd64": oras(t, "a", "a")}),
		"no file in /disk/":                     container(t, compression.GZip, "bin/sh"),
		"more than one file in /disk/: a and b": container(t, compression.GZip, "disk/a", "disk/b"),
	} {
		_, digest := r.push(t, pushed)
		_, err := r.run().GetSource(t.Context(), Source{URL: digest, Arch: "arm64"}, nil)
		wantError(t, err, want)
		r.wantNoFiles(t)
	}
	tag, _ := r.push(t, oras(t, "a.raw", "a", "b.raw", "b"))
	_, err := r.run().GetSource(t.Context(), Source{URL: tag + "x", InsecureSkipChecksum: true}, nil)
	wantError(t, err, "raw.gzx: 404")
	wantSource(t, r.run(), Source{URL: tag, SHA256: sum("b")}, "b")
}

func TestPullChecksWhatTheRegistrySends(t *testing.T) {
	other, err := container(t, compression.GZip, "disk/other").Layers()
	check(t, err)
	for _, route := range []string{"/blobs/", "/manifests/"} {
		for _, pushed := range []pushable{oras(t, "a", content), container(t, compression.GZip, "disk/a")} {
			r := newRegistry(t)
			_, digest := r.push(t, pushed)
			faulty := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
				if !strings.Contains(req.URL.Path, route) {
					r.handler.ServeHTTP(w, req)
				} else if blob, err := other[0].Compressed(); err == nil {
					_, _ = io.Copy(w, blob)
				}
			}))
			t.Cleanup(faulty.Close)
			url := strings.Replace(digest, r.Listener.Addr().String(), faulty.Listener.Addr().String(), 1)
			_, err := r.run().GetSource(t.Context(), Source{URL: url}, nil)
			wantError(t, err, "match")
			r.wantNoFiles(t)
		}
	}
}

func TestPullWithTokenAndCAResumes(t *testing.T) {
	r := newRegistry(t)
	_, digest := r.push(t, oras(t, "a", content))
	server, ca := serveTLS(t, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		_, password, _ := req.BasicAuth()
		switch {
		case req.URL.Path == "/token" && password == "secret":
			_, _ = io.WriteString(w, `{"token": "granted"}`)
		case req.Header.Get("Authorization") != "Bearer granted":
			w.Header().Set("WWW-Authenticate", `Bearer realm="https://`+req.Host+`/token",service="test"`)
			http.Error(w, "wrong password: "+password, http.StatusUnauthorized)
		case strings.Contains(req.URL.Path, "/blobs/"):
			http.ServeContent(&dropping{w, 10_000}, req, "", time.Time{}, strings.NewReader(content))
		default:
			r.handler.ServeHTTP(w, req)
		}
	}))
	s := Source{URL: strings.Replace(digest, r.Listener.Addr().String(), server.Listener.Addr().String(), 1), Username: "me", Password: "old secret"}
	_, err := r.run().GetSource(t.Context(), s, nil)
	wantError(t, err, "certificate")
	s.CA = ca
	_, err = r.run().GetSource(t.Context(), s, nil)
	if wantError(t, err, "401", "credentials"); strings.Contains(err.Error(), "secret") {
		t.Errorf("the password is shown: %v", err)
	}
	s.Password = "secret"
	wantSource(t, r.run(), s, content)
}

type roundTripFunc func(*http.Request) (*http.Response, error)

func (f roundTripFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func TestLoginNeedsTLS(t *testing.T) {
	for url, want := range map[string]bool{"https://registry.test/": true, "http://127.0.0.1:5000/": true, "http://registry.test/": false} {
		sent := false
		req := httptest.NewRequest(http.MethodGet, url, nil)
		req.SetBasicAuth("me", "secret")
		resp, err := loginGuard{roundTripFunc(func(*http.Request) (*http.Response, error) {
			sent = true
			return httptest.NewRecorder().Result(), nil
		})}.RoundTrip(req)
		if err == nil {
			check(t, resp.Body.Close())
		}
		if sent != want || (err == nil) != want {
			t.Errorf("%s: sent %v, %v", url, sent, err)
		}
	}
}
