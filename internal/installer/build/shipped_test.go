package build

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestAShippedInstallerBecomesAWholeOne(t *testing.T) {
	in := inputs(t, "amd64", debianKernel("amd64").deb(".xz"), debianIPXE().with(files{"usr/share/doc/ipxe/copyright": "GPL"}).deb(".xz"))
	whole, notices := built(t, in), files{}
	in.Ship = func(pkg string, notice []byte) error { notices[pkg] = string(notice); return nil }
	shipped, dir := built(t, in), filepath.Join(t.TempDir(), "cache")
	if _, has := shipped.Path(ISO); has || notices["ipxe"] != "GPL" {
		t.Fatalf("it has %v, and the notices are %v", shipped.Files, notices)
	}

	check(Receive(t.Context(), shipped.Dir, "another build", dir))
	check(Receive(t.Context(), t.TempDir(), shipped.NodeSHA256, dir))
	if _, err := os.Stat(dir); err == nil {
		t.Fatal("an installer was taken that is absent, or of another build")
	}
	check(Receive(t.Context(), shipped.Dir, shipped.NodeSHA256, dir))
	got := must(Open(dir))
	if diff := cmp.Diff(listing(whole.Dir), listing(dir)); diff != "" || content(got, ISO) != content(whole, ISO) {
		t.Error("it differs from one that was built whole: ", diff)
	}

	check(os.WriteFile(filepath.Join(shipped.Dir, Kernel), []byte("damaged"), 0o644))
	wantError(t, Receive(t.Context(), shipped.Dir, shipped.NodeSHA256, filepath.Join(t.TempDir(), "cache")), "vmlinuz does not match")
}
