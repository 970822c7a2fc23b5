//go:build linux

package job

import (
	"archive/tar"
	"bufio"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// eachEntry checks the entries of a tar file, plain or compressed with gzip, and passes them to use.
func eachEntry(r io.Reader, use func(*tar.Header, io.Reader) error) error {
	buffered := bufio.NewReaderSize(r, 1<<16)
	r = buffered
	if magic, _ := buffered.Peek(2); string(magic) == "\x1f\x8b" {
		var err error
		if r, err = gzip.NewReader(buffered); err != nil {
			return err
		}
	}
	climbs := func(name string) bool { return slices.Contains(strings.Split(name, "/"), "..") }
	for archive := tar.NewReader(r); ; {
		h, err := archive.Next()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil && !errors.Is(err, tar.ErrInsecurePath):
			return fmt.Errorf("read the archive, which must be tar or tar.gz: %w", err)
		case climbs(h.Name) || h.Typeflag == tar.TypeLink && climbs(h.Linkname):
			return fmt.Errorf("the archive's %q leads out of its folder", h.Name)
		case use == nil || h.Typeflag == tar.TypeXGlobalHeader:
		default:
			if err := use(h, archive); err != nil {
				return fmt.Errorf("unpack %q: %w", h.Name, err)
			}
		}
	}
}

// unpack puts a tar file's entries in a folder, in place of what has their names.
func (t tree) unpack(r io.Reader, dest string) error {
	var folders []*tar.Header
	err := eachEntry(r, func(h *tar.Header, content io.Reader) error {
		h.Name = path.Join("/", dest, h.Name)
		if h.Typeflag == tar.TypeLink {
			h.Linkname = path.Join("/", dest, h.Linkname)
		}
		name, err := t.create(h, content)
		switch {
		case err != nil || h.Typeflag == tar.TypeLink:
			return err
		case h.Typeflag == tar.TypeDir:
			folders = append(folders, h)
			return nil
		}
		return applyHeader(name, h)
	})
	if err != nil {
		return err
	}
	// Folders come last: what is made in them changes their time, and would take their default ACL.
	for _, h := range slices.Backward(folders) {
		name, err := t.resolve(h.Name)
		if err != nil {
			return err
		}
		if info, err := os.Lstat(name); err == nil && info.IsDir() {
			if err := applyHeader(name, h); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t tree) create(h *tar.Header, content io.Reader) (name string, err error) {
	if info, err := t.stat(h.Name); err == nil && info.IsDir() && h.Typeflag == tar.TypeDir {
		return "", nil // a link such as /lib stays a link
	}
	if h.Name == "/" {
		return "", errors.New("it would replace the root")
	}
	if name, err = t.resolveParent(h.Name); err != nil {
		return "", err
	}
	if err := makeFolders(filepath.Dir(name), 0o755, -1, -1); err != nil {
		return "", err
	}
	var linked string
	if h.Typeflag == tar.TypeLink {
		if linked, err = t.resolveParent(h.Linkname); err != nil || linked == name {
			return name, err
		}
	}
	if err := os.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	device := int(unix.Mkdev(uint32(h.Devmajor), uint32(h.Devminor)))
	switch h.Typeflag {
	case tar.TypeLink:
		return name, os.Link(linked, name)
	case tar.TypeDir:
		err = os.Mkdir(name, 0o700)
	case tar.TypeReg, tar.TypeGNUSparse, tar.TypeCont:
		err = createFile(name, content)
	case tar.TypeSymlink:
		err = os.Symlink(h.Linkname, name)
	case tar.TypeChar:
		err = unix.Mknod(name, unix.S_IFCHR, device)
	case tar.TypeBlock:
		err = unix.Mknod(name, unix.S_IFBLK, device)
	case tar.TypeFifo:
		err = unix.Mkfifo(name, 0)
	default:
		err = fmt.Errorf("it has the unknown type %q", h.Typeflag)
	}
	if err != nil {
		return "", err
	}
	return name, inheritLabel(name)
}

func createFile(name string, content io.Reader) error {
	f, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(f, content)
	return errors.Join(err, f.Close())
}

// applyHeader sets extended attributes after the owner, since a change of owner clears capabilities.
func applyHeader(name string, h *tar.Header) (err error) {
	if h.Typeflag == tar.TypeSymlink {
		err = os.Lchown(name, h.Uid, h.Gid)
	} else {
		err = setOwnerAndMode(name, h.Uid, h.Gid, uint32(h.Mode))
	}
	if err != nil {
		return err
	}
	for key, value := range h.PAXRecords {
		attr, ok := strings.CutPrefix(key, "SCHILY.xattr.")
		if key == "RHT.security.selinux" { // from GNU tar's --selinux
			attr, ok = selinuxLabel, true
		}
		if !ok {
			continue
		}
		// FAT has none, and Linux knows nothing of those from macOS.
		if err := unix.Lsetxattr(name, attr, []byte(value), 0); err != nil && !errors.Is(err, unix.ENOTSUP) {
			return pathError("set "+attr+" of", name, err)
		}
	}
	modified, err := unix.TimeToTimespec(h.ModTime)
	if err != nil {
		return err
	}
	return pathError("set the time of", name, unix.UtimesNanoAt(unix.AT_FDCWD, name, []unix.Timespec{modified, modified}, unix.AT_SYMLINK_NOFOLLOW))
}
