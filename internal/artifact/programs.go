package artifact

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
)

// programs maps a path to a func() (File, error) that hashes it once.
var programs sync.Map

// NodeProgram finds slipway-node for Linux on arch. It looks in
// SLIPWAY_NODE_DIR if that is set, and otherwise beside the running executable
// and in ../libexec/slipway from there. The file is hashed once per run.
// The error wraps [fs.ErrNotExist] if it is in none of them.
func NodeProgram(arch string) (File, error) { return program("slipway-node", arch) }

// ControllerProgram is NodeProgram for slipway-controller, which is kept in the same places.
func ControllerProgram(arch string) (File, error) { return program("slipway-controller", arch) }

func program(name, arch string) (File, error) {
	if err := checkArch(arch); err != nil {
		return File{}, fmt.Errorf("find %s: %w", name, err)
	}
	if dir := os.Getenv("SLIPWAY_NODE_DIR"); dir != "" {
		return findProgram(name, arch, []string{dir})
	}
	self, err := os.Executable()
	if err != nil {
		return File{}, fmt.Errorf("find %s: %w; set SLIPWAY_NODE_DIR to its folder", name, err)
	}
	return findProgram(name, arch, installDirs(self))
}

// ShippedInstaller gives the folder with the installer for arch that a release has beside slipway-node. It may not exist.
func ShippedInstaller(node File, arch string) string {
	return filepath.Join(filepath.Dir(node.Path), "installer", arch)
}

func installDirs(executable string) []string {
	// Package managers such as Homebrew put only a link on PATH.
	if resolved, err := filepath.EvalSymlinks(executable); err == nil {
		executable = resolved
	}
	dir := filepath.Dir(executable)
	return []string{dir, filepath.Join(dir, "..", "libexec", "slipway")}
}

func findProgram(name, arch string, dirs []string) (File, error) {
	name += "-linux-" + arch
	for _, dir := range dirs {
		path := filepath.Join(dir, name)
		if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
			continue
		}
		hash, _ := programs.LoadOrStore(path, sync.OnceValues(func() (File, error) { return hashFile(path) }))
		return hash.(func() (File, error))()
	}
	return File{}, notFoundError{fmt.Errorf("%s is not in %s; run `make install` in Slipway's source, or set SLIPWAY_NODE_DIR to the folder that holds it",
		name, strings.Join(dirs, " or "))}
}
