package image

import (
	"bytes"
	"context"
	"io"
	"runtime"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/sync/errgroup"
)

// chunkSize is how much of the disk goes into one zstd frame. It is a multiple of every qcow2
// cluster size.
const chunkSize = 4 << 20

// zeros is never written to.
var zeros [chunkSize]byte

// chunks gives a disk's next chunkSize bytes, fewer at its end, and then none. It returns part of
// buf, or of zeros for a hole.
type chunks func(buf []byte) ([]byte, error)

func streamChunks(r io.Reader) chunks {
	return func(buf []byte) ([]byte, error) {
		n, err := io.ReadFull(r, buf)
		if err == io.EOF || err == io.ErrUnexpectedEOF {
			err = nil
		}
		return buf[:n], err
	}
}

// slot carries one chunk at a time from the reader, through an encoder, to the writer.
type slot struct {
	raw, packed []byte
	frame       chan []byte
}

// compress writes each chunk as a frame of its own. So frames are made in parallel, one frame
// serves for all empty chunks, and the result doesn't depend on the number of CPUs.
func compress(ctx context.Context, w io.Writer, next chunks) error {
	workers := min(runtime.GOMAXPROCS(0), 8)
	encoder, err := zstd.NewWriter(nil, zstd.WithWindowSize(chunkSize), zstd.WithEncoderConcurrency(workers))
	if err != nil {
		return err
	}
	emptyFrame := encoder.EncodeAll(zeros[:], nil)
	free, ordered := make(chan *slot, workers+2), make(chan *slot, workers+2)
	for range cap(free) {
		free <- &slot{raw: make([]byte, chunkSize), frame: make(chan []byte, 1)}
	}
	g, ctx := errgroup.WithContext(ctx)
	g.Go(func() error {
		for s := range ordered {
			if _, err := w.Write(<-s.frame); err != nil {
				return err
			}
			free <- s
		}
		return nil
	})
	g.Go(func() error {
		defer close(ordered)
		for {
			var s *slot
			select {
			case s = <-free:
			case <-ctx.Done():
				return ctx.Err()
			}
			chunk, err := next(s.raw)
			if err != nil || len(chunk) == 0 {
				return err
			}
			ordered <- s
			if bytes.Equal(chunk, zeros[:]) {
				s.frame <- emptyFrame
				continue
			}
			g.Go(func() error {
				s.packed = encoder.EncodeAll(chunk, s.packed[:0])
				s.frame <- s.packed
				return nil
			})
		}
	})
	return g.Wait()
}
