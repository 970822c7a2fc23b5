package build

import (
	"bytes"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/cavaliergopher/cpio"
)

func section(data string) *io.SectionReader {
	return io.NewSectionReader(strings.NewReader(data), 0, int64(len(data)))
}

func TestXZBlocksAreDecodedApart(t *testing.T) {
	text := debianKernel("amd64").tar()
	packed := pack(".xz", text)
	for _, c := range []struct {
		stream, want string
		blocks       int
	}{
		{packed, text, (len(text) + 4095) / 4096},
		{packed + packed, text + text, 0},
		{packed + "\x00\x00\x00\x00", text, 0},
	} {
		if got := len(splitXZ(section(c.stream))); got != c.blocks {
			t.Errorf("got %d blocks, want %d", got, c.blocks)
		}
		f := must(os.Create(t.TempDir() + "/spool"))
		size, err := decodeTo(t.Context(), f, section(c.stream))
		check(f.Close())
		if err != nil || size != int64(len(c.want)) || string(must(os.ReadFile(f.Name()))) != c.want {
			t.Errorf("with %d blocks: got %d bytes, %v", c.blocks, size, err)
		}
	}
}

func TestNoTruncatedPackageIsTaken(t *testing.T) {
	f := debianIPXE()
	dir := t.TempDir()
	for _, whole := range []string{f.deb(""), f.deb(".xz"), f.rpm(".gz"), f.rpm(".xz"), f.rpm(".zst")} {
		for size := len(whole) - 2; size > 0; size -= 1 + len(whole)/60 {
			check(os.WriteFile(dir+"/cut", []byte(whole[:size]), 0o600))
			if _, err := readPackages(t.Context(), []string{dir + "/cut"}, dir); err == nil {
				t.Errorf("took %d of %d bytes of %.8q", size, len(whole), whole)
			}
		}
	}
}

func TestHardLinksInAnRPMShareTheLastOnesContent(t *testing.T) {
	var b bytes.Buffer
	w := cpio.NewWriter(&b)
	check(w.WriteHeader(&cpio.Header{Name: "./first", Inode: 7, Links: 2}))
	check(w.WriteHeader(&cpio.Header{Name: "./last", Inode: 7, Links: 2, Size: 4}))
	must(io.WriteString(w, "both"))
	check(w.Close())
	tr := newTree()
	check(indexCPIO(tr, section(b.String())))
	if got := must(tr.read("first")); string(got) != "both" {
		t.Errorf("got %q", got)
	}
}

func FuzzPackage(f *testing.F) {
	for _, suffix := range []string{"", ".xz"} {
		f.Add(debianIPXE().deb(suffix))
		f.Add(debianIPXE().rpm(suffix))
	}
	f.Fuzz(func(t *testing.T, data string) {
		scratch := t.TempDir()
		if tr, err := readPackages(t.Context(), []string{save(t, data)}, scratch); err == nil {
			_, _ = findLoaders(tr, "amd64")
			tr.close()
		}
		if left := listing(scratch); left != "" {
			t.Errorf("it left %s", left)
		}
	})
}

func TestVersionOrder(t *testing.T) {
	rising := []string{"5.14.0-70.el9", "5.14.0-503.el9", "6.1.0-9-amd64", "6.1.0-10-amd64", "6.12.9-1~bpo1", "6.12.9-1", "6.12.9-1+b1", "6.12.117-1"}
	for n, a := range rising {
		for _, b := range rising[n+1:] {
			if compareVersions(a, b) >= 0 || compareVersions(b, a) <= 0 || compareVersions(a, a) != 0 {
				t.Errorf("%s should come before %s", a, b)
			}
		}
	}
}
