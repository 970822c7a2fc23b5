package build

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"path"
	"runtime"
	"strings"
	"sync/atomic"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/mikelolasagasti/xz" // a port of XZ Embedded, which takes a third less time than ulikunitz/xz
	"golang.org/x/sync/errgroup"
)

const (
	gzipMagic = "\x1f\x8b"
	xzMagic   = "\xfd7zXZ\x00"
	zstdMagic = "\x28\xb5\x2f\xfd"
)

var errTooLarge = errors.New("it unpacks to more than any real one would")

// decode hands use the content of r, which is plain, gzip, xz or zstd.
func decode(r io.Reader, use func(io.Reader) error) error {
	in := bufio.NewReaderSize(r, 64<<10)
	head, _ := in.Peek(len(xzMagic))
	switch magic := string(head); {
	case strings.HasPrefix(magic, gzipMagic):
		z, err := gzip.NewReader(in)
		if err != nil {
			return err
		}
		return use(z)
	case magic == xzMagic:
		z, err := xz.NewReader(in, 0)
		if err != nil {
			return err
		}
		return use(z)
	case strings.HasPrefix(magic, zstdMagic):
		z, err := zstd.NewReader(in, zstd.WithDecoderConcurrency(1))
		if err != nil {
			return err
		}
		defer z.Close()
		return use(z)
	}
	return use(in)
}

func decodeAll(data []byte) ([]byte, error) {
	var plain bytes.Buffer
	err := decode(bytes.NewReader(data), func(r io.Reader) error {
		_, err := copyAtMost(&plain, r, maxFile)
		return err
	})
	return plain.Bytes(), err
}

// decodeTo writes the content of r to w, on all cores if it is xz in several blocks.
func decodeTo(ctx context.Context, w io.WriterAt, r *io.SectionReader) (int64, error) {
	blocks := splitXZ(r)
	if blocks == nil {
		blocks = []block{{stream: r, size: maxUnpacked}}
	}
	var total atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, b := range blocks {
		group.Go(func() error {
			return decode(b.stream, func(r io.Reader) error {
				n, err := copyAtMost(io.NewOffsetWriter(w, b.offset), cancellable{ctx, r}, b.size)
				total.Add(n)
				return err
			})
		})
	}
	err := group.Wait()
	return total.Load(), err
}

func copyAtMost(w io.Writer, r io.Reader, limit int64) (int64, error) {
	n, err := io.Copy(w, io.LimitReader(r, limit+1))
	if n > limit {
		err = errTooLarge
	}
	return n, err
}

type cancellable struct {
	ctx context.Context
	r   io.Reader
}

func (c cancellable) Read(p []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.r.Read(p)
}

// cutCodec splits a compression suffix, if any, from a file's name.
func cutCodec(name string) (plain, suffix string) {
	switch suffix = path.Ext(name); suffix {
	case ".xz", ".zst", ".gz":
		return strings.TrimSuffix(name, suffix), suffix
	}
	return name, ""
}
