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

// nodePrograms maps a path to a func() (File, error) that hashes it once.
var nodePrograms sync.Map

// NodeProgram finds slipway-node for Linux on arch. It looks in
// SLIPWAY_NODE_DIR if that is set, and otherwise beside the running executable
// and in ../libexec/slipway from there. The file is hashed once per run.
func NodeProgram(arch string) (File, error) {
	if err := checkArch(arch); err != nil {
		return File{}, fmt.Errorf("find slipway-node: %w", err)
	}
	if dir := os.Getenv("SLIPWAY_NODE_DIR"); dir != "" {
		return findNodeProgram(arch, []string{dir})
	}
	self, err := os.Executable()
	if err != nil {
		return File{}, fmt.Errorf("find slipway-node: %w; set SLIPWAY_NODE_DIR to its folder", err)
	}
	return findNodeProgram(arch, installDirs(self))
}

func installDirs(executable string) []string {
	// Package managers such as Homebrew put only a link on PATH.
	if resolved, err := filepath.EvalSymlinks(executable); err == nil {
		executable = resolved
	}
	dir := filepath.Dir(executable)
	return []string{dir, filepath.Join(dir, "..", "libexec", "slipway")}
}

func findNodeProgram(arch string, dirs []string) (File, error) {
	name := "slipway-node-linux-" + arch
	for _, dir := range dirs {
		path := filepath.Join(dir, name)
		if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
			continue
		}
		hash, _ := nodePrograms.LoadOrStore(path, sync.OnceValues(func() (File, error) { return hashFile(path) }))
		return hash.(func() (File, error))()
	}
	return File{}, fmt.Errorf("%s is not in %s; run `make install` in Slipway's source, or set SLIPWAY_NODE_DIR to the folder that holds it",
		name, strings.Join(dirs, " or "))
}
