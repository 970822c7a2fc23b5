package image

import (
	"bytes"
	"compress/bzip2"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/mikelolasagasti/xz"
)

const (
	// magicSize is enough to tell all codecs and qcow2 apart.
	magicSize = 6
	// maxSourceWindow allows every preset of xz and zstd, and zstd --long up to 28.
	maxSourceWindow = 256 << 20
)

// codec is a kind of compression. Each reads on through files that hold several streams.
type codec struct {
	name      string
	newReader func(io.Reader) (io.ReadCloser, error)
}

var (
	gzipCodec  = &codec{"gzip", func(r io.Reader) (io.ReadCloser, error) { return gzip.NewReader(r) }}
	bzip2Codec = &codec{"bzip2", func(r io.Reader) (io.ReadCloser, error) { return io.NopCloser(bzip2.NewReader(r)), nil }}
	// This xz reader knows the branch filters, bounds its memory, and is quick on runs of zeros.
	xzCodec = &codec{"xz", func(r io.Reader) (io.ReadCloser, error) {
		z, err := xz.NewReader(r, maxSourceWindow)
		return io.NopCloser(z), err
	}}
	zstdCodec   = zstdWithin(maxSourceWindow)
	fittingZstd = zstdWithin(MaxWindow)
)

func zstdWithin(window uint64) *codec {
	return &codec{"zstd", func(r io.Reader) (io.ReadCloser, error) {
		z, err := zstd.NewReader(r, zstd.WithDecoderMaxWindow(window))
		if err != nil {
			return nil, err
		}
		return z.IOReadCloser(), nil
	}}
}

// codecOf is nil for a file that is not compressed in one of the four ways.
func codecOf(head []byte) *codec {
	has := func(magic string) bool { return bytes.HasPrefix(head, []byte(magic)) }
	// pzstd starts with a skippable frame.
	skippable := len(head) >= 4 && head[0]&0xf0 == 0x50 && string(head[1:4]) == "\x2a\x4d\x18"
	switch {
	case has("\x1f\x8b\x08"):
		return gzipCodec
	case has("BZh"):
		return bzip2Codec
	case has("\xfd7zXZ\x00"):
		return xzCodec
	case has("\x28\xb5\x2f\xfd"), skippable:
		return zstdCodec
	}
	return nil
}

// open returns the content of r. Its only bare io.EOF is the proper end.
func (c *codec) open(r io.Reader) (io.ReadCloser, error) {
	z, err := c.newReader(r)
	if err != nil {
		return nil, c.explain(err)
	}
	read := func(p []byte) (int, error) {
		n, err := z.Read(p)
		if err != nil && err != io.EOF { //nolint:errorlint // a wrapped one is an early end
			err = c.explain(err)
		}
		return n, err
	}
	return struct {
		io.Reader
		io.Closer
	}{readerFunc(read), z}, nil
}

func (c *codec) explain(err error) error {
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, xz.ErrBuf):
		return fmt.Errorf("it is truncated: its %s data ends early", c.name)
	case isWindowError(err), errors.Is(err, xz.ErrMemlimit):
		return fmt.Errorf("it takes more than %d MiB to unpack (%w); compress it with a smaller window or dictionary", maxSourceWindow>>20, err)
	}
	return fmt.Errorf("its %s data is damaged: %w", c.name, err)
}

func isWindowError(err error) bool {
	return errors.Is(err, zstd.ErrWindowSizeExceeded) || errors.Is(err, zstd.ErrDecoderSizeExceeded)
}
