package artifact

import (
	"context"
	"encoding/json"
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
//	v1/sha512/     the SHA-256 that belongs to a SHA-512, named by the latter
//	v1/seen/       what a URL without a checksum, or an OCI digest, last gave
//	v1/derived/    what each recipe made of a file, named by the file's digest
//	v1/partial/    files being written
func (c *Cache) path(elem ...string) string {
	return filepath.Join(c.Dir, "v1", filepath.Join(elem...))
}

// cached returns the file that has these sums, if it is there and intact.
func (c *Cache) cached(ctx context.Context, want sums) (File, bool) {
	if want.sha256 == "" && want.sha512 != "" {
		digest, _ := os.ReadFile(c.path("sha512", want.sha512))
		want.sha256 = string(digest)
	}
	if !digestForm.MatchString(want.sha256) {
		return File{}, false
	}
	file, err := verifyFile(ctx, c.path("sha256", want.sha256), want)
	return file, err == nil
}

// store keeps what r holds if it has the sums that are wanted.
func (c *Cache) store(r io.Reader, want sums) (file File, err error) {
	err = c.commit(func(w io.Writer) (_ string, err error) {
		file, err = want.verify(io.TeeReader(r, w))
		file.Path = c.path("sha256", file.SHA256)
		return file.Path, err
	})
	if err == nil && want.sha512 != "" {
		err = c.writeFile(c.path("sha512", want.sha512), []byte(file.SHA256))
	}
	return file, err
}

func (c *Cache) writeFile(path string, data []byte) error {
	return c.commit(func(w io.Writer) (string, error) {
		_, err := w.Write(data)
		return path, err
	})
}

func (c *Cache) writeRecord(path string, record any) error {
	data, err := json.Marshal(record)
	if err != nil {
		return err
	}
	return c.writeFile(path, data)
}

// readRecord reports false for a record that is missing or damaged: either is made again.
func readRecord(path string, record any) bool {
	data, err := os.ReadFile(path)
	return err == nil && json.Unmarshal(data, record) == nil
}

// commit makes a file appear whole at the path that write returns, or not at
// all. It needs no lock, since processes that race write the same bytes, and no
// fsync, since every run checks what it reads.
func (c *Cache) commit(write func(io.Writer) (path string, err error)) error {
	f, err := c.createPartial()
	if err != nil {
		return err
	}
	path, err := write(f)
	err = errors.Join(err, f.Chmod(0o644), f.Close())
	if err == nil {
		err = makeDir(filepath.Dir(path))
	}
	if err == nil {
		err = os.Rename(f.Name(), path)
	}
	if err != nil {
		_ = os.Remove(f.Name())
	}
	return err
}

func (c *Cache) createPartial() (*os.File, error) {
	partial := c.path("partial")
	if err := makeDir(partial); err != nil {
		return nil, err
	}
	sweep(partial)
	f, err := os.CreateTemp(partial, "")
	if err != nil {
		return nil, fmt.Errorf("write to the cache: %w", err)
	}
	return f, nil
}

func makeDir(dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return fmt.Errorf("make the cache folder: %w", err)
	}
	return nil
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
