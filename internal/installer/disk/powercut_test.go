//go:build linux

package disk

import (
	"bytes"
	"fmt"
	"slices"
	"testing"
	"unsafe"

	"slipway.dev/slipway/internal/installer/disk/disktest"
)

// op is a write, or with no data, a flush.
type op struct {
	at   int64
	data []byte
}

// journal is a disk that keeps its writes apart from what it held, and is as strict as O_DIRECT.
type journal struct {
	medium
	sector, size int64
	ops          []op
}

func recorded(t *testing.T, path string, sector int) (*Target, *journal) {
	target := claim(t, path, sector)
	j := &journal{medium: target.medium, sector: int64(sector), size: target.info.Size}
	target.medium = j
	return target, j
}

func (j *journal) check(p []byte, at int64) error {
	if size := int64(len(p)); size == 0 || at%j.sector != 0 || size%j.sector != 0 || at+size > j.size || int64(uintptr(unsafe.Pointer(&p[0])))%j.sector != 0 {
		return fmt.Errorf("%d bytes at %d are not aligned, or not on the disk", size, at)
	}
	return nil
}

func (j *journal) ReadAt(p []byte, at int64) (int, error) {
	if err := j.check(p, at); err != nil {
		return 0, err
	}
	n, err := j.medium.ReadAt(p, at)
	for _, o := range j.ops {
		copy(chunk{data: p, at: at}.part(span{o.at, o.at + int64(len(o.data))}), chunk{data: o.data, at: o.at}.part(span{at, at + int64(len(p))}))
	}
	return n, err
}

func (j *journal) WriteAt(p []byte, at int64) (int, error) {
	j.ops = append(j.ops, op{at, bytes.Clone(p)})
	return len(p), j.check(p, at)
}

func (j *journal) Zero(s span) error {
	_, err := j.WriteAt(alignedBuffer(s.size()), s.start)
	return err
}

func (j *journal) Sync() error {
	j.ops = append(j.ops, op{})
	return nil
}

// cuts gives what a power cut may leave: all up to a flush, and of the writes since then, all so far,
// or the last alone, or only its first sector, or all but that.
func (j *journal) cuts() (states [][]op) {
	flushed := 0
	for i, o := range j.ops {
		if o.data == nil {
			flushed = i
			continue
		}
		states = append(states, j.ops[:i+1])
		for _, part := range []op{o, {o.at, o.data[:j.sector]}, {o.at + j.sector, o.data[j.sector:]}} {
			states = append(states, append(slices.Clone(j.ops[:flushed]), part))
		}
	}
	return states
}

func TestPowerCutAtEveryWrite(t *testing.T) {
	for name, c := range map[string]struct {
		old, image   string
		sector, size int
	}{
		"GPT over GPT":        {gptScript, gptScript, 512, imageSize},
		"4Kn":                 {gptScript, gptScript, 4096, imageSize},
		"MBR over no table":   {"", mbrScript, 512, imageSize},
		"stamp at the end":    {mbrScript, "label: dos; start=63", 512, imageSize + mib},
		"stamp below the GPT": {gptScript, "label: gpt; first-lba: 34; start=64,size=19MiB", 512, imageSize + mib},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			path := disktest.File(t, int64(c.size))
			disktest.Patch(t, path, 0, disktest.Noise(7, 2*mib))
			if c.old != "" {
				disktest.Partition(t, path, c.sector, c.old)
			}
			target, j := recorded(t, path, c.sector)
			oldFirst, err := read(target, 0, 512)
			must(t, err)
			must(t, target.WriteImage(t.Context(), source(disktest.Compress(t, disktest.Read(t, newImage(t, c.sector, c.image))))))
			written := len(j.ops)
			finish(t, target)
			all := j.ops
			if first := all[0]; first.at != usualSlot || !bytes.HasPrefix(first.data, []byte(stampMagic)) {
				t.Fatalf("the first write is at %d", first.at)
			}
			// dataWrites leaves out flushes and stamps.
			dataWrites := func(ops []op) (n int) {
				for _, o := range ops {
					inSlot := func(at int64) bool { return o.at >= at && o.at+int64(len(o.data)) <= at+stampSize }
					if o.data != nil && !slices.ContainsFunc(slots(j.size), inSlot) {
						n++
					}
				}
				return n
			}

			for i, state := range j.cuts() {
				j.ops = state
				stamp, err := target.Stamp()
				must(t, err)
				switch {
				case stamp == nil && len(state) == 1: // the very first write was torn
				case stamp == nil:
					t.Fatalf("cut %d, after %d operations, leaves no stamp", i, len(state))
				case *stamp != unfinished && (*stamp != finished || len(state) <= written):
					t.Fatalf("cut %d leaves the stamp %+v", i, stamp)
				}
				first, err := read(target, 0, 512)
				must(t, err)
				untouched := bytes.Equal(first, oldFirst) && dataWrites(state) <= 1
				if !isZero(first) && !untouched && dataWrites(state) != dataWrites(all) {
					t.Fatalf("cut %d leaves a boot sector on a disk that is neither the old nor the new", i)
				}
			}
		})
	}
}
