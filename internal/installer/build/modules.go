package build

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
)

// moduleSet holds modules by name.
type moduleSet map[string]*module

func (s moduleSet) sorted() []*module {
	return slices.SortedFunc(maps.Values(s), func(a, b *module) int { return strings.Compare(a.file, b.file) })
}

// chooseModules returns the wanted modules and all that they depend on. It
// decompresses few others, since most of a kernel's are of no use here.
func chooseModules(ctx context.Context, t *tree, k *kernel, arch string) (moduleSet, error) {
	var next, mayProvide []string
	for _, name := range slices.Sorted(maps.Keys(k.modules)) {
		if wanted(k.modules[name], arch) {
			next = append(next, name)
		} else if matches(providers, k.modules[name]) {
			mayProvide = append(mayProvide, name)
		}
	}
	spare, err := readModules(ctx, t, k, arch, mayProvide)
	if err != nil {
		return nil, err
	}
	byAlias := map[string][]string{}
	for _, m := range spare {
		for _, alias := range m.aliases {
			byAlias[underscored(alias)] = append(byAlias[underscored(alias)], m.name)
		}
	}

	chosen := moduleSet{}
	for len(next) > 0 {
		batch, err := readModules(ctx, t, k, arch, next)
		if err != nil {
			return nil, err
		}
		next = nil
		for _, m := range batch {
			chosen[m.name] = m
			for _, name := range m.depends {
				if k.modules[name] == "" && !k.builtIn(name) {
					return nil, fmt.Errorf("module %s needs %s, which is missing; add the other packages of modules for kernel %s", m.name, name, k.release)
				}
			}
			next = append(next, m.depends...)
			for _, name := range m.softNames() {
				next = append(append(next, name), byAlias[name]...)
			}
		}
		slices.Sort(next)
		next = slices.DeleteFunc(slices.Compact(next), func(name string) bool { return chosen[name] != nil || k.modules[name] == "" })
	}
	return chosen, nil
}

func readModules(ctx context.Context, t *tree, k *kernel, arch string, names []string) ([]*module, error) {
	modules := make([]*module, len(names))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for n, name := range names {
		group.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			file := k.modules[name]
			data, err := t.read(k.folder() + "/" + file)
			if err == nil {
				modules[n], err = parseModule(file, data, arch)
			}
			if err != nil {
				return fmt.Errorf("module %s of kernel %s: %w", file, k.release, err)
			}
			return nil
		})
	}
	return modules, group.Wait()
}

// index returns the text files that depmod would write.
func (s moduleSet) index() (dep, alias, softdep []byte) {
	var deps, aliases, softdeps bytes.Buffer
	for _, m := range s.sorted() {
		// The module comes first, and each file before those that it needs.
		files := s.loadOrder(m, map[*module]bool{}, nil)
		slices.Reverse(files)
		files[0] += ":"
		fmt.Fprintln(&deps, strings.Join(files, " "))
		for _, a := range m.aliases {
			fmt.Fprintln(&aliases, "alias", a, m.name)
		}
		for _, line := range m.softdeps {
			fmt.Fprintln(&softdeps, "softdep", m.name, line)
		}
	}
	return deps.Bytes(), aliases.Bytes(), softdeps.Bytes()
}

// loadOrder appends the files of all that m needs, and then m's own.
func (s moduleSet) loadOrder(m *module, seen map[*module]bool, files []string) []string {
	if m == nil || seen[m] {
		return files
	}
	seen[m] = true
	for _, name := range m.depends {
		files = s.loadOrder(s[name], seen, files)
	}
	return append(files, m.file)
}
