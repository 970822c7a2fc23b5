package cache

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
)

func open(t *testing.T) *Cache {
	t.Helper()
	t.Setenv("SLIPWAY_LAB_CACHE", t.TempDir())
	c, err := Open(io.Discard)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestEachRecipeIsBuiltOnce(t *testing.T) {
	c := open(t)
	var builds atomic.Int32
	var wg sync.WaitGroup
	for _, recipe := range []string{"old", "new", "old", "new", "old"} {
		wg.Go(func() {
			dir, err := c.Get(t.Context(), "part", recipe, func(job Job) error {
				builds.Add(1)
				return os.WriteFile(filepath.Join(job.Out, "result"), []byte(recipe), 0o644)
			})
			if err != nil {
				t.Error(err)
			}
			if got, err := os.ReadFile(filepath.Join(dir, "result")); string(got) != recipe {
				t.Errorf("recipe %q gave %q, %v", recipe, got, err)
			}
		})
	}
	wg.Wait()
	if n := builds.Load(); n != 2 {
		t.Errorf("two recipes took %d builds", n)
	}
}

func TestAnUnfinishedBuildIsThrownAway(t *testing.T) {
	c := open(t)
	interrupted := errors.New("interrupted")
	_, err := c.Get(t.Context(), "part", 1, func(job Job) error {
		return errors.Join(os.WriteFile(filepath.Join(job.Out, "half"), nil, 0o644), interrupted)
	})
	if !errors.Is(err, interrupted) {
		t.Fatalf("got %v, want the build's error", err)
	}
	dir, err := c.Get(t.Context(), "part", 1, func(job Job) error {
		return os.WriteFile(filepath.Join(job.Out, "whole"), nil, 0o644)
	})
	if err != nil {
		t.Fatal(err)
	}
	if files, err := os.ReadDir(dir); len(files) != 1 || files[0].Name() != "whole" {
		t.Errorf("the part holds %v, %v; want only the second build's file", files, err)
	}
}
