package build

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// stage is a hidden folder beside an installer's, in which the next one is
// written. It is locked while in use, so that one left by a killed run is known.
type stage struct {
	dir    string // as the caller named it
	target string // dir with its links resolved
	path   string
	unlock func()
}

func newStage(dir string) (*stage, error) {
	if dir == "" {
		return nil, errors.New("no folder is given for it")
	}
	target, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if resolved, err := filepath.EvalSymlinks(target); err == nil {
		target = resolved
	}
	parent, prefix := filepath.Dir(target), "."+filepath.Base(target)+".partial-"
	if err := os.MkdirAll(parent, 0o755); err != nil {
		return nil, err
	}
	unlock, _ := lock(parent, 0)
	defer unlock()
	s := &stage{dir: dir, target: target}
	if err := s.checkTarget(); err != nil {
		return nil, err
	}
	sweep(parent, prefix)
	if s.path, err = os.MkdirTemp(parent, prefix); err != nil {
		return nil, err
	}
	s.unlock, _ = lock(s.path, 0)
	if err := os.Mkdir(s.next(), 0o755); err != nil {
		s.discard()
		return nil, err
	}
	return s, nil
}

func (s *stage) next() string { return filepath.Join(s.path, "next") }

// lock locks a folder. Where that fails, as on NFS, nothing is swept, and
// builds that race may fail.
func lock(dir string, flags int) (unlock func(), locked bool) {
	f, err := os.Open(dir)
	if err != nil {
		return func() {}, false
	}
	return func() { _ = f.Close() }, unix.Flock(int(f.Fd()), unix.LOCK_EX|flags) == nil
}

// sweep removes abandoned stages. A failure costs only disk space.
func sweep(parent, prefix string) {
	entries, _ := os.ReadDir(parent)
	for _, e := range entries {
		if !e.IsDir() || !strings.HasPrefix(e.Name(), prefix) {
			continue
		}
		path := filepath.Join(parent, e.Name())
		unlock, abandoned := lock(path, unix.LOCK_NB)
		if abandoned {
			_ = os.RemoveAll(path)
		}
		unlock()
	}
}

// checkTarget refuses a folder with anything that its manifest does not account for.
func (s *stage) checkTarget() error {
	entries, err := os.ReadDir(s.target)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	m, err := readManifest(s.target)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s is left as it is, since %w; remove it, or choose another folder", s.dir, err)
	}
	for _, e := range entries {
		// macOS leaves .DS_Store in any folder that has been looked at.
		known := e.Name() == manifestName || e.Name() == ".DS_Store" || lists(m.Files, e.Name())
		if !known || e.IsDir() {
			return fmt.Errorf("%s holds %s, which is no part of an installer; move that away, or choose another folder", s.dir, e.Name())
		}
	}
	return nil
}

func (s *stage) write(name string, r io.Reader) (File, error) {
	f, err := os.OpenFile(filepath.Join(s.next(), name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return File{}, err
	}
	written, err := measure(name, io.TeeReader(r, f))
	return written, errors.Join(err, f.Sync(), f.Close())
}

// commit swaps the folders. A kill between its two renames leaves no installer, and never half of one.
func (s *stage) commit(ctx context.Context, m manifest) (*Installer, error) {
	text, err := json.MarshalIndent(m, "", "  ")
	if err != nil {
		return nil, err
	}
	if _, err := s.write(manifestName, bytes.NewReader(append(text, '\n'))); err != nil {
		return nil, err
	}
	unlock, _ := lock(filepath.Dir(s.target), 0)
	defer unlock()
	if err := errors.Join(ctx.Err(), s.checkTarget()); err != nil {
		return nil, err
	}
	earlier := filepath.Join(s.path, "earlier")
	if err := os.Rename(s.target, earlier); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w; if %s is a mount point, choose a folder inside it", err, s.dir)
	}
	if err := os.Rename(s.next(), s.target); err != nil {
		_ = os.Rename(earlier, s.target)
		return nil, err
	}
	return m.in(s.dir), nil
}

func (s *stage) discard() {
	_ = os.RemoveAll(s.path)
	s.unlock()
}
