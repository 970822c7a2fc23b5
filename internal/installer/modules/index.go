// Package modules does for the installer what udev and modprobe do for a system: it loads the
// drivers that the machine's devices ask for.
package modules

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// index is depmod's text files. Names in it have underscores for dashes.
type index struct {
	modules map[string]module
	builtin map[string]bool
	// aliases are filed by their literal start, cut to keyLength, so that a device meets few patterns.
	aliases   map[string][]alias
	pre, post map[string][]string
}

type module struct {
	file string
	// needs is the files of all that it depends on, the last to be loaded first.
	needs string
}

type alias struct{ literal, pattern, module string }

// keyLength covers a bus and a vendor.
const keyLength = len("pci:v00008086")

func readIndex(dir string) (*index, error) {
	x := &index{
		modules: map[string]module{}, builtin: map[string]bool{}, aliases: map[string][]alias{},
		pre: map[string][]string{}, post: map[string][]string{},
	}
	for name, add := range map[string]func(string){
		"modules.dep":     x.addModule,
		"modules.alias":   x.addAlias,
		"modules.softdep": x.addSoftDep,
		"modules.builtin": func(file string) { x.builtin[nameOf(file)] = true },
	} {
		data, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil && (name == "modules.dep" || !errors.Is(err, fs.ErrNotExist)) {
			return nil, fmt.Errorf("%w; the kernel and the initramfs must come from the same slipway installer build", err)
		}
		for line := range strings.Lines(string(data)) {
			add(strings.TrimSpace(line))
		}
	}
	return x, nil
}

func (x *index) addModule(line string) {
	if file, needs, ok := strings.Cut(line, ":"); ok {
		x.modules[nameOf(file)] = module{file, needs}
	}
}

func (x *index) addAlias(line string) {
	rest, ok := strings.CutPrefix(line, "alias ")
	space := strings.LastIndexByte(rest, ' ')
	if !ok || space < 0 {
		return
	}
	pattern := unslash(rest[:space])
	a := alias{pattern, pattern, normal(rest[space+1:])}
	if wild := strings.IndexAny(pattern, "*?["); wild >= 0 {
		a.literal = pattern[:wild]
	}
	key := a.literal[:min(len(a.literal), keyLength)]
	x.aliases[key] = append(x.aliases[key], a)
}

func (x *index) addSoftDep(line string) {
	words := strings.Fields(line)
	if len(words) < 2 || words[0] != "softdep" {
		return
	}
	var into map[string][]string
	for _, word := range words[2:] {
		switch name := normal(words[1]); {
		case word == "pre:":
			into = x.pre
		case word == "post:":
			into = x.post
		case into != nil:
			into[name] = append(into[name], word)
		}
	}
}

// match gives the modules that have an alias for modalias.
func (x *index) match(modalias string) []string {
	modalias = unslash(modalias)
	var names []string
	for n := min(len(modalias), keyLength); n >= 0; n-- {
		for _, a := range x.aliases[modalias[:n]] {
			if !strings.HasPrefix(modalias, a.literal) || slices.Contains(names, a.module) {
				continue
			}
			if ok, _ := path.Match(a.pattern, modalias); ok { // a bad pattern matches nothing
				names = append(names, a.module)
			}
		}
	}
	return names
}

// resolve takes a module's name or an alias.
func (x *index) resolve(request string) []string {
	if name := normal(request); x.modules[name].file != "" || x.builtin[name] {
		return []string{name}
	}
	return x.match(request)
}

// order lists what to load for a module, itself included. Soft dependencies may form a circle, which
// is broken so that the hard ones still hold.
func (x *index) order(name string) []string {
	var list []string
	add := func(name string) {
		if !slices.Contains(list, name) {
			list = append(list, name)
		}
	}
	seen := map[string]bool{}
	var visit func(string)
	visitSoft := func(requests []string) {
		for _, request := range requests {
			for _, name := range x.resolve(request) {
				visit(name)
			}
		}
	}
	visit = func(name string) {
		m, ok := x.modules[name]
		if !ok || seen[name] {
			return
		}
		seen[name] = true
		visitSoft(x.pre[name])
		for _, file := range slices.Backward(strings.Fields(m.needs)) {
			visit(nameOf(file))
			add(nameOf(file))
		}
		add(name)
		visitSoft(x.post[name])
	}
	visit(name)
	return list
}

func nameOf(file string) string {
	name, _, _ := strings.Cut(path.Base(file), ".ko")
	return normal(name)
}

func normal(name string) string { return strings.ReplaceAll(name, "-", "_") }

// unslash hides the slashes of DMI and device-tree names from path.Match, whose * stops at one.
func unslash(s string) string { return strings.ReplaceAll(s, "/", "\x00") }
