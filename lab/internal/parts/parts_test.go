package parts

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/validate"

	"slipway.dev/slipway/lab/internal/archive"
	"slipway.dev/slipway/lab/internal/cache"
)

func TestTheMirrorsVersionsAreThePinnedOnes(t *testing.T) {
	pinned, err := source.ReadFile("_source/programs/pinned.mod")
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"containerd/containerd/v2 v" + ContainerdVersion, "containernetworking/plugins v" + CNIPluginsVersion} {
		if !strings.Contains(string(pinned), want) {
			t.Errorf("pinned.mod does not require %s", want)
		}
	}
}

func TestDownloadChecksTheSum(t *testing.T) {
	const program = "a program"
	files := map[string]string{
		"/program": program,
		"/bare":    fmt.Sprintf("%x", sha256.Sum256([]byte(program))),
		"/list":    fmt.Sprintf("%064d  other\n%x  program\n", 0, sha256.Sum256([]byte(program))),
		"/wrong":   fmt.Sprintf("%064d", 0),
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if files[r.URL.Path] == "" {
			w.WriteHeader(http.StatusNotFound)
		}
		_, _ = fmt.Fprint(w, files[r.URL.Path])
	}))
	defer server.Close()

	for sums, want := range map[string]string{"/bare": "<nil>", "/list": "<nil>", "/wrong": "does not list", "/absent": "404"} {
		path := filepath.Join(t.TempDir(), "program")
		err := download(t.Context(), server.URL+"/program", server.URL+sums, path)
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("with %s: got %v, want %s", sums, err, want)
		}
		if got, _ := os.ReadFile(path); err == nil && string(got) != program {
			t.Errorf("with %s: saved %q", sums, got)
		}
	}
}

func TestImagesAreValidAndReproducible(t *testing.T) {
	recipe := image{Cmd: []string{"/run"}, Layers: [][]archive.Entry{
		{{Name: "tmp/", Mode: 0o1777}, {Name: "copy", Source: "parts_test.go"}},
		{{Name: "script", Text: "exit"}, {Name: "run", Link: "script"}},
	}}
	digests := map[string]bool{}
	for range 2 {
		job := cache.Job{Out: t.TempDir(), Scratch: t.TempDir()}
		if err := recipe.write(job); err != nil {
			t.Fatal(err)
		}
		index, err := layout.ImageIndexFromPath(job.Out)
		if err != nil {
			t.Fatal(err)
		}
		if err := validate.Index(index); err != nil {
			t.Error(err)
		}
		sum, err := index.Digest()
		if err != nil {
			t.Fatal(err)
		}
		digests[sum.String()] = true
	}
	if len(digests) != 1 {
		t.Errorf("one recipe gave the digests %v", digests)
	}
}
