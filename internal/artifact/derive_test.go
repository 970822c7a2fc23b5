package artifact

import (
	"context"
	"errors"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"testing"
)

func TestProcessesWaitForOneDerivation(t *testing.T) {
	dir, from := t.TempDir(), File{SHA256: sum("source")}
	var made atomic.Int32
	otherWaits := make(chan struct{})
	recipe := Recipe[int]{"test-1", func(_ context.Context, _ File, w Workspace) (Derived[int], error) {
		if made.Add(1) == 1 {
			<-otherWaits
		}
		file, err := w.Store(func(w io.Writer) error {
			_, err := io.WriteString(w, content)
			return err
		})
		return Derived[int]{file, 7}, err
	}}
	release := sync.OnceFunc(func() { close(otherWaits) })
	derive := func() {
		d, err := recipe.Derive(t.Context(), &Cache{Dir: dir}, from, func(_, _ int64) { release() })
		if err != nil || d.Facts != 7 || d.File.SHA256 != sum(content) {
			t.Errorf("got %+v, %v", d, err)
		}
	}
	var wg sync.WaitGroup
	wg.Go(derive)
	wg.Go(derive)
	wg.Wait()
	if made.Load() != 1 {
		t.Errorf("made %d times", made.Load())
	}
	recipe.Name = "test-2"
	if derive(); made.Load() != 2 {
		t.Error("a new version of the recipe took the old result")
	}
}

func TestFailedDerivationLeavesNothing(t *testing.T) {
	c, broken := &Cache{Dir: t.TempDir()}, errors.New("broken")
	_, err := Recipe[int]{"test-1", func(_ context.Context, _ File, w Workspace) (d Derived[int], err error) {
		d.File, err = w.Store(func(w io.Writer) error {
			_, _ = io.WriteString(w, content)
			return broken
		})
		return d, err
	}}.Derive(t.Context(), c, File{SHA256: sum("source")}, nil)
	partial, _ := os.ReadDir(c.path("partial"))
	files, _ := os.ReadDir(c.path("sha256"))
	if !errors.Is(err, broken) || len(partial)+len(files) > 0 {
		t.Errorf("got %v, and left %v %v", err, partial, files)
	}
}
