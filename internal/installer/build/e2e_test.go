//go:build e2e && linux

package build

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"slipway.dev/slipway/internal/netboot/iso"
)

// labPackages are Debian's kernel and iPXE, as the lab keeps them.
func labPackages(t *testing.T) []string {
	cache := os.Getenv("SLIPWAY_LAB_CACHE")
	if cache == "" {
		cache = filepath.Join(must(os.UserCacheDir()), "slipway-lab")
	}
	archives := must(filepath.Glob(cache + "/debian-archive-*/done"))
	if len(archives) == 0 {
		absent(t, "the lab has no kernel; run slipway-lab prepare --metal")
	}
	return must(filepath.Glob(archives[0] + "/mirror/*/debian/pool/main/*/*/*.deb"))
}

func TestARealKernel(t *testing.T) {
	in := Inputs{Arch: "amd64", Node: filepath.Join(t.TempDir(), "init"), Packages: labPackages(t)}
	compile := exec.Command("go", "build", "-o", in.Node, "./testdata/init")
	compile.Env = append(os.Environ(), "CGO_ENABLED=0", "GOARCH=amd64")
	output(t, compile)
	i := built(t, in)

	t.Run("the index is depmod's", func(t *testing.T) {
		plain, packed := unpack(t, i)
		root := plain.with(packed).onDisk(t)
		dir := root + "/lib/modules/" + i.Kernel
		ours := readIndex(dir)
		output(t, exec.Command(tool(t, "depmod"), "-b", root, i.Kernel))
		if diff := cmp.Diff(readIndex(dir), ours); diff != "" || len(ours) < 1000 {
			t.Errorf("%d lines\n%s", len(ours), diff)
		}
	})

	args := []string{"console=ttyS0", "quiet", "panic=-1", "slipway.mac=02:00:00:00:00:01"}
	image := must(iso.Open(filepath.Join(i.Dir, ISO)))
	defer image.Close()
	medium := save(t, string(must(io.ReadAll(must(image.For(args))))))
	for name, device := range map[string]string{"CD": "ide-cd", "USB stick": "usb-storage"} {
		t.Run("the ISO boots with no NIC as a "+name, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
			defer cancel()
			console := output(t, exec.CommandContext(ctx, tool(t, "qemu-system-x86_64"),
				"-nodefaults", "-no-user-config", "-no-reboot", "-machine", "q35", "-m", "1024", "-display", "none", "-serial", "stdio",
				"-drive", "if=pflash,format=raw,readonly=on,file=/usr/share/OVMF/OVMF_CODE_4M.fd",
				"-drive", "if=pflash,format=raw,snapshot=on,file=/usr/share/OVMF/OVMF_VARS_4M.fd",
				"-drive", "if=none,id=medium,format=raw,readonly=on,file="+medium,
				"-device", "qemu-xhci", "-device", device+",drive=medium,bootindex=1"))
			if want := fmt.Sprintf("init sees %q", `initrd=\initrd.img `+strings.Join(args, " ")+"\n"); !strings.Contains(console, want) {
				t.Errorf("no %s in:\n%q", want, console)
			}
		})
	}
}

func output(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%q", cmd.Path, err, out)
	}
	return string(out)
}

// readIndex sorts what may come in more than one order.
func readIndex(dir string) (lines []string) {
	for _, name := range []string{"dep", "alias", "softdep"} {
		for line := range strings.Lines(string(must(os.ReadFile(dir + "/modules." + name)))) {
			words := strings.Fields(line)
			if name == "dep" {
				slices.Sort(words[1:])
			}
			if words[0] != "#" {
				lines = append(lines, strings.Join(words, " "))
			}
		}
	}
	slices.Sort(lines)
	return lines
}
