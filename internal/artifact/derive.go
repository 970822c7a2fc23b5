package artifact

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// Derived is a file that was made from another, and what was learned on the way.
type Derived[Facts any] struct {
	File  File
	Facts Facts
}

// Recipe makes one file from another.
type Recipe[Facts any] struct {
	// Name holds a version, to be raised whenever the result or the JSON of Facts changes.
	Name string
	// Make returns either the file that it was given or one from [Workspace.Store].
	Make func(ctx context.Context, from File, w Workspace) (Derived[Facts], error)
}

type derivedKey struct {
	recipe string
	from   File
}

type derivedRecord[Facts any] struct {
	SHA256 string `json:"sha256"`
	Facts  Facts  `json:"facts"`
}

// Derive follows the recipe, unless c holds its intact result for this content. Callers share the
// work as with [Cache.Get], and processes wait for each other.
func (r Recipe[Facts]) Derive(ctx context.Context, c *Cache, from File, progress func(done, total int64)) (Derived[Facts], error) {
	return share(ctx, c, derivedKey{r.Name, from}, progress, func(ctx context.Context, progress func(done, total int64)) (d Derived[Facts], _ error) {
		if c.Dir == "" {
			return d, errNoDir
		}
		path := c.path("derived", r.Name, from.SHA256)
		unlock, err := lock(ctx, path+".lock", func() { progress(0, 0) })
		if err != nil {
			return d, err
		}
		defer unlock()
		var record derivedRecord[Facts]
		if readRecord(path, &record) {
			if record.SHA256 == from.SHA256 {
				return Derived[Facts]{from, record.Facts}, nil
			}
			if file, ok := c.cached(ctx, sums{sha256: record.SHA256}); ok {
				return Derived[Facts]{file, record.Facts}, nil
			}
		}
		if d, err = r.Make(ctx, from, Workspace{progress, c}); err != nil {
			return d, err
		}
		return d, c.writeRecord(path, derivedRecord[Facts]{d.File.SHA256, d.Facts})
	})
}

// Workspace is what a [Recipe] may use of the cache.
type Workspace struct {
	Progress func(done, total int64)
	cache    *Cache
}

// Store keeps what write produces, or nothing if it fails.
func (w Workspace) Store(write func(io.Writer) error) (File, error) {
	r, pipe := io.Pipe()
	finished := make(chan struct{})
	go func() {
		defer close(finished)
		_ = pipe.CloseWithError(write(pipe))
	}()
	file, err := w.cache.store(r, sums{})
	_ = r.Close()
	<-finished
	return file, err
}

// Scratch returns an empty file that is gone once it is closed, also after a crash. It is on the
// cache's file system, since /tmp is often in memory.
func (w Workspace) Scratch() (*os.File, error) {
	f, err := w.cache.createPartial()
	if err != nil {
		return nil, err
	}
	if err := os.Remove(f.Name()); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

// lock only saves double work, so it does without where the file system has no locks.
func lock(ctx context.Context, path string, waiting func()) (unlock func(), _ error) {
	if err := makeDir(filepath.Dir(path)); err != nil {
		return nil, err
	}
	f, err := os.OpenFile(path, os.O_RDONLY|os.O_CREATE, 0o644)
	if err != nil {
		return nil, fmt.Errorf("write to the cache: %w", err)
	}
	unlock = func() { _ = f.Close() }
	for errors.Is(syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK) {
		waiting()
		select {
		case <-time.After(progressEvery):
		case <-ctx.Done():
			unlock()
			return nil, ctx.Err()
		}
	}
	return unlock, nil
}
