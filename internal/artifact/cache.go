package artifact

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"time"
)

// Cache fetches files into Dir. One Cache serves one run: it remembers what it
// has verified. It is safe for concurrent use, and processes may share a Dir.
type Cache struct {
	Dir string
	// Mirror, if set, serves upstream's files as MIRROR/<upstream host>/<path>.
	Mirror string
	// Client is http.DefaultClient if nil, which honours the proxy variables.
	Client *http.Client

	stall, backoff time.Duration // zero: defaultStall, defaultBackoff

	mu      sync.Mutex
	flights map[Ref]*flight
}

// DefaultDir returns SLIPWAY_CACHE_DIR, or else a folder in the user's cache.
func DefaultDir() (string, error) {
	if dir := os.Getenv("SLIPWAY_CACHE_DIR"); dir != "" {
		return dir, nil
	}
	dir, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("find a folder for downloads: %w; set SLIPWAY_CACHE_DIR", err)
	}
	return filepath.Join(dir, "slipway"), nil
}

// URL returns where r comes from, with any password masked. It is empty if r
// or the mirror is invalid; Get then says why.
func (c *Cache) URL(r Ref) string {
	file, _, err := r.locate(c.Mirror)
	if err != nil {
		return ""
	}
	return file.Redacted()
}

// Get returns r's file, checked against its published checksum. Callers that
// ask for the same Ref share one download, which lasts while any of them waits.
//
// progress may be nil. It is called on the caller's goroutine, and only if
// there is a download; total is 0 if the server doesn't tell.
func (c *Cache) Get(ctx context.Context, r Ref, progress func(done, total int64)) (File, error) {
	if err := ctx.Err(); err != nil {
		return File{}, fmt.Errorf("get %s: %w", r, err)
	}
	f, verified := c.join(ctx, r)
	if verified {
		return f.file, nil
	}
	defer c.leave(r, f)
	file, err := f.wait(ctx, progress)
	if err != nil {
		return File{}, fmt.Errorf("get %s: %w", r, err)
	}
	return file, nil
}

func (c *Cache) obtain(ctx context.Context, r Ref, progress func(done, total int64)) (File, error) {
	if c.Dir == "" {
		return File{}, errors.New("no cache folder is set")
	}
	source, checksum, err := r.locate(c.Mirror)
	if err != nil {
		return File{}, err
	}
	digest, err := c.publishedDigest(ctx, source, checksum)
	if err != nil {
		return File{}, err
	}
	path := c.path("sha256", digest)
	if file, err := hashFile(path); err == nil && file.SHA256 == digest {
		return file, nil
	}
	return c.download(ctx, source, File{Path: path, SHA256: digest}, progress)
}

// download puts source at want.Path if it has the digest want.SHA256.
func (c *Cache) download(ctx context.Context, source *url.URL, want File, progress func(done, total int64)) (File, error) {
	err := c.fetch(ctx, source, attempts, func(body io.Reader, total int64) error {
		return c.commit(want.Path, func(w io.Writer) error {
			progress(0, total)
			got, size, err := digestOf(io.TeeReader(body, &meter{w: w, total: total, report: progress}))
			if err != nil {
				return err
			}
			if got != want.SHA256 {
				return fmt.Errorf("checksum mismatch: the file has SHA-256 %s, but %s is published", got, want.SHA256)
			}
			want.Size = size
			return nil
		})
	})
	return want, err
}

// meter reports how much has been written through it.
type meter struct {
	w           io.Writer
	done, total int64
	report      func(done, total int64)
}

func (m *meter) Write(p []byte) (int, error) {
	n, err := m.w.Write(p)
	m.done += int64(n)
	m.report(m.done, m.total)
	return n, err
}
