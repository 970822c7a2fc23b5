package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"slipway.dev/slipway/internal/artifact"
	"slipway.dev/slipway/internal/installer/build"
)

const sourcesHead = `The installers hold unchanged files of these Debian packages, whose notices are beside this file.
Each package's source is at https://snapshot.debian.org/binary/NAME/, under the version below.

`

// commonLicence is how Debian's notices refer to a text that they leave out.
var commonLicence = regexp.MustCompile(`/usr/share/common-licenses/[\w.-]*\w`)

// addInstallers builds one for each architecture, around the slipway-node that the tree has.
func (t tree) addInstallers(ctx context.Context) error {
	cache, sources := &artifact.Cache{Dir: "bin/downloads"}, sourcesHead
	for _, arch := range []string{"amd64", "arm64"} {
		node := artifact.File{Path: t.path("libexec/slipway/slipway-node-linux-" + arch)}
		in := build.Inputs{Arch: arch, Node: node.Path, Ship: t.addNotice}
		packages, err := build.Debian(ctx, cache, arch)
		if err != nil {
			return err
		}
		for _, p := range packages {
			file, err := cache.GetSource(ctx, p, nil)
			if err != nil {
				return err
			}
			if in.Packages = append(in.Packages, file.Path); !strings.Contains(sources, p.URL) {
				sources += p.URL + "\n"
			}
		}
		made, err := build.Build(ctx, in, artifact.ShippedInstaller(node, arch), nil)
		if err != nil {
			return err
		}
		log.Printf("The installer for %s has Linux %s. %s", arch, made.Kernel, strings.Join(made.Warnings, " "))
		for _, p := range packages {
			name, _, _ := strings.Cut(filepath.Base(p.URL), "_")
			if _, err := os.Stat(t.path(licences, "installer", name)); err != nil {
				return fmt.Errorf("the package %s has no notice of copyright", name)
			}
		}
	}
	return t.write([]byte(sources), licences, "installer", "SOURCES")
}

func (t tree) addNotice(pkg string, notice []byte) error {
	for _, path := range commonLicence.FindAllString(string(notice), -1) {
		text, err := os.ReadFile(path)
		if err != nil {
			return fmt.Errorf("%w; the notice of %s refers to it, so make releases on Debian or Ubuntu", err, pkg)
		}
		if err := t.write(text, licences, "installer", "common-licenses", filepath.Base(path)); err != nil {
			return err
		}
	}
	return t.write(notice, licences, "installer", pkg)
}
