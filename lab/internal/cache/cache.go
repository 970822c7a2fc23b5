// Package cache keeps built folders, each under the digest of the recipe that made it.
package cache

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"time"

	"slipway.dev/slipway/lab/internal/flock"
)

// Cache is a folder of built parts. Goroutines and processes may share one.
type Cache struct {
	dir      string
	mu       sync.Mutex // guards progress
	progress io.Writer
}

// Open returns the cache in $SLIPWAY_LAB_CACHE, or else in the user's cache folder.
// It reports each build to progress.
func Open(progress io.Writer) (*Cache, error) {
	dir := os.Getenv("SLIPWAY_LAB_CACHE")
	if dir == "" {
		base, err := os.UserCacheDir()
		if err != nil {
			return nil, fmt.Errorf("%w; set SLIPWAY_LAB_CACHE to a folder", err)
		}
		dir = filepath.Join(base, "slipway-lab")
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	return &Cache{dir: dir, progress: progress}, nil
}

// Job is the workplace of one build.
type Job struct {
	// Out receives the result. It is renamed afterwards, so nothing in it may refer to its path.
	Out string
	// Scratch is removed afterwards.
	Scratch string
}

// Get returns the folder that build makes from recipe, and calls build only if there is none yet.
// The recipe is any value that encodes as JSON, and must hold all that the result depends on.
func (c *Cache) Get(ctx context.Context, name string, recipe any, build func(Job) error) (string, error) {
	encoded, err := json.Marshal(recipe)
	if err != nil {
		return "", fmt.Errorf("recipe of %s: %w", name, err)
	}
	sum := sha256.Sum256(encoded)
	home := filepath.Join(c.dir, fmt.Sprintf("%s-%x", name, sum[:6]))
	if err := os.MkdirAll(home, 0o755); err != nil {
		return "", err
	}
	unlock, err := flock.Lock(ctx, home)
	if err != nil {
		return "", err
	}
	defer unlock()

	done := filepath.Join(home, "done")
	if _, err := os.Stat(done); err == nil {
		return done, nil
	}
	job := Job{Out: filepath.Join(home, "partial"), Scratch: filepath.Join(home, "scratch")}
	for _, dir := range []string{job.Out, job.Scratch} {
		if err := os.RemoveAll(dir); err != nil {
			return "", err
		}
		if err := os.Mkdir(dir, 0o755); err != nil {
			return "", err
		}
	}
	if err := c.report(name, func() error { return build(job) }); err != nil {
		return "", fmt.Errorf("build %s: %w", name, err)
	}
	if err := os.RemoveAll(job.Scratch); err != nil {
		return "", err
	}
	return done, os.Rename(job.Out, done)
}

// report runs build, and shows that it is alive for as long as it takes.
func (c *Cache) report(name string, build func() error) error {
	start := time.Now()
	say := func(state string) {
		c.mu.Lock()
		defer c.mu.Unlock()
		_, _ = fmt.Fprintf(c.progress, "%-38s %-8s %4.0fs\n", name, state, time.Since(start).Seconds())
	}
	result := make(chan error)
	go func() { result <- build() }()
	for {
		say("building")
		select {
		case err := <-result:
			if err == nil {
				say("built")
			}
			return err
		case <-time.After(30 * time.Second):
		}
	}
}
