//go:build linux

package disk

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"testing"

	"github.com/klauspost/compress/zstd"

	"slipway.dev/slipway/internal/installer/disk/disktest"
)

func TestEveryFramingUnpacksAlike(t *testing.T) {
	raw := slices.Concat(disktest.Noise(1, chunkSize), make([]byte, chunkSize), bytes.Repeat([]byte("slipway "), chunkSize/8+100))
	encoder, err := zstd.NewWriter(nil)
	disktest.Must(t, err)
	frames := func(data []byte, size int) (packed []byte) {
		for part := range slices.Chunk(data, size) {
			packed = encoder.EncodeAll(part, packed)
		}
		return packed
	}
	unpack := func(packed []byte) (got []byte, u *unpacker, err error) {
		u, err = newUnpacker(bytes.NewReader(packed), 2)
		got = bytes.Repeat([]byte{0xff}, len(raw))
		for part := range slices.Chunk(got, chunkSize) {
			err = errors.Join(err, <-u.fill(part))
		}
		return got, u, err
	}
	const skippable = "\x50\x2a\x4d\x18\x01\x00\x00\x00x"
	usual := frames(raw, chunkSize)
	for name, c := range map[string]struct {
		packed     []byte
		sideBySide bool
	}{
		"the service's frames": {usual, true},
		"one frame":            {frames(raw, len(raw)), false},
		"small frames":         {frames(raw, mib-1), false},
		"a skippable frame":    {slices.Concat(frames(raw[:chunkSize], chunkSize), []byte(skippable), frames(raw[chunkSize:], chunkSize)), false},
	} {
		got, u, err := unpack(c.packed)
		if err != nil || !bytes.Equal(got, raw) || (u.rest == nil) != c.sideBySide || !errors.Is(<-u.fill(make([]byte, 1)), io.EOF) {
			t.Errorf("%s: the error is %v, and the bytes are the same: %t", name, err, bytes.Equal(got, raw))
		}
	}
	for name, packed := range map[string][]byte{"cut off": usual[:len(usual)-1], "damaged": slices.Concat(usual[:mib], []byte{^usual[mib]}, usual[mib+1:])} {
		if _, _, err := unpack(packed); err == nil {
			t.Errorf("%s: no error", name)
		}
	}
}
