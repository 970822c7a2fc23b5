package parts

import (
	"debug/elf"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"runtime"
	"slices"

	"slipway.dev/slipway/lab/internal/archive"
)

// platforms says where Debian keeps shared libraries, and where programs look for their loader.
var platforms = map[string]struct{ libraries, loader string }{
	"amd64": {"usr/lib/x86_64-linux-gnu", "lib64/ld-linux-x86-64.so.2"},
	"arm64": {"usr/lib/aarch64-linux-gnu", "lib/ld-linux-aarch64.so.1"},
}

// libraries returns the loader and libc from tree, and the other shared libraries that programs need to start.
func libraries(tree string, programs ...string) ([]archive.Entry, error) {
	platform := platforms[runtime.GOARCH]
	loader := filepath.Base(platform.loader)
	needed := map[string]bool{loader: true, "libc.so.6": true}
	for queue := slices.Clone(programs); len(queue) > 0; queue = queue[1:] {
		f, err := elf.Open(queue[0])
		if err != nil {
			return nil, fmt.Errorf("find the libraries of %s: %w", queue[0], err)
		}
		names, err := f.ImportedLibraries()
		if err := errors.Join(err, f.Close()); err != nil {
			return nil, fmt.Errorf("find the libraries of %s: %w", queue[0], err)
		}
		for _, name := range names {
			if !needed[name] {
				needed[name] = true
				queue = append(queue, filepath.Join(tree, platform.libraries, name))
			}
		}
	}
	entries := []archive.Entry{{Name: platform.loader, Link: "/" + filepath.Join(platform.libraries, loader)}}
	for _, name := range slices.Sorted(maps.Keys(needed)) {
		path := filepath.Join(platform.libraries, name)
		entries = append(entries, archive.Entry{Name: path, Source: filepath.Join(tree, path)})
	}
	return entries, nil
}
