package build

import (
	"fmt"
	"io/fs"
	"os"
	"strings"
)

// SystemHas returns nil if the system at root has a readable kernel with
// modules, and iPXE, for arch. Otherwise it says what is missing.
func SystemHas(root, arch string) error {
	if err := checkArch(arch); err != nil {
		return err
	}
	t, err := readSystem(root)
	if err != nil {
		return err
	}
	defer t.close()
	if _, err := findKernel(t, arch); err != nil {
		return err
	}
	_, err = findLoaders(t, arch)
	return err
}

func readSystem(dir string) (*tree, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, fmt.Errorf("read the system: %w", err)
	}
	t := newTree()
	t.installed, t.closers = true, append(t.closers, root)
	for _, folder := range treeFolders {
		if strings.HasPrefix(folder, "lib/") {
			t.walk(root, "usr/"+folder)
			if info, err := root.Lstat("lib"); err != nil || !info.IsDir() {
				continue
			}
		}
		t.walk(root, folder)
	}
	return t, nil
}

// walk passes over what it may not list, such as /boot/efi. If that was needed, it is missed later.
func (t *tree) walk(root *os.Root, folder string) {
	_ = fs.WalkDir(root.FS(), folder, func(name string, d fs.DirEntry, _ error) error {
		switch {
		case d == nil:
		case d.Type().IsRegular():
			t.entries[treeName(name)] = entry{read: func() ([]byte, error) { return root.ReadFile(name) }}
		case d.Type() == fs.ModeSymlink:
			if target, err := root.Readlink(name); err == nil {
				t.entries[treeName(name)] = symlink(name, target)
			}
		}
		return nil
	})
}
