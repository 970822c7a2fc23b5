package build

import (
	"context"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
)

const firmwareFolder = "lib/firmware"

// chooseFirmware returns the files that the modules name, as far as the tree has them.
func chooseFirmware(ctx context.Context, t *tree, k *kernel, modules moduleSet) ([]member, error) {
	var members []member
	stored := map[string]string{} // a file in the tree, to its name in the initramfs
	for _, name := range firmwareNames(t, k, modules) {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		file, suffix, ok := locateFirmware(t, k, name)
		if !ok {
			continue
		}
		m := member{name: firmwareFolder + "/" + name, mode: modeFile}
		if m.packed = k.readsFirmware(suffix); m.packed {
			m.name += suffix
		}
		if first, ok := stored[file]; ok {
			members = append(members, member{name: m.name, mode: modeLink, data: []byte("/" + first)})
			continue
		}
		stored[file] = m.name
		var err error
		if m.data, err = t.read(file); err == nil && suffix != "" && !m.packed {
			m.data, err = decodeAll(m.data)
		}
		if err != nil {
			return nil, fmt.Errorf("firmware %s: %w", name+suffix, err)
		}
		members = append(members, m)
	}
	return members, nil
}

// firmwareFolders are where the kernel looks, in its order.
func (k *kernel) firmwareFolders() []string {
	return []string{firmwareFolder + "/updates/" + k.release, firmwareFolder + "/updates", firmwareFolder + "/" + k.release, firmwareFolder}
}

// firmwareNames returns what the modules name, with globs expanded.
func firmwareNames(t *tree, k *kernel, modules moduleSet) (names []string) {
	var present []string
	for _, folder := range k.firmwareFolders() {
		present = append(present, t.under(folder)...)
	}
	for _, m := range modules {
		for _, pattern := range m.firmware {
			if !fs.ValidPath(pattern) {
				continue // the kernel would not load it either
			}
			if !strings.ContainsAny(pattern, "*?[") {
				names = append(names, pattern)
				continue
			}
			for _, file := range present {
				name, _ := cutCodec(file)
				if ok, _ := path.Match(pattern, name); ok {
					names = append(names, name)
				}
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func locateFirmware(t *tree, k *kernel, name string) (file, suffix string, ok bool) {
	for _, suffix := range []string{"", ".zst", ".xz"} {
		for _, folder := range k.firmwareFolders() {
			if file, ok := t.resolve(folder + "/" + name + suffix); ok {
				return file, suffix, true
			}
		}
	}
	return "", "", false
}

// readsFirmware reports whether the kernel unpacks firmware with this suffix itself.
func (k *kernel) readsFirmware(suffix string) bool {
	switch suffix {
	case ".zst":
		return k.config["CONFIG_FW_LOADER_COMPRESS_ZSTD"]
	case ".xz":
		// Before Linux 5.19 there was one option, and it meant xz.
		on, known := k.config["CONFIG_FW_LOADER_COMPRESS_XZ"]
		return on || !known && k.config["CONFIG_FW_LOADER_COMPRESS"]
	}
	return false
}
