package build

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sync/errgroup"
)

func edit(path, old, replacement string) {
	check(os.WriteFile(path, []byte(strings.Replace(string(must(os.ReadFile(path))), old, replacement, 1)), 0o644))
}

func TestOpenTellsAbsentFromDamaged(t *testing.T) {
	for _, dir := range []string{t.TempDir(), t.TempDir() + "/none"} {
		if _, err := Open(dir); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("got %v", err)
		}
	}
	in := usual(t, "amd64")
	for want, damage := range map[string]func(dir string){
		"vmlinuz does not match":     func(dir string) { edit(dir+"/vmlinuz", "Linux", "Minix") },
		"initrd.img: no such file":   func(dir string) { check(os.Remove(dir + "/initrd.img")) },
		"format 2, and this Slipway": func(dir string) { edit(dir+"/manifest.json", `"version": 1`, `"version": 2, "files": 1`) },
		"is not an installer's":      func(dir string) { edit(dir+"/manifest.json", "{", "") },
		"no part of an installer":    func(dir string) { edit(dir+"/manifest.json", "ipxe.efi", "../ipxe.efi") },
		"one size and SHA-256":       func(dir string) { edit(dir+"/manifest.json", "ipxe.efi", "snponly.efi") },
	} {
		dir := built(t, in).Dir
		damage(dir)
		_, err := Open(dir)
		if wantError(t, err, want); errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%v passes for absent", err)
		}
	}
}

func TestAnEarlierInstallerIsReplaced(t *testing.T) {
	dir := built(t, usual(t, "amd64")).Dir
	check(os.Remove(dir + "/vmlinuz"))
	check(os.WriteFile(dir+"/.DS_Store", nil, 0o644))
	alias := filepath.Join(t.TempDir(), "alias")
	check(os.Symlink(dir, alias))
	must(Build(t.Context(), usual(t, "arm64"), alias, nil))
	if i := must(Open(dir)); i.Arch != "arm64" || strings.Contains(listing(dir), undiOnly) || listing(filepath.Dir(dir)) != "out" {
		t.Errorf("got %s, beside %s", listing(dir), listing(filepath.Dir(dir)))
	}
}

func TestOtherFilesAreNeverReplaced(t *testing.T) {
	in := usual(t, "amd64")
	mixed := built(t, in).Dir
	check(os.WriteFile(mixed+"/notes.txt", nil, 0o644))
	for dir, want := range map[string]string{
		mixed:                                  "holds notes.txt",
		files{"vmlinuz": "mine"}.onDisk(t):     "holds vmlinuz",
		files{"amd64/x": ""}.onDisk(t):         "holds amd64",
		files{"manifest.json": "{}"}.onDisk(t): "is left as it is",
	} {
		before := listing(dir)
		_, err := Build(t.Context(), in, dir, nil)
		if wantError(t, err, want); listing(dir) != before {
			t.Errorf("%s became %s", before, listing(dir))
		}
	}
	_, err := Build(t.Context(), in, save(t, "a file"), nil)
	wantError(t, err, "not a directory")

	dir := t.TempDir()
	_, err = Build(t.Context(), in, dir, func(string) { check(os.WriteFile(dir+"/meanwhile", nil, 0o644)) })
	wantError(t, err, "holds meanwhile")
}

func TestAnInterruptedBuildLeavesNoInstaller(t *testing.T) {
	in, parent := usual(t, "amd64"), t.TempDir()
	for _, at := range []string{"unpacking", "choosing", "the initramfs"} {
		ctx, cancel := context.WithCancel(t.Context())
		_, err := Build(ctx, in, parent+"/out", func(line string) {
			if strings.HasPrefix(line, at) {
				cancel()
			}
		})
		if cancel(); !errors.Is(err, context.Canceled) || listing(parent) != "" {
			t.Errorf("at %s: got %v, and it left %q", at, err, listing(parent))
		}
	}

	// A kill drops the lock and does nothing else.
	killed, running := must(newStage(parent+"/out")), must(newStage(parent+"/out"))
	defer running.discard()
	must(killed.write(Kernel, strings.NewReader("half")))
	killed.unlock()
	if _, err := Open(parent + "/out"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v", err)
	}
	must(Build(t.Context(), in, parent+"/out", nil))
	if got, want := listing(parent), filepath.Base(running.path)+" out"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestBuildsMayRace(t *testing.T) {
	in, dir := usual(t, "amd64"), t.TempDir()
	var builds errgroup.Group
	for range 4 {
		builds.Go(func() error { _, err := Build(t.Context(), in, dir, nil); return err })
	}
	check(builds.Wait())
	if diff := cmp.Diff(built(t, in).Files, must(Open(dir)).Files); diff != "" {
		t.Error(diff)
	}
}

func TestPathServesOnlyWhatIsListed(t *testing.T) {
	i := &Installer{Dir: "/x", Files: []File{{Name: Kernel}}}
	for name, want := range map[string]string{Kernel: "/x/vmlinuz", ISO: "", manifestName: "", "../x/vmlinuz": "", "VMLINUZ": "", "": ""} {
		if got, ok := i.Path(name); got != want || ok != (want != "") {
			t.Errorf("%q: got %q, %v", name, got, ok)
		}
	}
}

func TestLoader(t *testing.T) {
	amd := &Installer{Arch: "amd64", Files: []File{{Name: fullEFI}, {Name: snpOnly}, {Name: undiOnly}, {Name: Kernel}}}
	arm := &Installer{Arch: "arm64", Files: []File{{Name: fullEFI}}}
	for _, c := range []struct {
		i                   *Installer
		uefi                bool
		override, want, err string
	}{
		{i: amd, uefi: true, want: snpOnly},
		{i: amd, want: undiOnly},
		{i: amd, uefi: true, override: fullEFI, want: fullEFI},
		{i: arm, uefi: true, want: fullEFI},
		{i: amd, override: fullEFI, err: "no ipxe.efi for a machine that boots by BIOS; use undionly.kpxe"},
		{i: amd, uefi: true, override: Kernel, err: "use snponly.efi or ipxe.efi"},
		{i: arm, uefi: true, override: snpOnly, err: "use ipxe.efi"},
		{i: arm, err: "only boot by UEFI"},
		{i: &Installer{Arch: "amd64"}, err: "no iPXE for BIOS"},
	} {
		got, err := c.i.Loader(c.uefi, c.override)
		if got != c.want {
			t.Errorf("%+v: got %q, %v", c, got, err)
		}
		if c.err != "" {
			wantError(t, err, c.err)
		}
	}
}
