//go:build linux

package disk

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"slices"
	"strings"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/sync/errgroup"

	"slipway.dev/slipway/internal/installer/wire"
)

// An image takes lookAhead and the chunks of memory, and either their frames or up to twice maxWindow.
const (
	lookAhead = 3 * chunkSize // past a first partition at sector 2048, even with sectors of 4 KiB
	chunkSize = 4 * mib
	chunks    = 4
	maxWindow = 32 * mib
)

// Verify passes on a blob, and fails in place of its end unless it had the right size and checksum.
func Verify(r io.Reader, b wire.Blob) io.Reader {
	return &verifier{r: r, want: b, hash: sha256.New()}
}

type verifier struct {
	r    io.Reader
	want wire.Blob
	hash hash.Hash
	size int64
	err  error
}

func (v *verifier) Read(p []byte) (int, error) {
	if v.err != nil {
		return 0, v.err
	}
	n, err := v.r.Read(p)
	v.hash.Write(p[:n])
	v.size += int64(n)
	switch {
	case v.size > v.want.Size:
		err = fmt.Errorf("the download is longer than its %d bytes", v.want.Size)
	case !errors.Is(err, io.EOF):
	case v.size < v.want.Size:
		err = fmt.Errorf("the download ended after %d of %d bytes", v.size, v.want.Size)
	default:
		if got := hex.EncodeToString(v.hash.Sum(nil)); !strings.EqualFold(got, v.want.SHA256) {
			err = fmt.Errorf("the download's checksum is %s, not %s", got, v.want.SHA256)
		}
	}
	v.err = err
	return n, err
}

// Source is a raw image, compressed with zstd.
type Source struct {
	Blob wire.Blob
	// Reader must fail once the write's context ends.
	Reader io.Reader
	// Progress hears how much of the raw image has been written.
	Progress func(done, total int64)
}

// stream is a Source that is being decoded.
type stream struct {
	Source
	verified io.Reader
	*unpacker
	// head is the start of the image, padded to whole sectors. Nothing in it is verified yet.
	head []byte
}

func openStream(src Source, sector int64) (*stream, error) {
	if src.Blob.RawSize <= 0 {
		return nil, errors.New("the image is empty")
	}
	s := &stream{Source: src, verified: Verify(src.Reader, src.Blob)}
	var err error
	if s.unpacker, err = newUnpacker(s.verified, chunks-1); err != nil {
		return nil, err
	}
	size := min(lookAhead, src.Blob.RawSize)
	s.head = alignedBuffer(roundUp(size, sector))
	for part := range slices.Chunk(s.head[:size], chunkSize) {
		if err := <-s.fill(part); err != nil {
			return nil, s.explain(err)
		}
	}
	return s, nil
}

// explain blames the download if it is at fault, since damage first shows as some error of zstd's.
func (s *stream) explain(err error) error {
	if _, err := io.Copy(io.Discard, s.verified); err != nil {
		return err
	}
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("the image is shorter than its %d bytes", s.Blob.RawSize)
	case errors.Is(err, zstd.ErrWindowSizeExceeded), errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return fmt.Errorf("the image needs over %s to decompress; compress it without zstd's --long or --ultra", formatSize(maxWindow))
	}
	return fmt.Errorf("decompress the image: %w", err)
}

// end verifies the blob, once RawSize bytes have been read.
func (s *stream) end() error {
	switch err := <-s.fill(make([]byte, 1)); {
	case err == nil:
		return fmt.Errorf("the image is longer than its %d bytes", s.Blob.RawSize)
	case !errors.Is(err, io.EOF):
		return s.explain(err)
	}
	_, err := io.Copy(io.Discard, s.verified)
	return err
}

type chunk struct {
	data []byte
	at   int64
	// decoded says when data is there, unless it is nil.
	decoded <-chan error
}

// copyBody writes all but the image's first MiB, and succeeds only if the whole blob is verified.
// The image starts at base. Each chunk goes through edit first.
func (t *Target) copyBody(ctx context.Context, s *stream, base int64, edit func(chunk)) error {
	total := s.Blob.RawSize
	free, full := make(chan []byte, chunks+1), make(chan chunk, chunks+1)
	for range chunks {
		free <- alignedBuffer(chunkSize)
	}
	if len(s.head) > mib {
		full <- chunk{data: s.head[mib:], at: mib}
	}
	group, ctx := errgroup.WithContext(ctx)
	var undecodable error
	group.Go(func() error {
		defer close(full)
		for at := int64(len(s.head)); at < total; at += chunkSize {
			select {
			case <-ctx.Done():
				return context.Cause(ctx)
			case buf := <-free:
				size := min(chunkSize, total-at)
				buf = buf[:roundUp(size, t.sector())]
				clear(buf[size:])
				full <- chunk{buf, at, s.fill(buf[:size])}
			}
		}
		return nil
	})
	group.Go(func() error {
		for c := range full {
			if ctx.Err() != nil {
				break
			}
			if c.decoded != nil {
				if undecodable = <-c.decoded; undecodable != nil {
					return undecodable
				}
			}
			edit(c)
			if err := t.writeSparse(c.data, base+c.at); err != nil {
				return err
			}
			s.Progress(min(c.at+int64(len(c.data)), total), total)
			if c.at >= int64(len(s.head)) {
				free <- c.data[:cap(c.data)]
			}
		}
		return context.Cause(ctx)
	})
	switch err := group.Wait(); {
	case undecodable != nil:
		return s.explain(undecodable)
	case err != nil:
		return err
	}
	return s.end()
}

// writeSparse hands runs of zeros to Zero. Skipping them would let the disk's old bytes show through.
func (t *Target) writeSparse(data []byte, at int64) error {
	const grain = mib
	for len(data) > 0 {
		n := min(grain, len(data))
		zeros := isZero(data[:n])
		for n < len(data) && isZero(data[n:min(n+grain, len(data))]) == zeros {
			n = min(n+grain, len(data))
		}
		var err error
		if zeros {
			err = t.medium.Zero(span{at, at + int64(n)})
		} else {
			_, err = t.medium.WriteAt(data[:n], at)
		}
		if err != nil {
			return fmt.Errorf("at byte %d: %w", at, err)
		}
		data, at = data[n:], at+int64(n)
	}
	return nil
}
