package tftp

import (
	"cmp"
	"fmt"
	"io"
)

// readAhead saves a system call for most blocks.
const readAhead = 32 << 10

// blocks cuts a file into data packets.
type blocks struct {
	file                  File
	fileSize, size, count int64
	// chunk is the part of the file that begins at start.
	chunk []byte
	start int64
	out   []byte
}

func newBlocks(file File, size int) *blocks {
	fileSize := max(file.Size(), 0)
	return &blocks{
		file: file, fileSize: fileSize, size: int64(size),
		count: fileSize/int64(size) + 1, // a short block marks the end, even if it is empty
		chunk: make([]byte, 0, min(fileSize, readAhead)),
		out:   make([]byte, headerSize+size),
	}
}

// packet is valid until the next call.
func (b *blocks) packet(block int64) ([]byte, error) {
	from := (block - 1) * b.size
	to := min(from+b.size, b.fileSize)
	if from < b.start || to > b.start+int64(len(b.chunk)) {
		b.start, b.chunk = from, b.chunk[:min(b.fileSize-from, readAhead)]
		if n, err := b.file.ReadAt(b.chunk, from); n < len(b.chunk) {
			return nil, fmt.Errorf("read the file: %w", cmp.Or(err, io.ErrUnexpectedEOF))
		}
	}
	putHeader(b.out, opData, uint16(block))
	n := copy(b.out[headerSize:], b.chunk[from-b.start:to-b.start])
	return b.out[:headerSize+n], nil
}
