// Package nodetest gives tests the folders and programs that stand in for a machine's.
package nodetest

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// Tree is a folder's content by relative path. A value is a file's text, "-> TARGET" for a link,
// or EmptyDir.
type Tree map[string]string

// EmptyDir is a folder with nothing in it.
const EmptyDir = "(empty folder)"

// Must ends the test on an error.
func Must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Equal reports how got differs from want.
func Equal[T any](t *testing.T, want, got T, options ...cmp.Option) {
	t.Helper()
	if diff := cmp.Diff(want, got, options...); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

// Make writes a tree into a new temporary folder, and returns its real path.
func Make(t *testing.T, tree Tree) string {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	Must(t, err)
	for name, content := range tree {
		path := filepath.Join(root, name)
		Must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		switch target, link := strings.CutPrefix(content, "-> "); {
		case link:
			Must(t, os.Symlink(target, path))
		case content == EmptyDir:
			Must(t, os.MkdirAll(path, 0o755))
		default:
			Must(t, os.WriteFile(path, []byte(content), 0o755))
		}
	}
	return root
}

// Read returns what root holds.
func Read(t *testing.T, root string) Tree {
	t.Helper()
	tree := Tree{}
	Must(t, filepath.WalkDir(root, func(path string, d fs.DirEntry, err error) error {
		if err != nil || path == root {
			return err
		}
		name := strings.TrimPrefix(path, root+"/")
		delete(tree, filepath.Dir(name))
		if d.IsDir() {
			tree[name] = EmptyDir
			return nil
		}
		if target, err := os.Readlink(path); err == nil {
			tree[name] = "-> " + target
			return nil
		}
		data, err := os.ReadFile(path)
		tree[name] = string(data)
		return err
	}))
	return tree
}

// Programs makes shell scripts the only programs on PATH, which is also a folder for their own use.
// It returns a function that lists the command lines run so far.
func Programs(t *testing.T, scripts map[string]string) (calls func() []string) {
	t.Helper()
	tree := Tree{".calls": ""}
	for name, script := range scripts {
		tree[name] = "#!/bin/sh\nprintf '%s\\n' \"" + name + " $*\" >>\"$PATH/.calls\"\n" + script + "\n"
	}
	dir := Make(t, tree)
	t.Setenv("PATH", dir)
	return func() []string {
		return strings.FieldsFunc(Read(t, dir)[".calls"], func(r rune) bool { return r == '\n' })
	}
}
