package image

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"slipway.dev/slipway/internal/artifact"
)

// conversion is the work on one source file.
type conversion struct {
	ctx  context.Context
	from artifact.File
	file *os.File
	artifact.Workspace
}

func (c conversion) run() (result, error) {
	head := make([]byte, magicSize)
	n, err := c.file.ReadAt(head, 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return result{}, err
	}
	codec := codecOf(head[:n])
	switch {
	case isQcow2(head):
		return c.fromQcow2(c.file, c.from.Size)
	case codec == nil:
		return c.encode(streamChunks(c.metered()))
	case codec == zstdCodec:
		if res, err := c.unpack(fittingZstd, c.keep); !isWindowError(err) {
			return res, err
		}
	}
	return c.unpack(codec, c.encode)
}

// unpack hands the content to raw, unless it is qcow2.
func (c conversion) unpack(codec *codec, raw func(chunks) (result, error)) (result, error) {
	unpacked, err := codec.open(bufio.NewReaderSize(c.metered(), 256<<10))
	if err != nil {
		return result{}, err
	}
	defer func() { _ = unpacked.Close() }()
	content := bufio.NewReader(unpacked)
	head, err := content.Peek(magicSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return result{}, err
	}
	if !isQcow2(head) {
		return raw(streamChunks(content))
	}
	// qcow2 can't be read in one pass.
	scratch, err := c.Scratch()
	if err != nil {
		return result{}, err
	}
	defer func() { _ = scratch.Close() }()
	size, err := io.Copy(scratch, content)
	if err != nil {
		return result{}, err
	}
	return c.fromQcow2(scratch, size)
}

func (c conversion) fromQcow2(file io.ReaderAt, size int64) (result, error) {
	next, err := qcow2Chunks(file, size, c.Progress)
	if err != nil {
		return result{}, err
	}
	return c.encode(next)
}

func (c conversion) encode(next chunks) (res result, err error) {
	var check checker
	res.File, err = c.Store(func(w io.Writer) error { return compress(c.ctx, w, check.wrap(next)) })
	res.Facts = check.facts
	return res, err
}

// keep makes the source its own result, once all of it has been unpacked and checked.
func (c conversion) keep(next chunks) (result, error) {
	var check checker
	next = check.wrap(next)
	buf := make([]byte, chunkSize)
	for c.ctx.Err() == nil {
		if chunk, err := next(buf); err != nil || len(chunk) == 0 {
			return result{File: c.from, Facts: check.facts}, err
		}
	}
	return result{}, c.ctx.Err()
}

// metered reads the source from its start.
func (c conversion) metered() io.Reader {
	var done int64
	return readerFunc(func(p []byte) (int, error) {
		if err := c.ctx.Err(); err != nil {
			return 0, err
		}
		n, err := c.file.ReadAt(p, done)
		done += int64(n)
		c.Progress(done, c.from.Size)
		if err != nil && !errors.Is(err, io.EOF) {
			return n, fmt.Errorf("read it: %w", err)
		}
		return n, err
	})
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }
