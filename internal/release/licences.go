package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

const licences = "share/doc/slipway/licences"

var licenceFile = regexp.MustCompile(`(?i)^(.*[-_])?((un)?licen[cs]e|copying|copyright|notice|patents)([-_][^.]*|\.(md|txt|rst|mit|bsd|apache2?|libyaml))?$`)

// addModuleLicences copies those of Go and of each module that a program links. Some packages have one of their own.
func (t tree) addModuleLicences() error {
	goroot, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		return err
	}
	roots := map[string]string{strings.TrimSpace(string(goroot)): "go"}
	folders := map[string]string{}
	for _, system := range []string{"linux", "darwin"} {
		list := exec.Command("go", "list", "-deps", "-f", "{{with .Module}}{{if not .Main}}{{.Path}}\t{{.Dir}}\t{{$.ImportPath}}\t{{$.Dir}}{{end}}{{end}}", "./cmd/...")
		list.Env, list.Stderr = append(os.Environ(), "GOOS="+system), os.Stderr
		out, err := list.Output()
		if err != nil {
			return err
		}
		for line := range strings.Lines(string(out)) {
			fields := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
			roots[fields[1]] = fields[0]
			for name, dir := fields[2], fields[3]; dir != fields[1]; name, dir = filepath.Dir(name), filepath.Dir(dir) {
				folders[dir] = name
			}
		}
	}
	var problems []error
	for dir, name := range roots {
		problems = append(problems, t.copyLicences(dir, name))
	}
	for dir, name := range folders {
		if err := t.copyLicences(dir, name); !errors.Is(err, fs.ErrNotExist) {
			problems = append(problems, err)
		}
	}
	return errors.Join(problems...)
}

func (t tree) copyLicences(dir, name string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	missing := fmt.Errorf("the licence of %s: %w", name, fs.ErrNotExist)
	for _, e := range entries {
		if e.IsDir() || !licenceFile.MatchString(e.Name()) {
			continue
		}
		text, err := os.ReadFile(filepath.Join(dir, e.Name()))
		if err := errors.Join(err, t.write(text, licences, name, e.Name())); err != nil {
			return err
		}
		missing = nil
	}
	return missing
}
