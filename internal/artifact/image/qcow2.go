package image

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/zstd"
	"github.com/lima-vm/go-qcow2reader/image/qcow2"
	"github.com/lima-vm/go-qcow2reader/log"
)

// The limits of QEMU: https://www.qemu.org/docs/master/interop/qcow2.html
const (
	maxClusterBits = 21
	maxL1Entries   = 4 << 20
	maxSnapshots   = 1 << 16
)

const flattenAdvice = "make a standalone copy with `qemu-img convert -O qcow2`"

func isQcow2(head []byte) bool { return bytes.HasPrefix(head, []byte(qcow2.Magic)) }

// qcow2Chunks reads the disk that a qcow2 file stands for.
func qcow2Chunks(file io.ReaderAt, fileSize int64, progress func(done, total int64)) (chunks, error) {
	if err := checkQcow2(file, fileSize); err != nil {
		return nil, err
	}
	setUpQcow2()
	img, err := qcow2.Open(file, nil)
	if err != nil {
		return nil, explainQcow2(err)
	}
	if err := img.Readable(); err != nil {
		return nil, fmt.Errorf("this kind of qcow2 is not supported: %w; %s", err, flattenAdvice)
	}
	var offset int64
	return func(buf []byte) ([]byte, error) {
		start, n := offset, min(chunkSize, img.Size()-offset)
		offset += n
		progress(offset, img.Size())
		extent, err := img.Extent(start, n)
		if err != nil {
			return nil, explainQcow2(err)
		}
		if extent.Zero && extent.Length == n || n == 0 {
			return zeros[:n], nil
		}
		// At the disk's end, a full read comes with io.EOF.
		if got, err := img.ReadAt(buf[:n], start); int64(got) != n {
			return nil, explainQcow2(err)
		}
		return buf[:n], nil
	}, nil
}

// checkQcow2 comes before the library sees the file: that would open a backing file, which may
// be any file of the workstation, and allocate whatever the header asks for.
func checkQcow2(file io.ReaderAt, fileSize int64) error {
	var h struct {
		qcow2.HeaderFieldsV2
		Incompatible uint64
	}
	if err := binary.Read(io.NewSectionReader(file, 0, fileSize), binary.BigEndian, &h); err != nil {
		return explainQcow2(err)
	}
	has := func(bit int) bool { return h.Version == 3 && h.Incompatible&(1<<bit) != 0 }
	switch {
	case h.Version != 2 && h.Version != 3:
		return fmt.Errorf("it is a qcow image of version %d, and only 2 and 3 are supported; %s", h.Version, flattenAdvice)
	case h.BackingFileOffset != 0:
		return errors.New("it is a qcow2 image with a backing file; " + flattenAdvice)
	case has(qcow2.IncompatibleFeaturesExternalDataFileBit):
		return errors.New("it is a qcow2 image with an external data file; " + flattenAdvice)
	case h.CryptMethod != qcow2.CryptMethodNone:
		return errors.New("it is an encrypted qcow2 image; decrypt it with `qemu-img convert`")
	case has(qcow2.IncompatibleFeaturesCorruptBit):
		return errors.New("it is a qcow2 image that is marked as corrupt; see `qemu-img check`")
	case h.Size == 0:
		return errEmpty
	case h.Size > maxRawSize:
		return errTooLarge
	case h.ClusterBits < 9 || h.ClusterBits > maxClusterBits || h.L1Size > maxL1Entries || h.NbSnapshots > maxSnapshots:
		return errors.New("its qcow2 header is damaged")
	}
	return nil
}

func explainQcow2(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("it is truncated: its qcow2 tables point past the end of the file")
	}
	return fmt.Errorf("its qcow2 data is damaged: %w", err)
}

// setUpQcow2 makes the library's settings, which are global.
var setUpQcow2 = sync.OnceFunc(func() {
	log.SetWarnFunc(nil) // it would write over the progress display
	qcow2.SetDecompressor(qcow2.CompressionTypeZlib, pooled(func() (resettable, error) { return inflater{flate.NewReader(nil)}, nil }))
	qcow2.SetDecompressor(qcow2.CompressionTypeZstd, pooled(func() (resettable, error) {
		return zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(MaxWindow))
	}))
})

type resettable interface {
	io.Reader
	Reset(io.Reader) error
}

type inflater struct{ io.Reader }

func (i inflater) Reset(r io.Reader) error { return i.Reader.(flate.Resetter).Reset(r, nil) }

// pooled reuses decoders, as there is a stream for every cluster.
func pooled(newDecoder func() (resettable, error)) qcow2.Decompressor {
	pool := new(sync.Pool)
	return func(r io.Reader) (_ io.ReadCloser, err error) {
		d, ok := pool.Get().(resettable)
		if !ok {
			if d, err = newDecoder(); err != nil {
				return nil, err
			}
		}
		return cluster{d, pool}, d.Reset(r)
	}
}

type cluster struct {
	decoder resettable
	pool    *sync.Pool
}

// Read fills p, since the library starts the cluster over after every short read.
func (c cluster) Read(p []byte) (int, error) { return io.ReadFull(c.decoder, p) }

func (c cluster) Close() error {
	c.pool.Put(c.decoder)
	return nil
}
