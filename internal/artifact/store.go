package artifact

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"
)

// abandonedAfter is how long a partial file must lie untouched to count as
// left by a killed run. A live download writes far more often.
const abandonedAfter = time.Hour

// path names a file in the cache, whose folders are:
//
//	v1/sha256/     files, named by their digest
//	v1/published/  the digest last published for a URL, named by the URL's digest
//	v1/partial/    files being written
func (c *Cache) path(elem ...string) string {
	return filepath.Join(c.Dir, "v1", filepath.Join(elem...))
}

// commit makes path appear whole, or not at all. It needs no lock, since
// processes that race write the same bytes, and no fsync, since every run
// checks what it reads.
func (c *Cache) commit(path string, write func(io.Writer) error) error {
	partial := c.path("partial")
	for _, dir := range []string{partial, filepath.Dir(path)} {
		if err := os.MkdirAll(dir, 0o755); err != nil {
			return fmt.Errorf("make the cache folder: %w", err)
		}
	}
	sweep(partial)
	f, err := os.CreateTemp(partial, "")
	if err != nil {
		return fmt.Errorf("write to the cache: %w", err)
	}
	err = errors.Join(write(f), f.Chmod(0o644), f.Close())
	if err == nil {
		err = os.Rename(f.Name(), path)
	}
	if err != nil {
		_ = os.Remove(f.Name())
	}
	return err
}

// sweep removes abandoned files. A failure costs only disk space.
func sweep(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, e := range entries {
		if info, err := e.Info(); err == nil && time.Since(info.ModTime()) > abandonedAfter {
			_ = os.Remove(filepath.Join(dir, e.Name()))
		}
	}
}

func hashFile(path string) (File, error) {
	f, err := os.Open(path)
	if err != nil {
		return File{}, err
	}
	defer func() { _ = f.Close() }()
	digest, size, err := digestOf(f)
	if err != nil {
		return File{}, err
	}
	return File{Path: path, SHA256: digest, Size: size}, nil
}

func digestOf(r io.Reader) (digest string, size int64, err error) {
	h := sha256.New()
	size, err = io.Copy(h, r)
	return hex.EncodeToString(h.Sum(nil)), size, err
}
