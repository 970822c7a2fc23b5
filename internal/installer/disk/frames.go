//go:build linux

package disk

import (
	"bufio"
	"bytes"
	"io"

	"github.com/klauspost/compress/zstd"
)

// maxFrame holds a chunk that does not compress.
const maxFrame = chunkSize + 64*kib

// unpacker decodes an image. The boot service makes a zstd frame of each chunk, and those are decoded
// side by side. From the first frame of any other kind, the rest is one stream.
type unpacker struct {
	packed *bufio.Reader
	frames *zstd.Decoder
	rest   *zstd.Decoder
}

func newUnpacker(r io.Reader, workers int) (u *unpacker, err error) {
	u = &unpacker{packed: bufio.NewReaderSize(r, maxFrame)}
	u.frames, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(workers), zstd.WithDecoderMaxWindow(maxWindow), zstd.WithDecodeAllCapLimit(true))
	return u, err
}

// fill reads the next len(buf) bytes' worth. buf holds them once the channel has given nil.
func (u *unpacker) fill(buf []byte) <-chan error {
	done := make(chan error, 1)
	if frame := u.nextFrame(len(buf)); frame != nil {
		go func() {
			out, err := u.frames.DecodeAll(frame, buf[:0:len(buf)])
			if err == nil && &out[0] != &buf[0] {
				copy(buf, out) // it does not promise to stay in place
			}
			done <- err
		}()
		return done
	}
	var err error
	if u.rest == nil {
		u.rest, err = zstd.NewReader(u.packed, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
	}
	if err == nil {
		_, err = io.ReadFull(u.rest, buf)
	}
	done <- err
	return done
}

// nextFrame takes a frame that says it has just this size. Anything else, a failed read too, is left for the stream to meet.
// https://www.rfc-editor.org/rfc/rfc8878#section-3.1.1
func (u *unpacker) nextFrame(size int) []byte {
	const blockHeader, repeatedByte, checksum = 3, 1, 4
	if u.rest != nil {
		return nil
	}
	var h zstd.Header
	if start, _ := u.packed.Peek(zstd.HeaderMaxSize); h.Decode(start) != nil || !h.HasFCS || h.FrameContentSize != uint64(size) {
		return nil
	}
	end := h.HeaderSize
	for last := false; !last; {
		seen, err := u.packed.Peek(end + blockHeader)
		if err != nil {
			return nil
		}
		block := int(seen[end]) | int(seen[end+1])<<8 | int(seen[end+2])<<16
		length := block >> 3
		if block>>1&3 == repeatedByte {
			length = 1
		}
		end, last = end+blockHeader+length, block&1 == 1
	}
	if h.HasCheckSum {
		end += checksum
	}
	frame, err := u.packed.Peek(end)
	if err != nil {
		return nil
	}
	frame = bytes.Clone(frame)
	_, _ = u.packed.Discard(end) // it is all in the buffer
	return frame
}
