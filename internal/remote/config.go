package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

const (
	systemConfigDir = "/etc/ssh"
	maxIncludeDepth = 16
)

// settings are what the ssh config says of one host.
type settings struct {
	alias  string              // the name as the user gave it
	values map[string][]string // by lower-case keyword

	files     *memo[[]directive]
	wantFinal bool // a "Match final" asked for a second pass
	final     bool // this is that pass
}

// lookUp reads the config for t. As in ssh, the first value found for a keyword
// wins, and t's own fields come before all files.
func (d *Dialer) lookUp(ctx context.Context, t Target) (*settings, error) {
	s := &settings{alias: t.Host, values: map[string][]string{}, files: &d.configs}
	if t.User != "" {
		s.set("user", t.User)
	}
	if t.Port != 0 {
		s.set("port", strconv.Itoa(int(t.Port)))
	}
	if t.Jump != "" {
		s.set("proxyjump", t.Jump)
	}
	if err := s.readAll(ctx, t.Config); err != nil {
		return nil, err
	}
	if s.wantFinal {
		s.final = true
		s.set("hostname", s.alias)
		if err := s.readAll(ctx, t.Config); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (s *settings) readAll(ctx context.Context, config string) error {
	userDir := expandHome("~/.ssh")
	switch config {
	case "none":
		return nil
	case "":
		for _, path := range []string{filepath.Join(userDir, "config"), filepath.Join(systemConfigDir, "ssh_config")} {
			if err := s.read(ctx, path, filepath.Dir(path), 0); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
		return nil
	}
	return s.read(ctx, expandHome(config), userDir, 0)
}

// read applies one file. Its relative Include paths start at base.
func (s *settings) read(ctx context.Context, path, base string, depth int) error {
	directives, err := s.files.get(path, func() ([]directive, error) { return readConfig(path) })
	if err != nil {
		return err
	}
	active := true
	for _, d := range directives {
		var err error
		switch d.keyword {
		case "host":
			name := s.alias
			if s.final {
				name = s.hostName()
			}
			active, err = matchList(d.args, name), d.err
		case "match":
			if err = d.err; err == nil {
				active, err = s.match(ctx, d.args)
			}
		case "include":
			switch {
			case d.err != nil:
				err = d.err
			case depth == maxIncludeDepth:
				err = errors.New("files include each other in a circle")
			case active:
				if err := s.include(ctx, d, base, depth+1); err != nil {
					return err
				}
			}
		case "proxycommand":
			if active {
				s.set(d.keyword, d.raw)
			}
		case "hostname", "user", "port", "tag", "proxyjump", "hostkeyalias", "userknownhostsfile", "globalknownhostsfile",
			"identityfile", "certificatefile", "identitiesonly", "identityagent":
			if err = d.err; err == nil && active {
				s.set(d.keyword, d.args...)
			}
		}
		if err != nil {
			return fmt.Errorf("%s: %w", d.source, err)
		}
	}
	return nil
}

func (s *settings) include(ctx context.Context, d directive, base string, depth int) error {
	for _, pattern := range d.args {
		if pattern = s.expandPath(pattern); !filepath.IsAbs(pattern) {
			pattern = filepath.Join(base, pattern)
		}
		paths, err := filepath.Glob(pattern)
		if err != nil {
			return fmt.Errorf("%s: %w", d.source, err)
		}
		for _, path := range paths {
			// As in a shell, * skips hidden files, such as an editor's swap files.
			if filepath.Base(path)[0] == '.' && filepath.Base(pattern)[0] != '.' {
				continue
			}
			if err := s.read(ctx, path, base, depth); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
	}
	return nil
}

func (s *settings) set(keyword string, args ...string) {
	have := s.values[keyword]
	switch keyword {
	case "identityfile", "certificatefile":
		if !slices.Contains(have, args[0]) {
			s.values[keyword] = append(have, args[0])
		}
	case "proxyjump", "proxycommand":
		if s.values["proxyjump"] == nil && s.values["proxycommand"] == nil {
			s.values[keyword] = args
		}
	default:
		if have == nil {
			s.values[keyword] = args
		}
	}
}

func (s *settings) get(keyword string) string {
	if v := s.values[keyword]; len(v) > 0 {
		return v[0]
	}
	return ""
}

func (s *settings) hostName() string {
	name := strings.NewReplacer("%%", "%", "%h", s.alias).Replace(s.get("hostname"))
	name = cmp.Or(name, s.alias)
	if strings.Contains(name, ":") {
		return name // an IPv6 zone is an interface's name, where case counts
	}
	return strings.ToLower(name)
}

func (s *settings) user() string { return cmp.Or(s.get("user"), localUser()) }
func (s *settings) port() string { return cmp.Or(s.get("port"), "22") }

// paths returns the files that keyword lists, or else the defaults.
func (s *settings) paths(keyword string, defaults ...string) []string {
	listed := s.values[keyword]
	if listed == nil {
		listed = defaults
	}
	var paths []string
	for _, p := range listed {
		if p != "none" {
			paths = append(paths, s.expandPath(p))
		}
	}
	return paths
}
