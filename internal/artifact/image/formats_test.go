package image

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const halves = "head -c 5000000 raw > a; tail -c +5000001 raw > b; "

func TestFormats(t *testing.T) {
	for name, script := range map[string]string{
		"raw":                     "cp raw out",
		"gzip, two members":       halves + "gzip -1c a b > out",
		"xz, two padded streams":  halves + "(xz -0c a; head -c 8 /dev/zero; xz -0c b) > out",
		"xz, blocks and a filter": "xz -T2 --block-size=1MiB --x86 --lzma2=preset=0 --check=sha256 < raw > out",
		"bzip2, two streams":      halves + "bzip2 -c a b > out",
		"zstd, one wide segment":  "zstd --long=27 raw -o out",
		"zstd, a wide window":     "zstd --long=24 < raw > out",
		"zstd, wide at the end":   halves + "(zstd < a; zstd --long=24 < b) > out",
		"qcow2":                   "qemu-img convert -O qcow2 raw out",
		"qcow2 version 2":         "qemu-img convert -O qcow2 -o compat=0.10 raw out",
		"qcow2, deflate":          "qemu-img convert -O qcow2 -c raw out",
		"qcow2, zstd":             "qemu-img convert -O qcow2 -c -o compression_type=zstd raw out",
		"qcow2, large clusters":   "qemu-img convert -O qcow2 -c -o cluster_size=2M raw out",
		"qcow2, small clusters":   "qemu-img convert -O qcow2 -o cluster_size=512 raw out",
		"qcow2, subclusters":      "qemu-img convert -O qcow2 -o extended_l2=on raw out",
		"qcow2, preallocated":     "qemu-img convert -O qcow2 -o preallocation=metadata raw out",
		"qcow2 with a snapshot":   "qemu-img convert -O qcow2 raw out; qemu-img snapshot -c s out",
		"qcow2 in xz":             "qemu-img convert -O qcow2 raw q; xz -0 < q > out",
		"qcow2 in zstd":           "qemu-img convert -O qcow2 raw q; zstd < q > out",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir, raw := newDisk(t)
			shell(t, dir, script)
			p, err := prepareIn(t, dir)
			check(t, err)
			wantDisk(t, p, raw)
			if files := cachedFiles(t, dir); len(files) != 1 || files[0] != p.Path {
				t.Errorf("the cache holds %q, want only %s", files, p.Path)
			}
			shell(t, dir, "zstd -dc --memory=8MB < "+p.Path+" | cmp - raw")
		})
	}
}

func TestFittingZstdIsUsedAsItIs(t *testing.T) {
	for _, script := range []string{"zstd --zstd=wlog=23 raw -o out", "pzstd -q raw -o out"} {
		dir, raw := newDisk(t)
		shell(t, dir, script)
		for range 2 {
			p, err := prepareIn(t, dir)
			check(t, err)
			wantDisk(t, p, raw)
			if p.Path != filepath.Join(dir, "out") || len(cachedFiles(t, dir)) > 0 {
				t.Errorf("%s: copied to %s", script, p.Path)
			}
		}
	}
}

// iso writes the start of a primary volume descriptor.
const iso = `printf '\001CD001\001' | dd of=out bs=2048 seek=16 conv=notrunc; `

func TestLayouts(t *testing.T) {
	for script, fileSystem := range map[string]string{
		"truncate -s 2M out; sgdisk -n 1:0:0 out":                     "",
		"truncate -s 2M out; sgdisk -n 1:0:0 out; truncate -s 3M out": "",
		"cp raw out; " + iso:    "",
		"mke2fs -t ext4 out 2M": "ext4",
		"mkfs.vfat -C out 2048": "vfat",
	} {
		t.Run(script, func(t *testing.T) {
			t.Parallel()
			dir, _ := newDisk(t)
			shell(t, dir, script)
			p, err := prepareIn(t, dir)
			check(t, err)
			wantDisk(t, p, read(t, filepath.Join(dir, "out")))
			if p.FileSystem != fileSystem {
				t.Errorf("file system %q, want %q", p.FileSystem, fileSystem)
			}
		})
	}
}

func TestRefusals(t *testing.T) {
	const qcow = "qemu-img convert -O qcow2 raw out; "
	poke := func(offset, bytes string) string {
		return "printf '" + bytes + "' | dd of=out bs=1 conv=notrunc seek=" + offset
	}
	for script, want := range map[string]string{
		": > out":                "it is empty",
		"gzip < /dev/null > out": "it is empty",
		"echo '<!DOCTYPE html><title>Sign in</title>' > out": "an HTML page",
		"sha256sum raw > out || shasum raw > out":            "looks like text",
		"tar czf out raw":                  "a tar archive",
		"tar cf - raw | zstd > out":        "a tar archive",
		"zstd < raw | gzip > out":          "compressed twice, first with zstd",
		iso:                                "ISO 9660",
		"truncate -s 5M out":               "a blank disk",
		"tail -c 1000 raw > out":           "neither a partition table nor",
		"qemu-img convert -O vmdk raw out": "a VMDK image",
		"qemu-img convert -O vpc raw out":  "a VHD image",
		"qemu-img convert -O vpc -o subformat=fixed raw out": "a VHD image",
		"qemu-img create -f vhdx out 4M":                     "a VHDX image",
		"qemu-img create -f vdi out 4M":                      "a VDI image",
		"qemu-img create -f qcow out 4M":                     "version 1",

		"head -c 9000000 raw > out":                                     "truncated: its partition table reaches to byte 12584448, but it has only 9000000",
		"head -c 9000000 raw | zstd > out":                              "truncated: its partition table",
		"truncate -s 2M out; sgdisk -n 1:0:0 out; truncate -s -512 out": "truncated: its GPT reaches to byte 2097152",
		"mke2fs -t ext4 out 2M; truncate -s 1M out":                     "truncated: its ext4 file system",
		"gzip -1 < raw > out; truncate -s -1 out":                       "truncated: its gzip data",
		"xz -0 < raw > out; truncate -s -12 out":                        "truncated: its xz data",
		"bzip2 < raw > out; truncate -s -4 out":                         "truncated: its bzip2 data",
		"zstd < raw > out; truncate -s -4 out":                          "truncated: its zstd data",
		"zstd < raw > out; " + poke("20000", "wrong"):                   "zstd data is damaged",
		"zstd --long=30 < raw > out":                                    "more than 256 MiB",
		qcow + "truncate -s -65536 out":                                 "truncated: its qcow2 tables",
		qcow + "truncate -s 40 out":                                     "truncated: its qcow2 tables",
		"qemu-img convert -O qcow2 -c raw out; truncate -s -1000 out":   "truncated: its qcow2 tables",
		qcow + poke("36", `\377\377\377\377`):                           "header is damaged",
		qcow + poke("24", `\177`):                                       "larger than 16 TiB",
		qcow + poke("79", `\002`):                                       "marked as corrupt",
		qcow + poke("78", `\001`):                                       "not supported",
		"qemu-img create -f qcow2 -o data_file=data out 4M":             "external data file",
		"qemu-img create -f qcow2 -F raw -b $PWD/raw q; gzip < q > out": "backing file",
		// Opening this one would never return.
		"mkfifo pipe; qemu-img create -f qcow2 -u -F raw -b $PWD/pipe out 4M":                                    "backing file",
		"qemu-img create -f qcow2 --object secret,id=s,data=x -o encrypt.format=aes,encrypt.key-secret=s out 4M": "encrypted",
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			dir, _ := newDisk(t)
			shell(t, dir, script)
			_, err := prepareIn(t, dir)
			if err == nil || !strings.Contains(strings.ReplaceAll(err.Error(), dir, ""), want) {
				t.Errorf("%s: got %v, want %q", script, err, want)
			}
			if files := cachedFiles(t, dir); len(files) > 0 {
				t.Errorf("%s: the cache holds %q", script, files)
			}
		})
	}
}

func TestNoCodecTakesAPartForTheWhole(t *testing.T) {
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, "in"), bytes.Repeat([]byte("0123456789"), 500), 0o644))
	for _, tool := range []string{"gzip", "xz -0 --block-size=2000", "bzip2 -1", "zstd -1"} {
		shell(t, dir, tool+" < in > out")
		packed := read(t, filepath.Join(dir, "out"))
		for n := magicSize; n <= len(packed); n++ {
			r, err := codecOf(packed).open(bytes.NewReader(packed[:n]))
			if err == nil {
				_, err = io.Copy(io.Discard, r)
				_ = r.Close()
			}
			if (err == nil) != (n == len(packed)) {
				t.Errorf("%s, %d of %d bytes: %v", tool, n, len(packed), err)
			}
		}
	}
}

func FuzzLayout(f *testing.F) {
	f.Add(append(make([]byte, 510), "\x55\xaaEFI PART"...))
	f.Add(append([]byte("XFSB"), make([]byte, 2048)...))
	f.Fuzz(func(t *testing.T, head []byte) {
		if l, err := layoutOf(head[:min(len(head), chunkSize)]); (err == nil) == (l.name == "") {
			t.Errorf("got %+v and %v", l, err)
		}
	})
}
