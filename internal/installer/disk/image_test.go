//go:build linux

package disk

import (
	"bytes"
	"context"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"slipway.dev/slipway/internal/installer/disk/disktest"
	"slipway.dev/slipway/internal/installer/wire"
)

func TestDirtyDiskReadsBackAsTheImage(t *testing.T) {
	for name, c := range map[string]struct {
		script       string
		sector, size int
		slot         int
	}{
		"GPT":                    {gptScript, 512, diskSize, 0},
		"GPT, exact size":        {gptScript, 512, imageSize, 0},
		"GPT, one sector over":   {gptScript, 512, imageSize + 512, 0},
		"GPT, 4Kn":               {gptScript, 4096, diskSize, 0},
		"GPT, boot code at 34":   {"label: gpt; first-lba: 34; start=34,size=2014,type=" + biosBootType + "; size=18MiB", 512, diskSize, 0},
		"GPT, partition at 64":   {"label: gpt; first-lba: 34; start=64,size=19MiB", 512, diskSize, 2},
		"MBR":                    {mbrScript, 512, diskSize, 0},
		"MBR, exact size":        {"label: dos; start=1MiB", 512, imageSize, 0},
		"MBR, 4Kn":               {mbrScript, 4096, diskSize, 0},
		"MBR, partition at 63":   {"label: dos; start=63", 512, diskSize, 1},
		"MBR, logical partition": {"label: dos; start=1MiB,size=1MiB; start=2MiB,type=5; size=16MiB", 512, diskSize, 0},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			image, path := newImage(t, c.sector, c.script), dirtyDisk(t, c.size, c.sector)
			isGPT := strings.HasPrefix(name, "GPT")
			if !isGPT {
				disktest.Patch(t, image, imageSize-4, []byte("last"))
			}
			raw := disktest.Read(t, image)
			target := claim(t, path, c.sector)
			must(t, target.WriteImage(t.Context(), source(disktest.Compress(t, raw))))
			if got := inspectFile(t, path, c.sector).Stamp; got == nil || *got != unfinished {
				t.Errorf("before Finish, the stamp is %+v", got)
			}
			finish(t, target)
			if got := inspectFile(t, path, c.sector).Stamp; got == nil || *got != finished {
				t.Errorf("the stamp is %+v", got)
			}

			got := disktest.Read(t, path)
			stamp := got[slots(int64(c.size))[c.slot]:][:stampSize]
			if !bytes.HasPrefix(stamp, []byte(stampMagic)) {
				t.Errorf("the stamp is not in slot %d", c.slot)
			}
			clear(stamp)
			if isGPT {
				checkFitted(t, path, c.sector, c.size)
				// All else must be the same, but for the image's own backup, which must be gone.
				backup := 16*kib + c.sector
				clear(raw[imageSize-backup:])
				clear(got[c.size-backup:])
				for _, data := range [][]byte{raw, got} {
					clear(data[446:462])
					clear(data[c.sector:][:92])
				}
			}
			if !bytes.Equal(got[:imageSize], raw) {
				t.Error("the disk differs from the image")
			}
			if !isZero(got[max(imageSize, c.size-8*mib):]) {
				t.Error("the end of the disk is not cleared")
			}
		})
	}
}

func checkFitted(t *testing.T, path string, sector, size int) {
	t.Helper()
	if sector == 512 { // sgdisk takes a file's sectors for that
		disktest.CheckGPT(t, path)
	}
	// fdisk complains of a backup that is damaged or not at the end, and of a protective MBR that is too short.
	out := disktest.Run(t, "v\nq\n", "fdisk", "--sector-size", map[int]string{512: "512", 4096: "4096"}[sector], path)
	if !strings.Contains(out, "No errors detected") || strings.Contains(out, "mismatch") || strings.Contains(out, "backup") {
		t.Errorf("fdisk:\n%s", out)
	}
	header := disktest.Read(t, path)[sector:]
	if got, want := int(le.Uint64(header[48:])), (size-16*kib)/sector-2; got != want {
		t.Errorf("the last usable sector is %d, want %d", got, want)
	}
}

func TestHybridMBRIsKept(t *testing.T) {
	t.Parallel()
	image, path := newImage(t, 512, gptScript), disktest.File(t, diskSize)
	disktest.Run(t, "", "sgdisk", "--hybrid=1", image)
	raw := disktest.Read(t, image)
	must(t, claim(t, path, 512).WriteImage(t.Context(), source(disktest.Compress(t, raw))))
	if !bytes.Equal(disktest.Read(t, path)[:512], raw[:512]) {
		t.Error("the MBR has changed")
	}
	disktest.CheckGPT(t, path)
}

func TestProtectiveMBROfAHugeDisk(t *testing.T) {
	t.Parallel()
	path := disktest.File(t, 3<<40)
	target := claim(t, path, 512)
	must(t, target.WriteImage(t.Context(), source(disktest.Compress(t, disktest.Read(t, newImage(t, 512, gptScript))))))
	disktest.CheckGPT(t, path)
	if first, err := read(target, 0, 512); err != nil || mbrEntries(first)[0].sectors() != 1<<32-1 {
		t.Errorf("got %x, %v", first[446:462], err)
	}
}

func TestOldPartitionsLoseTheirSignatures(t *testing.T) {
	t.Parallel()
	for name, script := range map[string]string{
		"GPT":     "label: gpt; start=1MiB,size=99MiB; start=101MiB,size=2GiB",
		"logical": "label: dos; start=1MiB,size=99MiB; start=100MiB,type=5; start=101MiB,size=2GiB",
	} {
		path := disktest.File(t, 4*gib)
		disktest.Partition(t, path, 512, script)
		marks := []int64{100*mib - 8*kib, 101 * mib, 105 * mib, 101*mib + gib, 101*mib + 2*gib - 8*kib, gib, 4*gib - 256*kib}
		for _, at := range marks {
			disktest.Patch(t, path, at, []byte("mark"))
		}
		target := claim(t, path, 512)
		must(t, target.WriteImage(t.Context(), source(disktest.Compress(t, disktest.Read(t, newImage(t, 512, gptScript))))))
		for _, at := range marks {
			if got, err := read(target, at, 4); err != nil || !isZero(got) {
				t.Errorf("%s: at %d: got %q, %v", name, at, got, err)
			}
		}
	}
}

func TestUnsuitableImagesAreRefusedBeforeTheFirstWrite(t *testing.T) {
	t.Parallel()
	raw := func(sector int, script string) []byte { return disktest.Read(t, newImage(t, sector, script)) }
	gpt := raw(512, gptScript)
	damaged := bytes.Clone(gpt)
	damaged[1024+32]++
	mbr4Kn := raw(4096, mbrScript)
	copy(mbr4Kn[3*mib:], "XFSB")
	for name, c := range map[string]struct {
		raw          []byte
		size, sector int
		want         string
	}{
		"too large":      {gpt, imageSize - 512, 512, "has only 20 MiB (20971008 bytes)"},
		"GPT on 4Kn":     {gpt, imageSize, 4096, "sectors of 512 bytes, and the disk has 4096"},
		"4Kn GPT":        {raw(4096, gptScript), imageSize, 512, "sectors of 4096 bytes, and the disk has 512"},
		"MBR on 4Kn":     {raw(512, mbrScript), imageSize, 4096, "sectors of 512 bytes"},
		"4Kn MBR":        {mbr4Kn, imageSize, 512, "sectors of 4096 bytes"},
		"no table":       {[]byte("<html>Not found</html>"), imageSize, 512, "has no partitions"},
		"damaged GPT":    {damaged, imageSize, 512, "damaged partition table"},
		"cut off":        {gpt[:12*mib], imageSize, 512, "is cut off"},
		"no GPT backup":  {gpt[:19*mib], 19 * mib, 512, "no room on the disk for the backup GPT"},
		"no stamp space": {raw(512, "label: dos; start=63"), imageSize, 512, "no room for the install's stamp"},
		"empty":          {nil, imageSize, 512, "is empty"},
	} {
		t.Run(name, func(t *testing.T) {
			target, log := recorded(t, disktest.File(t, int64(c.size)), c.sector)
			wantError(t, target.WriteImage(t.Context(), source(disktest.Compress(t, c.raw))), c.want)
			if len(log.ops) != 0 {
				t.Errorf("it made %d writes", len(log.ops))
			}
		})
	}
}

func TestBadDownloadsLeaveNothingBootable(t *testing.T) {
	t.Parallel()
	blob, packed := disktest.Compress(t, disktest.Read(t, newImage(t, 512, gptScript)))
	with := func(change func(*wire.Blob)) Source {
		b := blob
		change(&b)
		return source(b, packed)
	}
	flipped := bytes.Clone(packed)
	flipped[len(flipped)-100*kib]++
	broken := source(blob, nil)
	broken.Reader = io.MultiReader(bytes.NewReader(packed[:len(packed)-kib]), iotest.ErrReader(errors.New("link down")))
	for name, c := range map[string]struct {
		src  Source
		want string
	}{
		"other checksum": {with(func(b *wire.Blob) { b.SHA256 = strings.Repeat("0", 64) }), "checksum is " + blob.SHA256},
		"flipped bit":    {source(blob, flipped), "checksum is"},
		"cut off":        {source(blob, packed[:len(packed)-1]), "download ended after"},
		"more follows":   {source(blob, append(bytes.Clone(packed), 0)), "download is longer"},
		"raw is longer":  {with(func(b *wire.Blob) { b.RawSize -= 512 }), "image is longer"},
		"failed read":    {broken, "link down"},
	} {
		t.Run(name, func(t *testing.T) {
			// At the image's own size, its backup GPT would land where firmware looks for one.
			path := dirtyDisk(t, imageSize, 512)
			wantError(t, claim(t, path, 512).WriteImage(t.Context(), c.src), c.want)
			got := disktest.Read(t, path)
			if !isZero(got[:usualSlot]) || bytes.Contains(got, []byte(gptSignature)) {
				t.Error("the disk has boot code or a GPT")
			}
			if stamp := inspectFile(t, path, 512).Stamp; stamp == nil || *stamp != unfinished {
				t.Errorf("the stamp is %+v", stamp)
			}
		})
	}
	short := with(func(b *wire.Blob) { b.RawSize += 512 })
	wantError(t, claim(t, disktest.File(t, diskSize), 512).WriteImage(t.Context(), short), "image is shorter")
}

func TestCancelStopsAWrite(t *testing.T) {
	t.Parallel()
	path := disktest.File(t, diskSize)
	src := source(disktest.Compress(t, disktest.Read(t, newImage(t, 512, gptScript))))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	src.Progress = func(_, _ int64) { cancel() }
	wantError(t, claim(t, path, 512).WriteImage(ctx, src), "canceled")
	if got := disktest.Read(t, path); !isZero(got[:usualSlot]) || !isZero(got[lookAhead:]) {
		t.Error("it went on writing")
	}
}

func TestWritePartition(t *testing.T) {
	t.Parallel()
	path := newImage(t, 512, gptScript)
	before := disktest.Read(t, path)
	target := claim(t, path, 512)
	content := disktest.Noise(9, 13*mib+100)
	blob, packed := disktest.Compress(t, content)

	wantError(t, target.WritePartition(t.Context(), 1, source(blob, packed)), "partition 1 has only 2.0 MiB")
	wantError(t, target.WritePartition(t.Context(), 3, source(blob, packed)), "no partition 3, only [1 2]")
	if !bytes.Equal(disktest.Read(t, path), before) {
		t.Fatal("a refusal changed the disk")
	}
	wantError(t, target.WritePartition(t.Context(), 2, source(blob, packed[:len(packed)-1])), "ended after")
	if !isZero(disktest.Read(t, path)[3*mib : 4*mib]) {
		t.Error("an unverified image has its superblock")
	}
	must(t, target.WritePartition(t.Context(), 2, source(blob, packed)))
	clear(before[3*mib : 19*mib])
	copy(before[3*mib:], content)
	got := disktest.Read(t, path)
	clear(got[usualSlot:mib])
	if !bytes.Equal(got, before) {
		t.Error("the disk differs from the old one with the new partition")
	}
}
