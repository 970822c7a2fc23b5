package host

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"slipway.dev/slipway/lab/internal/rawdisk"
)

// The contents of a disk's folder.
const (
	lowerDir = "tree"  // a link to the suite's tree, which all hosts share
	upperDir = "upper" // what the host has changed of it
	varDir   = "var"   // plain, because containerd's overlays cannot sit on an overlay
	uuidFile = "product_uuid"
	// sizedFile, if it is there, is a file system with all of the above, and is mounted over them.
	sizedFile = "sized.ext4"
)

// Disk is the folder that holds all that a host keeps across a power cut.
type Disk string

func (d Disk) path(name ...string) string {
	return filepath.Join(append([]string{string(d)}, name...)...)
}

// Install erases the disk, which must not be in use, and puts a new system with a new identity on it.
// With a size of 0, the host has all of the machine's disk.
func (d Disk) Install(h Host, tree string, access Access, size int64) error {
	next := d + ".new"
	if err := errors.Join(os.RemoveAll(string(d)), os.RemoveAll(string(next))); err != nil {
		return err
	}
	if err := os.MkdirAll(next.path(upperDir), 0o755); err != nil {
		return err
	}
	if err := os.Symlink(tree, next.path(lowerDir)); err != nil {
		return err
	}
	if out, err := exec.Command("cp", "--archive", filepath.Join(tree, "var"), next.path(varDir)).CombinedOutput(); err != nil {
		return fmt.Errorf("copy /var: %w: %s", err, out)
	}
	if err := errors.Join(next.writeSettings(h), next.writeIdentity(), next.writeAccess(access)); err != nil {
		return err
	}
	if outside := string(d) + ".ext4"; size > 0 {
		if err := errors.Join(rawdisk.Holding(outside, size, string(next)), os.Rename(outside, next.path(sizedFile))); err != nil {
			return err
		}
	}
	return os.Rename(string(next), string(d))
}

// write puts a file on the host's root file system.
func (d Disk) write(name, content string, mode os.FileMode) error {
	return writeFile(d.path(upperDir, name), content, mode)
}

func writeFile(path, content string, mode os.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(content), mode)
}
