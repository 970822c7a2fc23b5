package modules

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// Loader loads each module at most once. It is safe for concurrent use.
type Loader struct {
	dir    string
	index  *index
	insert func(file, options string) error
	// options and barred come from the kernel's command line.
	options map[string]string
	barred  map[string]bool

	mu    sync.Mutex
	loads map[string]func() error
}

// newLoader honours MODULE.OPTION=VALUE and modprobe.blacklist=A,B in cmdline, as modprobe does.
func newLoader(dir, cmdline string, insert func(file, options string) error) (*Loader, error) {
	x, err := readIndex(dir)
	if err != nil {
		return nil, err
	}
	l := &Loader{dir: dir, index: x, insert: insert, options: map[string]string{}, barred: map[string]bool{}, loads: map[string]func() error{}}
	quoted := false
	for _, arg := range strings.FieldsFunc(cmdline, func(r rune) bool {
		quoted = quoted != (r == '"')
		return !quoted && r <= ' '
	}) {
		if names, ok := strings.CutPrefix(arg, "modprobe.blacklist="); ok {
			for name := range strings.SplitSeq(names, ",") {
				l.barred[normal(name)] = true
			}
		} else if name, option, ok := strings.Cut(arg, "."); ok && !strings.Contains(name, "=") {
			l.options[normal(name)] = strings.TrimSpace(l.options[normal(name)] + " " + option)
		}
	}
	return l, nil
}

// Load takes a module's name or an alias, and succeeds if one module that answers to it loads.
func (l *Loader) Load(request string) error {
	names := l.allowed(l.index.resolve(request))
	if len(names) == 0 {
		return fmt.Errorf("the installer has no module for %s", request)
	}
	var errs []error
	for _, name := range names {
		errs = append(errs, l.loadWithDependencies(name))
	}
	if slices.Contains(errs, nil) {
		return nil
	}
	return errors.Join(errs...)
}

func (l *Loader) allowed(names []string) []string {
	return slices.DeleteFunc(names, func(name string) bool { return l.barred[name] })
}

// loadWithDependencies lets the module itself decide: a soft dependency may fail, as a checksum
// driver does on a processor without its instruction.
func (l *Loader) loadWithDependencies(name string) error {
	for _, other := range l.allowed(l.index.order(name)) {
		_ = l.load(other) // remembered, for below
	}
	if l.index.builtin[name] {
		return nil
	}
	err := l.load(name)
	if err == nil {
		return nil
	}
	for _, file := range slices.Backward(strings.Fields(l.index.modules[name].needs)) {
		if cause := l.load(nameOf(file)); cause != nil {
			return fmt.Errorf("load %s: it needs %s: %w", name, nameOf(file), cause)
		}
	}
	return fmt.Errorf("load %s: %w", name, err)
}

func (l *Loader) load(name string) error {
	l.mu.Lock()
	load := l.loads[name]
	if load == nil {
		load = sync.OnceValue(func() error {
			m, ok := l.index.modules[name]
			switch {
			case !ok:
				return errors.New("it is not in the installer")
			case l.barred[name]:
				return errors.New("it is in modprobe.blacklist")
			}
			return l.insert(filepath.Join(l.dir, m.file), l.options[name])
		})
		l.loads[name] = load
	}
	l.mu.Unlock()
	return load()
}
