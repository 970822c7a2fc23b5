//go:build linux

package disk

import (
	"bytes"
	"strings"
	"testing"
	"time"

	"slipway.dev/slipway/internal/installer/disk/disktest"
	"slipway.dev/slipway/internal/installer/wire"
)

var (
	must = disktest.Must

	unfinished = wire.Stamp{Version: 1, Cluster: "home", Machine: "w1", Image: "sha256:ab12", Intent: "i-1"}
	finished   = wire.Stamp{
		Version: 1, Cluster: "home", Machine: "w1", Image: "sha256:ab12", Intent: "i-1",
		Finished: time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC), HostKey: "ssh-ed25519 AAAA",
	}
)

const (
	imageSize = 20 * mib
	diskSize  = 48 * mib

	gptScript = "label: gpt; start=1MiB,size=2MiB,type=U; size=16MiB"
	mbrScript = "label: dos; start=1MiB,size=2MiB,type=ef; size=16MiB"
)

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Fatalf("got %v, want an error with %q", err, want)
	}
}

// newImage has boot code, and runs of data and of zeros in its partitions.
func newImage(t *testing.T, sector int, script string) string {
	t.Helper()
	path := disktest.File(t, imageSize)
	disktest.Partition(t, path, sector, script)
	disktest.Patch(t, path, 0, []byte("\xfaboot code"))
	for i, at := range []int64{mib, 3 * mib, 9*mib + 512, 18 * mib} {
		disktest.Patch(t, path, at+4*kib, disktest.Noise(byte(i), 900*kib))
	}
	return path
}

// dirtyDisk has no zeros outside its partition table.
func dirtyDisk(t *testing.T, size, sector int) string {
	t.Helper()
	path := disktest.File(t, 0)
	disktest.Patch(t, path, 0, bytes.Repeat([]byte("old!"), size/4))
	disktest.Partition(t, path, sector, "label: gpt; start=1MiB,size=10MiB")
	return path
}

func inspectFile(t *testing.T, path string, sector int) wire.Disk {
	t.Helper()
	sys, dev := disktest.Machine(t, path, sector)
	disks, err := List(sys, dev)
	if err != nil || len(disks) != 1 {
		t.Fatalf("got %v, %v", disks, err)
	}
	return disks[0]
}

func claim(t *testing.T, path string, sector int) *Target {
	t.Helper()
	sys, dev := disktest.Machine(t, path, sector)
	target, err := Claim(sys, dev, Inspect(sys, dev, "/dev/vda"), unfinished)
	must(t, err)
	t.Cleanup(func() { _ = target.Close() })
	return target
}

func source(blob wire.Blob, packed []byte) Source {
	return Source{Blob: blob, Reader: bytes.NewReader(packed), Progress: func(_, _ int64) {}}
}

func finish(t *testing.T, target *Target) {
	t.Helper()
	table, err := target.Table()
	must(t, err)
	must(t, target.Finish(finished, table.Partitions[len(table.Partitions)-1]))
}
