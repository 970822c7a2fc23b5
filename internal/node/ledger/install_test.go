package ledger

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"os"
	"testing"
	"time"

	"slipway.dev/slipway/internal/node/nodetest"
	"slipway.dev/slipway/internal/op"
)

// archive gives each file its own name as its content.
func archive(t *testing.T, members ...tar.Header) []byte {
	t.Helper()
	var out bytes.Buffer
	zipped := gzip.NewWriter(&out)
	w := tar.NewWriter(zipped)
	for _, m := range members {
		if m.Linkname == "" {
			m.Size = int64(len(m.Name))
		}
		must(t, w.WriteHeader(&m))
		_, err := w.Write([]byte(m.Name)[:m.Size])
		must(t, err)
	}
	must(t, w.Close())
	must(t, zipped.Close())
	return out.Bytes()
}

func program(name string) tar.Header { return tar.Header{Name: name, Mode: 0o755} }

func TestInstallArchive(t *testing.T) {
	before := tree{"bin/a": "theirs"}
	plain := archive(t, program("x/a"), program("x/b"), tar.Header{Name: "README", Mode: 0o644})
	for name, tc := range map[string]struct {
		body   []byte
		digest string
		only   []string
		want   tree // nil if it must fail
	}{
		"programs only":   {body: plain, want: tree{"bin/a": "x/a", "bin/b": "x/b", "bin/.a.before-slipway": "theirs"}},
		"chosen programs": {body: plain, only: []string{"b"}, want: tree{"bin/a": "theirs", "bin/b": "x/b"}},
		"a name twice":    {body: archive(t, program("x/b"), program("y/b")), want: tree{"bin/a": "theirs", "bin/b": "y/b"}},
		"names and links that lead out": {
			body: archive(t, program("../b"), program(".."), program("."),
				tar.Header{Name: "c", Mode: 0o755, Typeflag: tar.TypeSymlink, Linkname: ".."}, program("c/d"),
				tar.Header{Name: "e", Mode: 0o755, Typeflag: tar.TypeLink, Linkname: "a"}),
			want: tree{"bin/a": "theirs", "bin/b": "../b", "bin/d": "c/d"},
		},
		"wrong digest":      {body: plain, digest: op.Digest(nil)},
		"cut short":         {body: plain[:len(plain)/2], digest: op.Digest(plain)},
		"a program lacking": {body: plain, only: []string{"a", "z"}},
		"no archive":        {body: []byte("<html>")},
	} {
		t.Run(name, func(t *testing.T) {
			root, l := nodetest.Make(t, before), New(t.TempDir())
			if tc.digest == "" {
				tc.digest = op.Digest(tc.body)
			}
			err := l.Install(op.Install{Part: "p", Version: "1", SHA256: tc.digest, Dir: root + "/bin", Only: tc.only, Body: bytes.NewReader(tc.body)})
			e := entries(t, l)
			if tc.want != nil {
				must(t, err)
				nodetest.Equal(t, tc.want, nodetest.Read(t, root))
				must(t, e.UndoFiles())
			} else if err == nil || len(e.Files)+len(e.Parts) > 0 {
				t.Errorf("got %v, and the ledger %+v", err, e)
			}
			nodetest.Equal(t, before, nodetest.Read(t, root))
		})
	}
}

func TestDriftOfParts(t *testing.T) {
	install := func(l *Ledger, path, version, body string) error {
		return l.Install(op.Install{Part: "p", Version: version, SHA256: op.Digest([]byte(version)), Path: path, Body: bytes.NewBufferString(body)})
	}
	for name, tc := range map[string]struct {
		change func(l *Ledger, path string) error
		want   op.Part
	}{
		"upgraded":         {func(l *Ledger, path string) error { return install(l, path, "2.0", "2.0") }, op.Part{Version: "2.0", Intact: true}},
		"a failed upgrade": {func(l *Ledger, path string) error { _ = install(l, path, "2.0", "bad"); return nil }, op.Part{Version: "1", Intact: true}},
		"deleted":          {func(_ *Ledger, path string) error { return os.Remove(path) }, op.Part{Version: "1"}},
		"emptied":          {func(_ *Ledger, path string) error { return os.Truncate(path, 0) }, op.Part{Version: "1"}},
		"of another time":  {func(_ *Ledger, path string) error { return os.Chtimes(path, time.Time{}, time.Unix(1, 0)) }, op.Part{Version: "1"}},
	} {
		t.Run(name, func(t *testing.T) {
			path, l := t.TempDir()+"/p", New(t.TempDir())
			must(t, install(l, path, "1", "1"))
			must(t, tc.change(l, path))
			_, parts := entries(t, l).Look()
			nodetest.Equal(t, map[string]op.Part{"p": tc.want}, parts)
		})
	}
}
