package modules

import (
	"compress/gzip"
	"io"

	"github.com/klauspost/compress/zstd"
	"github.com/mikelolasagasti/xz"
)

// codecs names a file's ending as /sys/module/compression does.
var codecs = map[string]string{".xz": "xz", ".zst": "zstd", ".gz": "gzip"}

// unpack is for a kernel that can't do it itself.
func unpack(r io.Reader, codec string) (_ []byte, err error) {
	switch codec {
	case "xz":
		r, err = xz.NewReader(r, xz.DefaultDictMax)
	case "gzip":
		r, err = gzip.NewReader(r)
	case "zstd":
		var d *zstd.Decoder
		if d, err = zstd.NewReader(r, zstd.WithDecoderConcurrency(1)); err == nil {
			defer d.Close()
		}
		r = d
	}
	if err != nil {
		return nil, err
	}
	return io.ReadAll(r)
}
