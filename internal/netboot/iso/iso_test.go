package iso

import (
	"bytes"
	"debug/pe"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"time"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func noise(size int) []byte {
	b := make([]byte, size)
	must(rand.NewChaCha8([32]byte{byte(size)}).Read(b))
	return b
}

func written(t *testing.T, c Contents) []byte {
	t.Helper()
	var b bytes.Buffer
	if err := Write(&b, c); err != nil {
		t.Fatal(err)
	}
	return b.Bytes()
}

func save(t *testing.T, data []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "image")
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func open(t *testing.T, data []byte) *Image {
	t.Helper()
	i, err := Open(save(t, data))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = i.Close() })
	return i
}

func run(t *testing.T, tool string, args ...string) []byte {
	t.Helper()
	path, err := exec.LookPath(tool)
	if err != nil {
		path, err = exec.LookPath("/usr/sbin/" + tool)
	}
	if err != nil && os.Getenv("CI") == "" {
		t.Skipf("%s is not installed", tool)
	} else if err != nil {
		t.Fatal(err)
	}
	var stderr bytes.Buffer
	cmd := exec.Command(path, args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", tool, err, out, &stderr)
	}
	return out
}

func commandLine(place []byte) string {
	return strings.ReplaceAll(string(place[:argsSize]), "\x00", "")
}

var small = Contents{Arch: "amd64", Kernel: noise(5000), Initrd: noise(777)}

func TestOtherToolsReadTheImage(t *testing.T) {
	for bootFile, c := range map[string]Contents{
		"BOOTX64.EFI":  small,
		"BOOTAA64.EFI": {Arch: "arm64", Kernel: noise(70001), Initrd: noise(34<<20 + 1)}, // more than 16 bits of sectors
	} {
		t.Run(c.Arch, func(t *testing.T) {
			image := must(io.ReadAll(must(open(t, written(t, c)).For([]string{"quiet", `x="a b"`}))))
			path := save(t, image)
			report := string(run(t, "xorriso", "-indev", path, "-pvd_info", "-report_el_torito", "plain", "-report_system_area", "plain"))
			for _, want := range []string{"Volume Id : SLIPWAY", "UEFI y none", "El Torito img path : 1 /EFI.IMG", "0xef 128", "MBR partition path : 1 /EFI.IMG"} {
				if !strings.Contains(strings.Join(strings.Fields(report), " "), want) {
					t.Errorf("no %q in:\n%s", want, report)
				}
			}

			volume := save(t, image[128*512:])
			run(t, "fsck.fat", "-n", volume)
			if label := run(t, "fatlabel", volume); string(label) != "SLIPWAY\n" {
				t.Errorf("the FAT label is %q", label)
			}
			if !bytes.Equal(run(t, "mtype", "-i", volume, "::initrd.img"), c.Initrd) {
				t.Error("the initramfs differs")
			}
			launcher := must(pe.NewFile(bytes.NewReader(run(t, "mtype", "-i", volume, "::EFI/BOOT/"+bootFile))))
			if want := map[string]uint16{"amd64": 0x8664, "arm64": 0xaa64}[c.Arch]; launcher.Machine != want {
				t.Errorf("the launcher is for machine %#x", launcher.Machine)
			}
			// These are the places that the machine code has built in.
			data := must(launcher.Section(".data").Data())
			if gap := launcher.Section(".data").VirtualAddress - launcher.Section(".text").VirtualAddress; gap != 0x1000 {
				t.Errorf(".data is %#x after .text", gap)
			}
			if !bytes.Equal(data[0x2000:][:le.Uint64(data[0x20:])], c.Kernel) {
				t.Error("the kernel differs")
			}
			if got := commandLine(data[0x100:]); got != `initrd=\initrd.img quiet x="a b"` {
				t.Errorf("the arguments are %q", got)
			}
		})
	}
}

func TestOnlyTheArgumentsDiffer(t *testing.T) {
	blank := written(t, small)
	i := open(t, blank)
	want := bytes.Clone(blank)
	copy(want[i.args:], must(encodeArgs([]string{"a=1"})))
	if err := iotest.TestReader(io.NewSectionReader(must(i.For([]string{"a=1"})), i.args-9, argsSize+18), want[i.args-9:][:argsSize+18]); err != nil {
		t.Error(err)
	}
	if !bytes.Equal(must(io.ReadAll(must(i.For([]string{"a=1"})))), want) {
		t.Error("more than the arguments changed")
	}
	// One machine's image serves as well as a blank one, and keeps nothing.
	if !bytes.Equal(must(io.ReadAll(must(open(t, want).For(nil)))), written(t, small)) {
		t.Error("the earlier arguments left a trace")
	}
}

func TestMachinesReadRangesAtOnce(t *testing.T) {
	i := open(t, written(t, small))
	var machines sync.WaitGroup
	for n := range int64(16) {
		machines.Go(func() {
			arg := fmt.Sprint("machine=", n)
			var got []byte
			for _, part := range [][2]int64{{0, 37 + n}, {38 + n, argsSize - 1}} {
				r, w := httptest.NewRequest(http.MethodGet, "/", nil), httptest.NewRecorder()
				r.Header.Set("Range", fmt.Sprintf("bytes=%d-%d", i.args+part[0], i.args+part[1]))
				http.ServeContent(w, r, "x.iso", time.Time{}, must(i.For([]string{arg})))
				got = append(got, w.Body.Bytes()...)
			}
			if line := commandLine(got); line != initrdArg+" "+arg {
				t.Errorf("machine %d got %q", n, line)
			}
		})
	}
	machines.Wait()
}

func TestThePlaceIsFoundAnywhere(t *testing.T) {
	place := argsHead + string(make([]byte, argsSize)) + argsTail
	for _, at := range []int{0, searchBuffer - len(place), searchBuffer - len(place) + 1, searchBuffer - 5, searchBuffer, searchBuffer + 1, 2*searchBuffer - 100} {
		for _, after := range []int{0, 10000} {
			data := make([]byte, at+len(place)+after)
			copy(data[max(at-200, 0):], argsHead) // half a match
			copy(data[at:], place)
			if got, err := findArgs(bytes.NewReader(data)); err != nil || got != int64(at+len(argsHead)) {
				t.Errorf("at %d with %d after: got %d, %v", at, after, got, err)
			}
		}
	}
}

func TestBadImagesAreRefused(t *testing.T) {
	image := written(t, small)
	for path, want := range map[string]string{
		save(t, nil):                  "no place for a machine's settings",
		save(t, image[:len(image)-1]): "cut short",
		save(t, bytes.Replace(image, []byte("format 1"), []byte("format 2"), 1)): "no place for a machine's settings",
		filepath.Join(t.TempDir(), "none"):                                       "no such file",
		t.TempDir():                                                              "is a directory",
	} {
		if _, err := Open(path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if err := Write(io.Discard, Contents{Arch: "riscv64"}); err == nil || !strings.Contains(err.Error(), "riscv64") {
		t.Errorf("got %v", err)
	}
}

func TestBadArgumentsAreRefused(t *testing.T) {
	i := open(t, written(t, small))
	longest := strings.Repeat("x", 2047-len(initrdArg)-1)
	if _, err := i.For([]string{longest}); err != nil {
		t.Error(err)
	}
	for arg, want := range map[string]string{longest + "x": "too long: 2048 bytes", "a\nb": "printable", "a\x00": "printable", "é": "printable"} {
		if _, err := i.For([]string{arg}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.9q: got %v, want %q", arg, err, want)
		}
	}
}
