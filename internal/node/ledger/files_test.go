package ledger

import (
	"os"
	"testing"

	"slipway.dev/slipway/internal/node/nodetest"
	"slipway.dev/slipway/internal/node/system"
	"slipway.dev/slipway/internal/op"
)

func TestUndoPutsBackWhatWasThere(t *testing.T) {
	write := func(t *testing.T, l *Ledger, path string) {
		must(t, l.Write(op.File{Path: path, Content: []byte("ours"), Mode: 0o644}))
		nodetest.Equal(t, "ours", system.ReadText(path))
	}
	for was, before := range map[string]tree{
		"nothing":       {"other": "theirs"},
		"a file":        {"conf": "theirs"},
		"a link":        {"conf": "-> other", "other": "theirs"},
		"a broken link": {"conf": "-> nowhere"},
	} {
		for how, change := range map[string]func(*testing.T, *Ledger, string){
			"written twice": func(t *testing.T, l *Ledger, path string) { write(t, l, path); write(t, l, path) },
			"made a link":   func(t *testing.T, l *Ledger, path string) { must(t, l.Write(op.File{Path: path, Link: "elsewhere"})) },
			"removed": func(t *testing.T, l *Ledger, path string) {
				write(t, l, path)
				must(t, l.Remove(path))
				nodetest.Equal(t, 0, len(entries(t, l).Files))
			},
			"cut off in the write": func(t *testing.T, l *Ledger, path string) {
				must(t, l.Take(path, ""))
				must(t, os.WriteFile(system.TempName(path), []byte("ou"), 0o600))
			},
			"written after an undo that was cut off": func(t *testing.T, l *Ledger, path string) {
				write(t, l, path)
				must(t, entries(t, l).UndoFiles())
				write(t, l, path)
			},
		} {
			t.Run(was+" "+how, func(t *testing.T) {
				root, l := nodetest.Make(t, before), New(t.TempDir())
				change(t, l, root+"/conf")
				for range 2 {
					must(t, entries(t, l).UndoFiles())
					nodetest.Equal(t, before, nodetest.Read(t, root))
				}
			})
		}
	}
}

func TestAFailedWriteDoesNotBlockUndo(t *testing.T) {
	before := tree{"folder/file": "theirs", "file": "theirs"}
	root, l := nodetest.Make(t, before), New(t.TempDir())
	for _, path := range []string{"/folder", "/file/below"} {
		if l.Write(op.File{Path: root + path}) == nil {
			t.Errorf("wrote %s", path)
		}
	}
	must(t, entries(t, l).UndoFiles())
	nodetest.Equal(t, before, nodetest.Read(t, root))
}

func TestLookReportsWatchedFiles(t *testing.T) {
	root, l := t.TempDir(), New(t.TempDir())
	watched := op.File{Path: root + "/a/b/watched", Content: []byte("text"), Mode: 0o640}
	for _, f := range []op.File{watched, {Path: root + "/scratch", Mode: 0o600, Scratch: true}, {Path: root + "/deleted", Mode: 0o600}} {
		must(t, l.Write(f))
	}
	must(t, os.Remove(root+"/deleted"))
	files, _ := entries(t, l).Look()
	nodetest.Equal(t, map[string]op.FileState{watched.Path: watched.State()}, files)
	nodetest.Equal(t, []string{root + "/a/b", root + "/a"}, entries(t, l).Dirs)
}
