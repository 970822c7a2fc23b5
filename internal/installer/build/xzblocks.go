package build

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"io"
)

// block is a stream whose content belongs at offset, and has at most size bytes.
type block struct {
	stream       io.Reader
	offset, size int64
}

const (
	xzHeaderSize = 12 // the footer's too
	maxXZIndex   = 1 << 20
)

var le = binary.LittleEndian

// splitXZ makes each block of an xz stream a stream of its own, so that they
// can be decoded at once: a kernel package takes many seconds on one core. It
// returns nil for anything but one well-formed stream, and leaves the verdict
// on that to the decoder. https://tukaani.org/xz/xz-file-format.txt
func splitXZ(r *io.SectionReader) []block {
	header, footer := make([]byte, xzHeaderSize), make([]byte, xzHeaderSize)
	if _, err := r.ReadAt(header, 0); err != nil || !bytes.HasPrefix(header, []byte(xzMagic)) {
		return nil
	}
	if _, err := r.ReadAt(footer, r.Size()-xzHeaderSize); err != nil || string(footer[10:]) != "YZ" {
		return nil
	}
	indexSize := (int64(le.Uint32(footer[4:])) + 1) * 4
	if indexSize < 8 || indexSize > maxXZIndex {
		return nil
	}
	index, indexAt := make([]byte, indexSize), r.Size()-xzHeaderSize-indexSize
	if _, err := r.ReadAt(index, indexAt); err != nil || crc32.ChecksumIEEE(index[:indexSize-4]) != le.Uint32(index[indexSize-4:]) {
		return nil
	}

	records := bytes.NewReader(index[1:])
	count, _ := binary.ReadUvarint(records)
	var blocks []block
	at, offset := int64(xzHeaderSize), int64(0)
	for range count {
		packed, _ := binary.ReadUvarint(records)
		size, err := binary.ReadUvarint(records)
		if err != nil || packed > uint64(r.Size()) || size > uint64(maxUnpacked-offset) {
			return nil
		}
		padded := int64(packed+3) &^ 3
		stream := io.MultiReader(bytes.NewReader(header), io.NewSectionReader(r, at, padded), bytes.NewReader(xzEnding(header[6:8], packed, size)))
		blocks = append(blocks, block{stream, offset, int64(size)})
		at, offset = at+padded, offset+int64(size)
	}
	if at != indexAt {
		return nil
	}
	return blocks
}

// xzEnding is the index and footer of a stream with one block.
func xzEnding(flags []byte, packed, size uint64) []byte {
	index := binary.AppendUvarint(binary.AppendUvarint([]byte{0, 1}, packed), size)
	index = append(index, make([]byte, -len(index)&3)...)
	index = le.AppendUint32(index, crc32.ChecksumIEEE(index))
	footer := append(le.AppendUint32(nil, uint32(len(index)/4-1)), flags...)
	return append(append(le.AppendUint32(index, crc32.ChecksumIEEE(footer)), footer...), "YZ"...)
}
