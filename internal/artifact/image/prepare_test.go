package image

import (
	"context"
	"crypto/sha512"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"slipway.dev/slipway/internal/artifact"
)

// recorder keeps the last progress of each stage.
type recorder struct {
	stages     []string
	progress   map[string][2]int64
	onProgress func()
}

func (r *recorder) Waiting(what string) { r.stages = append(r.stages, what) }

func (r *recorder) Progress(done, total int64) {
	if r.progress == nil {
		r.progress = map[string][2]int64{}
	}
	stage, _, _ := strings.Cut(r.stages[len(r.stages)-1], " ")
	r.progress[stage] = [2]int64{done, total}
	if r.onProgress != nil {
		r.onProgress()
	}
}

func TestLifeOfAPreparedImage(t *testing.T) {
	dir, raw := newDisk(t)
	server := httptest.NewServer(http.FileServer(http.Dir(dir)))
	defer server.Close()
	digest := fmt.Sprintf("%x", sha512.Sum512(raw))
	source := artifact.Source{URL: server.URL + "/raw?signature=secret", SHA512: strings.ToUpper(digest)}
	run := func() (Prepared, *recorder) {
		t.Helper()
		r := new(recorder)
		p, err := Prepare(t.Context(), &artifact.Cache{Dir: filepath.Join(dir, "cache")}, source, r)
		check(t, err)
		wantDisk(t, p, raw)
		return p, r
	}

	p, r := run()
	whole := [2]int64{int64(len(raw)), int64(len(raw))}
	stages := []string{"download of " + server.URL + "/raw", "conversion of " + server.URL + "/raw", ""}
	if p.Checksum != "sha512:"+digest || !slices.Equal(r.stages, stages) || r.progress["download"] != whole || r.progress["conversion"] != whole {
		t.Errorf("got %+v with %+v", p, r)
	}

	server.Close()
	if again, r := run(); again != p || r.progress != nil {
		t.Errorf("the second run got %+v with %+v", again, r)
	}
	for _, damaged := range []string{p.Path, filepath.Join(dir, "cache", "v1", "derived", "raw-zstd-1", sum(raw))} {
		check(t, os.Truncate(damaged, 20))
		if again, r := run(); again != p || r.progress["conversion"] != whole {
			t.Errorf("with %s damaged, got %+v with %+v", damaged, again, r)
		}
	}
}

func TestConcurrentCallersAgree(t *testing.T) {
	dir, raw := newDisk(t)
	caches := []*artifact.Cache{{Dir: filepath.Join(dir, "cache")}, {Dir: filepath.Join(dir, "cache")}}
	results := make([]Prepared, 6)
	var wg sync.WaitGroup
	for i := range results {
		wg.Go(func() {
			var err error
			if results[i], err = Prepare(t.Context(), caches[i%2], artifact.Source{URL: filepath.Join(dir, "raw")}, nil); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	if len(slices.Compact(slices.Clone(results))) != 1 || results[0].Checksum != "sha256:"+sum(raw) {
		t.Fatalf("got %+v", results)
	}
	wantDisk(t, results[0], raw)
}

func TestHolesTakeNoMemoryOrSpace(t *testing.T) {
	dir, _ := newDisk(t)
	shell(t, dir, "qemu-img convert -O qcow2 raw out; qemu-img resize out 64G")
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	p, err := prepareIn(t, dir)
	check(t, err)
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; p.RawSize != 64<<30 || p.Size > 16<<20 || allocated > 256<<20 {
		t.Errorf("got %+v, and allocated %d bytes", p, allocated)
	}
}

func TestCancelLeavesNothing(t *testing.T) {
	dir, _ := newDisk(t)
	shell(t, dir, "qemu-img convert -O qcow2 raw out; qemu-img resize out 15T")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := Prepare(ctx, &artifact.Cache{Dir: filepath.Join(dir, "cache")}, artifact.Source{URL: filepath.Join(dir, "out")}, &recorder{onProgress: cancel})
	if files := cachedFiles(t, dir); !errors.Is(err, context.Canceled) || len(files) > 0 {
		t.Errorf("got %v, and the cache holds %q", err, files)
	}
}

func TestFileThatGrowsIsNotFiledUnderItsOldChecksum(t *testing.T) {
	dir, raw := newDisk(t)
	c := &artifact.Cache{Dir: filepath.Join(dir, "cache")}
	path := filepath.Join(dir, "raw")
	file, err := c.GetSource(t.Context(), artifact.Source{URL: path}, nil)
	check(t, err)
	check(t, os.Truncate(path, int64(len(raw))+sectorSize))
	_, err = artifact.Recipe[facts]{Name: "test", Make: convert}.Derive(t.Context(), c, file, nil)
	if err == nil || !strings.Contains(err.Error(), "changed while") {
		t.Errorf("got %v", err)
	}
	p, err := Prepare(t.Context(), c, artifact.Source{URL: path}, nil)
	check(t, err)
	wantDisk(t, p, read(t, path))
}
