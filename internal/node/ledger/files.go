package ledger

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"slipway.dev/slipway/internal/node/system"
	"slipway.dev/slipway/internal/op"
)

// SavedName is where a file that Slipway replaced waits for the reset. It is a hard link beside the
// file, which keeps its owner, labels and times, and hidden, which keeps it out of conf.d folders.
func SavedName(path string) string {
	return filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+".before-slipway")
}

// Take makes path Slipway's: it records the path, makes its folder, and saves what was there.
func (l *Ledger) Take(path, part string) error {
	e, err := l.Read()
	if err != nil {
		return err
	}
	// With the saved file gone, an undo was cut off, and what is at path is the user's again.
	if f, ours := e.Files[path]; ours && (!f.Replaced || system.Exists(SavedName(path))) {
		return l.makeDir(filepath.Dir(path))
	}
	info, err := os.Lstat(path)
	replaces := err == nil
	if replaces && info.IsDir() {
		return fmt.Errorf("%s is a folder", path)
	}
	if replaces {
		if err := errors.Join(system.RemoveFile(SavedName(path)), link(path, SavedName(path)), system.FlushDir(filepath.Dir(path))); err != nil {
			return fmt.Errorf("keep a copy of %s: %w", path, err)
		}
	}
	if err := l.Update(func(e *Entries) { e.Files[path] = File{Replaced: replaces, Part: part} }); err != nil {
		return err
	}
	return l.makeDir(filepath.Dir(path))
}

// link copies a symbolic link instead, as systems differ on whether link(2) follows one.
func link(from, to string) error {
	if target, err := os.Readlink(from); err == nil {
		return os.Symlink(target, to)
	}
	return os.Link(from, to)
}

func (l *Ledger) makeDir(dir string) error {
	var missing []string
	for d := dir; !system.Exists(d); d = filepath.Dir(d) {
		missing = append(missing, d)
	}
	if len(missing) == 0 {
		return nil
	}
	if err := l.Update(func(e *Entries) { e.Dirs = Add(e.Dirs, missing...) }); err != nil {
		return err
	}
	return os.MkdirAll(dir, 0o755)
}

// Write writes a small file or a link.
func (l *Ledger) Write(f op.File) error {
	var err error
	if f.Scratch {
		err = l.makeDir(filepath.Dir(f.Path))
	} else {
		err = l.Take(f.Path, "")
	}
	if err != nil {
		return err
	}
	if f.Link == "" {
		return system.WriteFile(f.Path, f.Content, f.Mode)
	}
	temp := system.TempName(f.Path)
	if err := errors.Join(system.RemoveFile(temp), os.Symlink(f.Link, temp)); err != nil {
		return err
	}
	return system.Commit(f.Path)
}

// Remove deletes a file, and puts back the one that it replaced.
func (l *Ledger) Remove(path string) error {
	e, err := l.Read()
	if err != nil {
		return err
	}
	f, ours := e.Files[path]
	if err := undo(path, f); err != nil || !ours {
		return err
	}
	// To containerd, a registry's folder that is empty still hides the default one.
	if dir := filepath.Dir(path); slices.Contains(e.Dirs, dir) && filepath.Base(filepath.Dir(dir)) == "certs.d" {
		_ = os.Remove(dir) // it fails while other files are in it
	}
	return l.Update(func(e *Entries) { delete(e.Files, path) })
}

// undo can be repeated: once the saved file is back, there is none left to move.
func undo(path string, f File) error {
	if err := system.RemoveFile(system.TempName(path)); err != nil {
		return err
	}
	if !f.Replaced {
		return errors.Join(system.RemoveFile(path), system.FlushDir(filepath.Dir(path)))
	}
	if err := os.Rename(SavedName(path), path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	// Renaming one link of a file onto another does nothing, and leaves both.
	return errors.Join(system.RemoveFile(SavedName(path)), system.FlushDir(filepath.Dir(path)))
}

// UndoFiles removes every file that Slipway wrote, and puts back those that it replaced.
func (e Entries) UndoFiles() error {
	var err error
	for _, path := range slices.Sorted(maps.Keys(e.Files)) {
		err = errors.Join(err, undo(path, e.Files[path]))
	}
	return err
}

// Look reports the small files as they are now, and whether each part is still whole.
func (e Entries) Look() (map[string]op.FileState, map[string]op.Part) {
	files, parts := map[string]op.FileState{}, map[string]op.Part{}
	for name, version := range e.Parts {
		parts[name] = op.Part{Version: version, Intact: true}
	}
	for path, f := range e.Files {
		info, err := os.Stat(path)
		if part, ok := parts[f.Part]; ok {
			part.Intact = part.Intact && err == nil && info.Size() == f.Size && info.ModTime().Unix() == f.Modified
			parts[f.Part] = part
		}
		if f.Part != "" {
			continue
		}
		if target, err := os.Readlink(path); err == nil {
			files[path] = op.FileState{Link: target}
		} else if data, err := os.ReadFile(path); err == nil && info != nil {
			files[path] = op.FileState{SHA256: op.Digest(data), Mode: info.Mode()}
		}
	}
	return files, parts
}
