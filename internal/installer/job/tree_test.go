//go:build linux

package job

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"slipway.dev/slipway/internal/installer/disk/disktest"
)

func newTree(t *testing.T, f files) tree { return tree(disktest.Tree(t, t.TempDir(), f)) }

func wantFile(t *testing.T, root tree, name, content string, mode fs.FileMode) {
	t.Helper()
	info, err := root.stat(name)
	must(t, err)
	if got := root.text(name); got != content || info.Mode() != mode {
		t.Errorf("%s is %v with %q, want %v with %q", name, info.Mode(), got, mode, content)
	}
}

type entry struct {
	name, content string
	tar.Header
}

var archiveTime = time.Date(2020, 1, 2, 3, 4, 5, 0, time.UTC)

func tarOf(t *testing.T, entries ...entry) []byte {
	var buf bytes.Buffer
	w := tar.NewWriter(&buf)
	for _, e := range entries {
		e.Name, e.Size, e.ModTime = e.name, int64(len(e.content)), archiveTime
		if e.Uid == 0 {
			e.Uid, e.Gid = os.Geteuid(), os.Getegid()
		}
		must(t, w.WriteHeader(&e.Header))
		_, err := w.Write([]byte(e.content))
		must(t, err)
	}
	must(t, w.Close())
	return buf.Bytes()
}

func gzipped(t *testing.T, data []byte) []byte {
	var buf bytes.Buffer
	w := gzip.NewWriter(&buf)
	_, err := w.Write(data)
	must(t, err)
	must(t, w.Close())
	return buf.Bytes()
}

func TestLinksStayInsideTheTree(t *testing.T) {
	outside := disktest.Tree(t, t.TempDir(), files{"file": "outside"})
	root := newTree(t, files{"absolute": "-> " + outside, "relative": "-> ../" + filepath.Base(outside), "last": "-> " + outside + "/file"})
	for _, name := range []string{"/absolute/file", "/relative/file", "/last", "/../" + filepath.Base(outside) + "/file"} {
		must(t, root.write(ownFile(name, []byte(name), 0o640)))
		wantFile(t, root, name, name, 0o640)
	}
	must(t, root.unpack(bytes.NewReader(tarOf(t,
		entry{name: "own", Header: tar.Header{Typeflag: tar.TypeSymlink, Linkname: outside}},
		entry{name: "own/file", content: "through", Header: tar.Header{Mode: 0o600}},
		entry{name: "hard", Header: tar.Header{Typeflag: tar.TypeLink, Linkname: "own/file"}},
		entry{name: "last", content: "in place of the link", Header: tar.Header{Mode: 0o644}},
	)), "/"))
	wantFile(t, root, "/hard", "through", 0o600)
	wantFile(t, root, "/last", "in place of the link", 0o644)
	if wantFile(t, tree(outside), "/file", "outside", 0o755); len(tree(outside).list("/")) != 1 {
		t.Error("a file was made outside")
	}
	wantError(t, root.write(ownFile("/absolute", nil, 0o644)), "not a regular file")
	wantError(t, root.unpack(bytes.NewReader(tarOf(t, entry{name: "x", Header: tar.Header{Typeflag: tar.TypeLink, Linkname: "../y"}})), "/"), "leads out")
}

func TestUnpack(t *testing.T) {
	root := newTree(t, files{"opt/usr/lib/old": "old", "opt/lib": "-> usr/lib"})
	must(t, root.unpack(bytes.NewReader(gzipped(t, tarOf(t,
		entry{name: "./lib/", Header: tar.Header{Mode: 0o750}},
		entry{name: "./lib/old", content: "new", Header: tar.Header{Mode: 0o4755}},
		entry{name: "/deep/er/pipe", Header: tar.Header{Typeflag: tar.TypeFifo, Mode: 0o620}},
	))), "/opt"))
	wantFile(t, root, "/opt/usr/lib/old", "new", fs.ModeSetuid|0o755)
	wantFile(t, root, "/opt/usr/lib", "", fs.ModeDir|0o750)
	wantFile(t, root, "/opt/deep/er/pipe", "", fs.ModeNamedPipe|0o620)
	for _, name := range []string{"/opt/lib", "/opt/lib/old"} {
		if info, _ := root.stat(name); !info.ModTime().Equal(archiveTime) {
			t.Errorf("%s was modified at %s", name, info.ModTime())
		}
	}
}

func TestResolvConfIsOnlyLent(t *testing.T) {
	source := disktest.Tree(t, t.TempDir(), files{"resolv.conf": "nameserver 192.0.2.1\n"}) + "/resolv.conf"
	root := newTree(t, files{"etc/resolv.conf": "-> ../run/stub"})
	restore, err := root.lendResolvConf(source)
	must(t, err)
	wantFile(t, root, "/etc/resolv.conf", "nameserver 192.0.2.1\n", 0o644)
	must(t, restore())
	if target, _ := os.Readlink(string(root) + "/etc/resolv.conf"); target != "../run/stub" || len(root.list("/etc")) != 1 || len(root.list("/")) != 1 {
		t.Errorf("it is left as %q, among %q", target, root.list("/etc"))
	}

	restore, err = root.lendResolvConf(source)
	must(t, err)
	must(t, root.write(ownFile("/etc/resolv.conf", []byte("the commands' own"), 0o644)))
	must(t, restore())
	wantFile(t, root, "/etc/resolv.conf", "the commands' own", 0o644)
}
