package build

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// tree is the part of a system's files, or of its packages', that an installer
// is made from. Names have no leading slash, and usr/lib is called lib.
type tree struct {
	// installed tells a system, which may have many kernels, from packages.
	installed bool
	entries   map[string]entry
	closers   []io.Closer
}

// entry is a file, or a link to another name in the tree.
type entry struct {
	read func() ([]byte, error)
	link string
}

// treeFolders are the places of kernels, modules, firmware and iPXE.
var treeFolders = []string{"boot", "lib/modules", "lib/firmware", "lib/ipxe", "usr/share/ipxe"}

const maxLinks = 40

func newTree() *tree { return &tree{entries: map[string]entry{}} }

func (t *tree) close() {
	for _, c := range t.closers {
		_ = c.Close()
	}
}

// treeName cleans a path as if the tree were the root, so nothing leads out of it.
func treeName(name string) string {
	name = path.Clean("/" + name)[1:]
	if rest, ok := strings.CutPrefix(name, "usr/lib/"); ok {
		return "lib/" + rest
	}
	return name
}

func symlink(name, target string) entry {
	if !path.IsAbs(target) {
		target = path.Join("/", path.Dir(name), target)
	}
	return entry{link: path.Join("/", treeName(target))}
}

// add takes an entry of a package. Even those that aren't needed are kept, as links may lead to them.
func (t *tree) add(name string, e entry) error {
	if slices.Contains(strings.Split(name, "/"), "..") {
		return fmt.Errorf("its entry %q climbs out of the package", name)
	}
	// A merged /usr has lib -> usr/lib, which the tree's names already allow for.
	if name = treeName(name); name != "lib" {
		t.entries[name] = e
	}
	return nil
}

// resolve follows links, to files and to folders, and returns the name of a file.
func (t *tree) resolve(name string) (string, bool) {
	name = treeName(name)
	for range maxLinks {
		at := name
		e, ok := t.entries[at]
		for !ok && strings.Contains(at, "/") {
			at = path.Dir(at)
			e, ok = t.entries[at]
		}
		if e.link == "" {
			return name, ok && at == name
		}
		name = treeName(e.link + name[len(at):])
	}
	return "", false
}

func (t *tree) read(name string) ([]byte, error) {
	file, ok := t.resolve(name)
	if !ok {
		return nil, fmt.Errorf("/%s: %w", name, fs.ErrNotExist)
	}
	return t.entries[file].read()
}

// first reads the first of the named files that exists.
func (t *tree) first(names ...string) (data []byte, err error) {
	for _, name := range names {
		if data, err = t.read(name); !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	return data, err
}

// under lists the files and links below a folder, relative to it and sorted.
func (t *tree) under(folder string) (names []string) {
	for name := range t.entries {
		if rest, ok := strings.CutPrefix(name, folder+"/"); ok {
			names = append(names, rest)
		}
	}
	slices.Sort(names)
	return names
}
