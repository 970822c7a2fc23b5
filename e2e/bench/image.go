//go:build linux

package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"slipway.dev/slipway/internal/artifact"
	diskimage "slipway.dev/slipway/internal/artifact/image"
	"slipway.dev/slipway/internal/installer/disk"
	"slipway.dev/slipway/internal/installer/wire"
)

// makeImage lays out three copies of one file system, which holds Go's installation and Slipway.
const makeImage = `set -e; cd "$1"
mkdir tree && cp -aL "$(go env GOROOT)/." "$2" tree/
mke2fs -q -t ext4 -d tree part 511M && rm -r tree
truncate -s 1536M disk.raw
printf 'label: gpt\n,511M\n,511M\n,511M\n' | sfdisk --quiet disk.raw
for at in 1 512 1023; do dd if=part of=disk.raw bs=4K seek=$((at * 256)) conv=sparse,notrunc status=none; done
rm part
bmaptool --quiet create -o disk.bmap disk.raw`

const imageSize = 1536 << 20

// image writes to a loop device whose file is in memory, so that the machine's own disk is not what is measured.
func image(v *verdict) error {
	const rounds = 5
	dir, err := os.MkdirTemp("/dev/shm", "slipway-image-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	in := func(name string) string { return filepath.Join(dir, name) }
	program, err := filepath.Abs(filepath.Join(bin, "slipway"))
	if err := errors.Join(err, run("sh", "-c", makeImage, "image", dir, program), run("truncate", "-s", "2G", in("device"))); err != nil {
		return err
	}
	// All get the file that the boot service would send.
	packed, err := diskimage.Prepare(context.Background(), &artifact.Cache{Dir: in("cache")}, artifact.Source{URL: in("disk.raw")}, nil)
	if err != nil {
		return err
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { http.ServeFile(w, r, packed.Path) }))
	defer server.Close()
	loop, err := exec.Command("losetup", "--find", "--show", "--partscan", in("device")).Output()
	if err != nil {
		return fmt.Errorf("losetup: %w", err)
	}
	device, url := strings.TrimSpace(string(loop)), server.URL+"/disk.raw.zst"
	defer func() { _ = run("losetup", "--detach", device) }()

	blob, _ := json.Marshal(wire.Blob{SHA256: packed.SHA256, Size: packed.Size, RawSize: packed.RawSize})
	writers := []struct {
		name string
		argv []string
		// whole is false of one that leaves the old bytes where the image has holes.
		whole bool
		cost
	}{
		{name: "Slipway", whole: true, argv: []string{"/proc/self/exe", writeImageCommand, url, device, string(blob)}},
		{name: "curl | zstd -d | dd", whole: true, argv: []string{"bash", "-o", "pipefail", "-c", `curl -fsS "$1" | zstd -d | dd of="$2" bs=4M iflag=fullblock oflag=direct conv=fsync`, "dd", url, device}},
		{name: "bmaptool", argv: []string{"bmaptool", "copy", "--bmap", in("disk.bmap"), url, device}},
	}
	for range rounds {
		for i := range writers {
			w := &writers[i]
			cmd := exec.Command(w.argv[0], w.argv[1:]...)
			cmd.Env = append(os.Environ(), "no_proxy=*")
			if err := errors.Join(soil(in("device")), w.run(cmd, (*exec.Cmd).Start)); err != nil {
				return err
			}
			// The first and the last MiB are left out, as Slipway fits the GPT to the disk, and adds its stamp.
			if w.whole {
				if err := run("cmp", "--ignore-initial=1M", "--bytes=1534M", in("disk.raw"), in("device")); err != nil {
					return fmt.Errorf("after %s: %w", w.name, err)
				}
			}
		}
	}
	fmt.Printf("  The image packs to %.0f MB.\n", float64(packed.Size)/megabyte)
	ours, pipeline, bmaptool := writers[0], writers[1], writers[2]
	ours.print(ours.name)
	pipeline.seconds.print(pipeline.name, "s")
	bmaptool.seconds.print(bmaptool.name, "s")
	v.atMost("the ratio to the faster peer", ours.seconds.median()/min(pipeline.seconds.median(), bmaptool.seconds.median()), 0.8)
	v.atMost("the memory, in MB,", slices.Max(ours.megabytes), 128)
	return nil
}

// soil makes a used disk, on which a skipped zero would show.
func soil(path string) error {
	f, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	old := bytes.Repeat([]byte{0x5a}, 1<<20)
	for written := 0; written < imageSize && err == nil; written += len(old) {
		_, err = f.Write(old)
	}
	return errors.Join(err, f.Close())
}

// writeImageCommand makes this program do what the installer does, in a process whose memory can be measured.
const writeImageCommand = "write-image"

func writeImage(args []string) error {
	url, device := args[0], args[1]
	var blob wire.Blob
	if err := json.Unmarshal([]byte(args[2]), &blob); err != nil {
		return err
	}
	target, err := disk.Claim("/sys", "/dev", disk.Inspect("/sys", "/dev", device), wire.Stamp{Version: wire.StampVersion, Intent: "bench"})
	if err != nil {
		return err
	}
	defer target.Close()
	resp, err := http.Get(url)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	return target.WriteImage(context.Background(), disk.Source{Blob: blob, Reader: resp.Body, Progress: func(_, _ int64) {}})
}
