//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"
)

// table is a command's flags. It is nil if the test has no flags.tsv, and then allows all.
type table map[string]struct{ kind, env string }

func flagTable(command string) (table, error) {
	path, err := part(defaultDataDir, "flags.tsv")
	if errors.Is(err, os.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	data, err := os.ReadFile(path)
	flags := table{}
	for line := range strings.Lines(string(data)) {
		// name, command, type, repeatable, alias, default, env
		if f := strings.Split(line, "\t"); len(f) > 6 && f[1] == command {
			flags[f[0]] = struct{ kind, env string }{f[2], f[6]}
		}
	}
	return flags, err
}

func (t table) knows(name string) bool {
	_, ok := t[name]
	return ok || t == nil
}

func (t table) check(c config) error {
	for name, values := range c {
		if !t.knows(name) {
			return fmt.Errorf("flag provided but not defined: -%s", name)
		}
		for _, value := range values {
			var err error
			switch t[name].kind {
			case "bool":
				_, err = strconv.ParseBool(value)
			case "int":
				_, err = strconv.ParseInt(value, 0, 64)
			case "duration":
				_, err = time.ParseDuration(value)
			}
			if err != nil {
				return fmt.Errorf("invalid value %q for flag -%s: parse error", value, name)
			}
		}
	}
	return nil
}
