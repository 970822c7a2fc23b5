//go:build linux

package teardown

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"slipway.dev/slipway/internal/node/system"
)

// sweeper deletes trees. It never enters a mount below the tree's root, follows no link within it,
// and goes around what must be kept.
type sweeper struct {
	mounts map[string]bool
	keep   []string
	// kept has a note on each thing that it went around.
	kept []string
}

// newSweeper keeps each path under all its names, as the sweep goes by real paths: the one given,
// the one with its folder resolved, and, for a link, what it leads to.
func newSweeper(mounts map[string]bool, keep []string) *sweeper {
	s := &sweeper{mounts: mounts}
	for _, path := range keep {
		path = filepath.Clean(path)
		s.keep = append(s.keep, path)
		parent, err := resolve(filepath.Dir(path))
		if err != nil {
			continue
		}
		s.keep = append(s.keep, filepath.Join(parent, filepath.Base(path)))
		if target, err := resolve(path); err == nil {
			s.keep = append(s.keep, target)
		}
	}
	return s
}

// sweepDataDir empties one of Kubernetes' own folders. It follows a mount or a link there only if
// that is a known disk, on which all came from the cluster or is among what to keep.
func (s *sweeper) sweepDataDir(dir string, knownDisk bool) error {
	resolved, ok := s.reach(dir)
	if !ok || s.isKept(resolved) {
		return nil
	}
	if _, notLink := os.Readlink(dir); !knownDisk && (notLink == nil || s.mounts[resolved]) {
		s.kept = append(s.kept, dir+", which became a mount or a link after Slipway came")
		return nil
	}
	// The ledger goes next, so the sweep must not be undone by a power cut.
	if err := errors.Join(s.empty(resolved), system.FlushDir(resolved)); err != nil || resolved != dir || s.mounts[dir] {
		return err
	}
	return removeEmptyDir(dir)
}

// sweepVolume deletes a folder of volume data, unless it is a mount or a link.
func (s *sweeper) sweepVolume(dir string) error {
	dir = filepath.Clean(dir)
	parent, ok := s.reach(filepath.Dir(dir))
	if !ok {
		return nil
	}
	path := filepath.Join(parent, filepath.Base(dir))
	if !s.mounts[path] {
		if _, err := os.Readlink(path); err == nil {
			s.kept = append(s.kept, dir+", which is a link")
			return nil
		}
	}
	return s.remove(path)
}

// reach resolves a folder. One that does not answer is noted, as a dead mount must not stop the reset.
func (s *sweeper) reach(dir string) (resolved string, ok bool) {
	resolved, err := resolve(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		s.kept = append(s.kept, dir+", which does not answer")
	}
	return resolved, err == nil
}

func (s *sweeper) isKept(path string) bool { return slices.Contains(s.keep, path) }

func (s *sweeper) empty(dir string) error {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		err = errors.Join(err, s.remove(filepath.Join(dir, entry.Name())))
	}
	return err
}

func (s *sweeper) remove(path string) error {
	switch {
	case s.mounts[path]:
		s.kept = append(s.kept, path+", which is a mount")
		return nil
	case s.isKept(path):
		return nil
	}
	sheltered := hasChildren(s.mounts, path) || slices.ContainsFunc(s.keep, func(k string) bool { return system.Within(k, path) })
	if !sheltered {
		return os.RemoveAll(path)
	}
	info, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil || !info.IsDir() {
		return err
	}
	if err := s.empty(path); err != nil {
		return err
	}
	return removeEmptyDir(path)
}

func removeEmptyDir(path string) error {
	if err := syscall.Rmdir(path); err != nil && !errors.Is(err, syscall.ENOTEMPTY) && !errors.Is(err, fs.ErrNotExist) {
		return &fs.PathError{Op: "remove", Path: path, Err: err}
	}
	return nil
}

// resolve follows links, and gives up on a folder that does not answer.
func resolve(dir string) (string, error) {
	resolved := make(chan string, 1)
	err := system.Bounded(mountTimeout, func() error {
		path, err := filepath.EvalSymlinks(dir)
		resolved <- path
		if err == nil {
			// Unlike stat, this is never answered from a cache.
			err = syscall.Statfs(path, new(syscall.Statfs_t))
		}
		return err
	})
	if err != nil {
		return "", err
	}
	return <-resolved, nil
}
