//go:build linux

package job

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	securejoin "github.com/cyphar/filepath-securejoin"
	"golang.org/x/sys/unix"

	"slipway.dev/slipway/internal/installer/wire"
)

// tree is the folder that a system is mounted in. Its methods take paths as that system has them,
// and follow its symbolic links as it would, so none leads out.
type tree string

func (t tree) resolve(name string) (string, error) { return securejoin.SecureJoin(string(t), name) }

// resolveParent leaves the last element as it is, even if that is a link.
func (t tree) resolveParent(name string) (string, error) {
	name = path.Clean("/" + name)
	dir, err := t.resolve(path.Dir(name))
	return filepath.Join(dir, path.Base(name)), err
}

func (t tree) stat(name string) (fs.FileInfo, error) {
	resolved, err := t.resolve(name)
	if err != nil {
		return nil, err
	}
	return os.Lstat(resolved)
}

func (t tree) hasFile(name string) bool {
	info, err := t.stat(name)
	return err == nil && info.Mode().IsRegular()
}

// text is empty for what is not a file that can be read.
func (t tree) text(name string) string {
	resolved, err := t.resolve(name)
	if err != nil || !t.hasFile(name) {
		return ""
	}
	data, _ := os.ReadFile(resolved)
	return string(data)
}

// list gives the names in a folder, in order.
func (t tree) list(name string) []string {
	resolved, err := t.resolve(name)
	if err != nil {
		return nil
	}
	entries, _ := os.ReadDir(resolved)
	var names []string
	for _, e := range entries {
		names = append(names, e.Name())
	}
	return names
}

// isSystem allows for a link into a /usr that isn't mounted.
func (t tree) isSystem() bool {
	link, err := t.resolveParent("/etc/os-release")
	if err == nil {
		_, err = os.Lstat(link)
	}
	return err == nil || t.hasFile("/usr/lib/os-release")
}

func (t tree) sync() error {
	dir, err := os.Open(string(t))
	if err != nil {
		return err
	}
	defer dir.Close()
	return os.NewSyscallError("flush the file system", unix.Syncfs(int(dir.Fd())))
}

// write makes or replaces a file. An existing one keeps its SELinux label.
func (t tree) write(f wire.File) error {
	name, err := t.resolve(f.Path)
	if err != nil {
		return err
	}
	dirMode := f.DirMode
	if dirMode == 0 {
		dirMode = 0o755
	}
	if err := makeFolders(filepath.Dir(name), dirMode, f.UID, f.GID); err != nil {
		return err
	}
	old, err := os.Lstat(name)
	if err == nil && !old.Mode().IsRegular() {
		return fmt.Errorf("can't write %s: it is there, and is not a regular file", f.Path)
	}
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC|unix.O_NOFOLLOW, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(f.Content)
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	if old == nil {
		if err := inheritLabel(name); err != nil {
			return err
		}
	}
	return setOwnerAndMode(name, f.UID, f.GID, f.Mode)
}

// makeFolders takes a resolved path, and leaves the folders that exist as they are.
func makeFolders(dir string, mode uint32, uid, gid int) error {
	if _, err := os.Lstat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := makeFolders(filepath.Dir(dir), mode, uid, gid); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	if err := inheritLabel(dir); err != nil {
		return err
	}
	return setOwnerAndMode(dir, uid, gid, mode)
}

// setOwnerAndMode keeps that order, since a change of owner clears the set-user-ID bit.
func setOwnerAndMode(name string, uid, gid int, mode uint32) error {
	if err := os.Lchown(name, uid, gid); err != nil {
		return err
	}
	return pathError("chmod", name, unix.Chmod(name, mode&0o7777))
}

const selinuxLabel = "security.selinux"

// inheritLabel does what the system's own kernel would. Under SELinux, a file with no label can't be read.
func inheritLabel(name string) error {
	label := make([]byte, 4096)
	n, err := unix.Lgetxattr(filepath.Dir(name), selinuxLabel, label)
	if errors.Is(err, unix.ENODATA) || errors.Is(err, unix.ENOTSUP) {
		return nil
	}
	if err == nil {
		err = unix.Lsetxattr(name, selinuxLabel, label[:n], 0)
	}
	if errors.Is(err, unix.ENOTSUP) { // FAT, where the kernel makes up the labels
		return nil
	}
	return pathError("label", name, err)
}

func pathError(op, name string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: op, Path: name, Err: err}
}

// assignments reads lines of NAME=VALUE, as in os-release and grubenv.
func assignments(text string) map[string]string {
	values := map[string]string{}
	for line := range strings.Lines(text) {
		if name, value, ok := strings.Cut(strings.TrimSpace(line), "="); ok && !strings.HasPrefix(name, "#") {
			values[name] = value
		}
	}
	return values
}
