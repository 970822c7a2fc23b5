package system

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// TempName is where a file is written before it takes its place. It is fixed, so that the next run
// overwrites what a power cut left, and hidden, so that the kubelet ignores it among static pods.
func TempName(path string) string {
	return filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+".slipway-new")
}

// Stage writes a file's future content beside it, through to the disk.
func Stage(path string, content io.Reader, mode fs.FileMode) (err error) {
	temp := TempName(path)
	if err := RemoveFile(temp); err != nil {
		return err
	}
	f, err := os.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer func() {
		if err = errors.Join(err, f.Close()); err != nil {
			_ = os.Remove(temp)
		}
	}()
	const stride = 4 << 20
	for at := int64(0); ; at += stride {
		if _, err := io.CopyN(f, content, stride); err == io.EOF { //nolint:errorlint // a wrapped one is a lost connection
			return errors.Join(f.Chmod(mode), f.Sync())
		} else if err != nil {
			return err
		}
		startWriting(f, at, stride) // while the next are on their way
	}
}

// Commit puts a staged file in its place.
func Commit(path string) error {
	if err := os.Rename(TempName(path), path); err != nil {
		return err
	}
	return sync1(filepath.Dir(path))
}

// FlushDir makes the coming and going of names in a folder last through a power cut.
func FlushDir(dir string) error {
	if err := sync1(dir); !absent(err) {
		return err
	}
	return nil
}

func absent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// WriteFile replaces a file so that a power cut leaves the old one or the new one, whole.
func WriteFile(path string, content []byte, mode fs.FileMode) error {
	if err := Stage(path, bytes.NewReader(content), mode); err != nil {
		return err
	}
	return Commit(path)
}

// WritePlain is WriteFile by way of temp, for file systems that refuse to set a mode, such as FAT and pmxcfs.
func WritePlain(path, temp string, content []byte) error {
	err := os.WriteFile(temp, content, 0o644)
	if err == nil {
		err = sync1(temp)
	}
	if err == nil {
		err = os.Rename(temp, path)
	}
	if err != nil {
		return errors.Join(err, RemoveFile(temp))
	}
	return sync1(filepath.Dir(path))
}

// RemoveFile removes a file or an empty folder, if it is there.
func RemoveFile(path string) error {
	// A read-only file system refuses to remove even what it does not have.
	if _, err := os.Lstat(path); absent(err) {
		return nil
	}
	if err := os.Remove(path); !absent(err) {
		return err
	}
	return nil
}

// Flush writes a file, or a folder with all in it, through to the disk.
func Flush(root string) error {
	return filepath.WalkDir(root, func(path string, d fs.DirEntry, err error) error {
		if err == nil && (d.IsDir() || d.Type().IsRegular()) {
			err = sync1(path)
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	})
}

func sync1(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	// File systems that can't sync, such as read-only images, answer EINVAL.
	if err = f.Sync(); errors.Is(err, syscall.EINVAL) {
		err = nil
	}
	return errors.Join(err, f.Close())
}

// Exists reports whether anything is at path.
func Exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// ReadText returns a small file's trimmed text, or "" if it can't be read.
func ReadText(path string) string {
	data, _ := os.ReadFile(path)
	return strings.TrimSpace(string(data))
}

// Field returns the rest of the text's first line that starts with prefix.
func Field(text, prefix string) string {
	for line := range strings.Lines(text) {
		if value, ok := strings.CutPrefix(line, prefix); ok {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

// SysctlPath is the file behind a dotted name. As in sysctl.d, a slash in it stands for a dot.
func SysctlPath(name string) string {
	return "/proc/sys/" + strings.NewReplacer(".", "/", "/", ".").Replace(name)
}

// Within reports whether path is dir or lies below it.
func Within(path, dir string) bool {
	return path == dir || strings.HasPrefix(path, strings.TrimSuffix(dir, "/")+"/")
}
