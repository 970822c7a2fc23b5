package artifact

import (
	"archive/tar"
	"bufio"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"path"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

func (c *Cache) pullLayer(ctx context.Context, l layer, want sums, progress func(done, total int64)) (File, error) {
	if l.digest.Algorithm != "sha256" {
		return File{}, fmt.Errorf("its layer has a %s digest, and only sha256 is supported", l.digest.Algorithm)
	}
	if l.containerDisk {
		return c.remember(ctx, "disk in "+l.digest.Hex, want, func() (file File, err error) {
			err = c.fetch(ctx, l.request, attempts, func(b *body) (err error) {
				file, err = c.storeDisk(&meter{r: b, total: b.total, report: progress}, l.digest.Hex, want)
				return err
			})
			return file, err
		})
	}
	if want.sha256 != "" && want.sha256 != l.digest.Hex {
		return File{}, mismatch("SHA-256", l.digest.Hex, want.sha256)
	}
	want.sha256 = l.digest.Hex
	if file, ok := c.cached(ctx, want); ok {
		return file, nil
	}
	file, _, err := c.download(ctx, l.request, want, progress)
	return file, err
}

// storeDisk keeps the file in a layer's /disk/, which is where KubeVirt's containerDisks have it.
func (c *Cache) storeDisk(blob io.Reader, digest string, want sums) (File, error) {
	hash := sha256.New()
	buffered := bufio.NewReaderSize(io.TeeReader(blob, hash), 256<<10)
	unpacked, err := unpackLayer(buffered)
	if err != nil {
		return File{}, err
	}
	defer func() { _ = unpacked.Close() }()
	archive := tar.NewReader(unpacked)
	disk, err := nextDisk(archive)
	if errors.Is(err, io.EOF) {
		return File{}, errors.New("it is a container image with no file in /disk/")
	} else if err != nil {
		return File{}, err
	}
	// Runs after the file's last byte, and so before it is committed.
	checkRest := readerFunc(func([]byte) (int, error) {
		if other, err := nextDisk(archive); err == nil {
			return 0, fmt.Errorf("it has more than one file in /disk/: %s and %s", disk, other)
		} else if !errors.Is(err, io.EOF) {
			return 0, err
		}
		if _, err := io.Copy(io.Discard, buffered); err != nil {
			return 0, err
		}
		if got := hex.EncodeToString(hash.Sum(nil)); got != digest {
			return 0, mismatch("SHA-256", got, digest)
		}
		return 0, io.EOF
	})
	return c.store(io.MultiReader(archive, checkRest), want)
}

func nextDisk(archive *tar.Reader) (name string, _ error) {
	for {
		h, err := archive.Next()
		if err != nil {
			return "", err
		}
		if dir, name := path.Split(path.Join("/", h.Name)); dir == "/disk/" && h.Typeflag == tar.TypeReg {
			return name, nil
		}
	}
}

func unpackLayer(r *bufio.Reader) (io.ReadCloser, error) {
	magic, err := r.Peek(4)
	switch {
	case err != nil:
		return nil, err
	case string(magic[:2]) == "\x1f\x8b":
		return gzip.NewReader(r)
	case string(magic) == "\x28\xb5\x2f\xfd":
		// Without goroutines it reads only when asked, so the caller may go on with r.
		d, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1))
		if err != nil {
			return nil, err
		}
		return d.IOReadCloser(), nil
	}
	return io.NopCloser(r), nil
}
