package image

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"slipway.dev/slipway/internal/artifact"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func sum(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

func read(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	check(t, err)
	return data
}

// shell runs script in dir, with the real tools that make images.
func shell(t *testing.T, dir, script string) {
	t.Helper()
	cmd := exec.Command("sh", "-ec", `PATH=$PATH:/usr/sbin:/sbin
for tool in qemu-img sgdisk mke2fs mkfs.vfat xz bzip2 zstd pzstd; do command -v $tool >/dev/null || { echo $tool; exit 77; }; done
`+script)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() == 77 && os.Getenv("CI") == "" {
		t.Skipf("needs %s", out)
	}
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
}

// newDisk makes a folder with the image "raw": an MBR, data across a chunk's edge, an empty chunk,
// and an end that is no cluster's.
func newDisk(t *testing.T) (dir string, raw []byte) {
	raw = make([]byte, 3*chunkSize+3*sectorSize)
	random := rand.NewChaCha8([32]byte{})
	_, _ = random.Read(raw[chunkSize-20_000:][:40_000])
	_, _ = random.Read(raw[len(raw)-1000:])
	copy(raw[1<<20:], strings.Repeat("compressible ", 20_000))
	raw[446+4] = 0x83
	le.PutUint32(raw[446+8:], 2048)
	le.PutUint32(raw[446+12:], uint32(len(raw)/sectorSize-2048))
	copy(raw[510:], "\x55\xaa")
	dir = t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, "raw"), raw, 0o644))
	return dir, raw
}

// prepareIn prepares dir's file "out", as a new run would.
func prepareIn(t *testing.T, dir string) (Prepared, error) {
	return Prepare(t.Context(), &artifact.Cache{Dir: filepath.Join(dir, "cache")}, artifact.Source{URL: filepath.Join(dir, "out")}, nil)
}

func wantDisk(t *testing.T, p Prepared, raw []byte) {
	t.Helper()
	packed := read(t, p.Path)
	if p.SHA256 != sum(packed) || p.Size != int64(len(packed)) || p.RawSize != int64(len(raw)) {
		t.Errorf("got %+v for %d bytes that hold %d", p, len(packed), len(raw))
	}
	z, err := zstd.NewReader(bytes.NewReader(packed), zstd.WithDecoderMaxWindow(MaxWindow))
	check(t, err)
	defer z.Close()
	got := bytes.NewBuffer(make([]byte, 0, len(raw)+bytes.MinRead))
	_, err = io.Copy(got, z)
	check(t, err)
	if !bytes.Equal(got.Bytes(), raw) {
		t.Error("the result is not the disk")
	}
}

func cachedFiles(t *testing.T, dir string) []string {
	t.Helper()
	files, err := filepath.Glob(filepath.Join(dir, "cache", "v1", "[sp]*", "*"))
	check(t, err)
	return files
}
