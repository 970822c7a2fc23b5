package build

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"path"
	"strings"
)

// module is a kernel module, and what its .modinfo section says.
type module struct {
	name string
	file string // relative to the kernel's folder
	data []byte // as shipped

	depends, aliases, firmware []string
	// softdeps are lines such as "pre: crc32c post: vfio".
	softdeps []string
}

// moduleName is the name that the kernel gives a module's file.
func moduleName(file string) string {
	plain, _ := cutCodec(path.Base(file))
	return underscored(strings.TrimSuffix(plain, ".ko"))
}

func underscored(name string) string { return strings.ReplaceAll(name, "-", "_") }

func parseModule(file string, data []byte, arch string) (*module, error) {
	plain, err := decodeAll(data)
	if err != nil {
		return nil, err
	}
	f, err := elf.NewFile(bytes.NewReader(plain))
	if err != nil {
		return nil, err
	}
	if got := elfArch(f); got != arch {
		return nil, fmt.Errorf("it is for %s, not %s", got, arch)
	}
	section := f.Section(".modinfo")
	if section == nil {
		return nil, errors.New("it has no .modinfo section")
	}
	info, err := section.Data()
	if err != nil {
		return nil, err
	}
	m := &module{name: moduleName(file), file: file, data: data}
	for field := range strings.SplitSeq(string(info), "\x00") {
		switch key, value, _ := strings.Cut(field, "="); key {
		case "depends":
			m.depends = strings.FieldsFunc(underscored(value), func(r rune) bool { return r == ',' })
		case "alias":
			m.aliases = append(m.aliases, value)
		case "firmware":
			m.firmware = append(m.firmware, value)
		case "softdep":
			m.softdeps = append(m.softdeps, value)
		}
	}
	return m, nil
}

// softNames are the modules and aliases in m's soft dependencies.
func (m *module) softNames() (names []string) {
	for word := range strings.FieldsSeq(strings.Join(m.softdeps, " ")) {
		if !strings.HasSuffix(word, ":") {
			names = append(names, underscored(word))
		}
	}
	return names
}
