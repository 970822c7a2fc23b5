//go:build linux

// Package disktest makes disks and images for tests, with the system's own tools.
package disktest

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"slipway.dev/slipway/internal/installer/wire"
)

// MiB is in bytes.
const MiB = 1 << 20

// Must ends the test if err is not nil.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Program finds a tool, without which the test is skipped, or fails in CI.
func Program(t testing.TB, name string) string {
	t.Helper()
	for _, candidate := range []string{name, "/usr/sbin/" + name} {
		if path, err := exec.LookPath(candidate); err == nil {
			return path
		}
	}
	if os.Getenv("CI") != "" {
		t.Fatalf("%s is not installed", name)
	}
	t.Skipf("%s is not installed", name)
	return ""
}

// Run runs a tool with the given input, and gives its output.
func Run(t testing.TB, input, name string, args ...string) string {
	t.Helper()
	cmd := exec.Command(Program(t, name), args...)
	cmd.Stdin = strings.NewReader(input)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s %q: %v\n%s", name, args, err, out)
	}
	return strings.TrimSpace(string(out))
}

// File makes a sparse file.
func File(t testing.TB, size int64) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "disk")
	Must(t, os.WriteFile(path, nil, 0o600))
	Must(t, os.Truncate(path, size))
	return path
}

// Read gives a file's content.
func Read(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	Must(t, err)
	return data
}

// Patch writes into a file.
func Patch(t testing.TB, path string, at int64, data []byte) {
	t.Helper()
	f, err := os.OpenFile(path, os.O_WRONLY, 0)
	Must(t, err)
	_, err = f.WriteAt(data, at)
	Must(t, err)
	Must(t, f.Close())
}

// Noise gives bytes that look random, the same for the same seed.
func Noise(seed byte, size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data) // it never fails
	return data
}

// Partition writes a table from a script for sfdisk, with "; " between its lines.
func Partition(t testing.TB, path string, sector int, script string) {
	t.Helper()
	scriptFile := filepath.Join(t.TempDir(), "script")
	Must(t, os.WriteFile(scriptFile, []byte(strings.ReplaceAll(script, "; ", "\n")+"\n"), 0o600))
	// Only fdisk can be told the sector size of a file.
	out := Run(t, "I\n"+scriptFile+"\nw\n", "fdisk", "--sector-size", fmt.Sprint(sector), "--wipe=never", "--wipe-partitions=never", path)
	if !strings.Contains(out, "Script successfully applied") {
		t.Fatal(out)
	}
}

// Tree makes files below root. Content that starts with "-> " makes a symbolic link.
func Tree(t testing.TB, root string, files map[string]string) string {
	t.Helper()
	for name, content := range files {
		path := filepath.Join(root, name)
		Must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		if target, ok := strings.CutPrefix(content, "-> "); ok {
			Must(t, os.Symlink(target, path))
		} else {
			Must(t, os.WriteFile(path, []byte(content), 0o755))
		}
	}
	return root
}

// Machine makes a sysfs and a /dev in which a file is the disk /dev/vda.
func Machine(t testing.TB, path string, sector int) (sys, dev string) {
	t.Helper()
	info, err := os.Stat(path)
	Must(t, err)
	root := Tree(t, t.TempDir(), map[string]string{
		"sys/block/vda/size":                     fmt.Sprint(info.Size() / 512),
		"sys/block/vda/queue/logical_block_size": fmt.Sprint(sector),
		"dev/vda":                                "-> " + path,
	})
	return filepath.Join(root, "sys"), filepath.Join(root, "dev")
}

// BlobOf describes a file as the service would.
func BlobOf(data []byte) wire.Blob {
	sum := sha256.Sum256(data)
	return wire.Blob{SHA256: hex.EncodeToString(sum[:]), Size: int64(len(data))}
}

// Compress makes a blob of a raw image. It starts with frames as the boot service makes them, and ends as a stream.
func Compress(t testing.TB, raw []byte) (wire.Blob, []byte) {
	t.Helper()
	var packed bytes.Buffer
	w, err := zstd.NewWriter(&packed, zstd.WithEncoderLevel(zstd.SpeedFastest))
	Must(t, err)
	const frame, frames = 4 << 20, 4
	head := raw[:min(len(raw)/frame, frames)*frame]
	for part := range slices.Chunk(head, frame) {
		packed.Write(w.EncodeAll(part, nil))
	}
	_, err = w.Write(raw[len(head):])
	Must(t, err)
	Must(t, w.Close())
	blob := BlobOf(packed.Bytes())
	blob.RawSize = int64(len(raw))
	return blob, packed.Bytes()
}

// FAT makes a file system of 12, 16 or 32 bits with the given files.
func FAT(t testing.TB, bits int, size int64, files map[string]string) string {
	t.Helper()
	path := File(t, size)
	Run(t, "", "mkfs.vfat", "-F", fmt.Sprint(bits), "-s", "1", "-n", "ESP", path)
	top, err := filepath.Glob(Tree(t, t.TempDir(), files) + "/*")
	Must(t, err)
	Run(t, "", "mcopy", append(append([]string{"-s", "-i", path}, top...), "::")...)
	return path
}

// CheckGPT has sgdisk verify a disk, and look at both copies of its table.
func CheckGPT(t testing.TB, path string) {
	t.Helper()
	// fdisk makes images with that gap.
	out := strings.Replace(Run(t, "", "sgdisk", "-v", path), "Warning: There is a gap between the main partition table", "", 1)
	for _, bad := range []string{"Problem", "Warning", "corrupt", "invalid", "Creating new"} {
		if strings.Contains(out, bad) || !strings.Contains(out, "No problems found") {
			t.Fatalf("sgdisk -v:\n%s", out)
		}
	}
}
