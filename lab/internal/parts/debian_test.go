package parts

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestArchiveLeadsFromReleaseToThePool(t *testing.T) {
	for _, tool := range []string{"dpkg-deb", "xz"} {
		if _, err := exec.LookPath(tool); err != nil && os.Getenv("CI") == "" {
			t.Skip(err)
		}
	}
	const control = "Package: kernel\nSource: linux (2)\nVersion: 1\nArchitecture: amd64\nMaintainer: none\nDescription: none\n"
	tree, debs, archive := t.TempDir(), t.TempDir(), t.TempDir()
	err := errors.Join(
		os.Mkdir(filepath.Join(tree, "DEBIAN"), 0o755), os.Chmod(filepath.Join(tree, "DEBIAN"), 0o755),
		os.WriteFile(filepath.Join(tree, "DEBIAN/control"), []byte(control), 0o644),
		run(command(t.Context(), "dpkg-deb", "--build", tree, debs)),
		writeArchive(t.Context(), debs, archive),
	)
	if err != nil {
		t.Fatal(err)
	}
	read := func(name string) []byte {
		data, err := os.ReadFile(filepath.Join(archive, name))
		if err != nil {
			t.Fatal(err)
		}
		return data
	}
	const index, pooled = "dists/trixie/main/binary-amd64/Packages.xz", "pool/main/l/linux/kernel_1_amd64.deb"
	want := fmt.Sprintf("SHA256:\n %x %d main/binary-amd64/Packages.xz\n", sha256.Sum256(read(index)), len(read(index)))
	if release := string(read("dists/trixie/Release")); !strings.HasSuffix(release, want) {
		t.Errorf("Release lacks %q:\n%s", want, release)
	}
	got, err := output(command(t.Context(), "xz", "--decompress", "--stdout", filepath.Join(archive, index)))
	want = fmt.Sprintf("Description: none\nFilename: %s\nSize: %d\nSHA256: %x\n\n", pooled, len(read(pooled)), sha256.Sum256(read(pooled)))
	if err != nil || !strings.HasSuffix(got, want) {
		t.Errorf("Packages lacks %q: %v\n%s", want, err, got)
	}
}
