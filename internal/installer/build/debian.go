package build

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"slipway.dev/slipway/internal/artifact"
)

const (
	debianArchive = "https://deb.debian.org/debian/"
	debianSuite   = "dists/trixie/"
	maxRelease    = 8 << 20
)

// debianFirmware serves the NICs and storage controllers of servers.
// firmware-netronome is left out: it unpacks to 140 MB, twice all the others.
var debianFirmware = []string{
	"firmware-bnx2", "firmware-bnx2x", "firmware-cavium", "firmware-intel-misc", "firmware-linux-free",
	"firmware-misc-nonfree", "firmware-myricom", "firmware-netxen", "firmware-qlogic", "firmware-realtek",
}

// Debian returns the packages of Debian 13 that make an installer for arch:
// its current kernel, iPXE, and the firmware that the archive has. Their
// checksums derive from the Release file, whose signature is not checked: it
// is as trustworthy as the connection to the archive or the cache's mirror.
func Debian(ctx context.Context, cache *artifact.Cache, arch string) ([]artifact.Source, error) {
	sources, err := debian(ctx, cache, arch)
	if err != nil {
		return nil, fmt.Errorf("find Debian's kernel and iPXE for %s: %w", arch, err)
	}
	return sources, nil
}

func debian(ctx context.Context, cache *artifact.Cache, arch string) ([]artifact.Source, error) {
	if err := checkArch(arch); err != nil {
		return nil, err
	}
	releaseURL, err := cache.Mirrored(debianArchive + debianSuite + "Release")
	if err != nil {
		return nil, err
	}
	release, err := cache.ReadURL(ctx, releaseURL, maxRelease)
	if err != nil {
		return nil, err
	}
	index := debianIndex{}
	if err := index.load(ctx, cache, string(release), "main/binary-"+arch+"/Packages.xz"); err != nil {
		return nil, err
	}
	// A partial mirror has upstream's Release, which lists more than is there.
	err = index.load(ctx, cache, string(release), "non-free-firmware/binary-"+arch+"/Packages.xz")
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}

	meta := "linux-image-" + arch
	if _, ok := index[meta]; !ok {
		return nil, fmt.Errorf("the archive has no package %s", meta)
	}
	names := index[meta].dependencies("linux-image-")
	if len(names) == 0 {
		return nil, fmt.Errorf("the archive's %s depends on no kernel", meta)
	}
	var sources []artifact.Source
	for _, name := range slices.Concat(names, []string{"ipxe"}, debianFirmware) {
		p, ok := index[name]
		switch {
		case !ok && slices.Contains(debianFirmware, name):
			continue
		case !ok:
			return nil, fmt.Errorf("the archive has no package %s", name)
		case !fs.ValidPath(p.filename) || !digestForm.MatchString(p.sha256):
			return nil, fmt.Errorf("the archive gives no valid Filename and SHA256 for %s", name)
		}
		u, err := cache.Mirrored(debianArchive + p.filename)
		if err != nil {
			return nil, err
		}
		sources = append(sources, artifact.Source{URL: u, SHA256: p.sha256})
	}
	return sources, nil
}

// debianIndex has the newest version of each package that may be needed.
type debianIndex map[string]debianPackage

type debianPackage struct{ name, version, depends, filename, sha256 string }

func (p debianPackage) dependencies(prefix string) (names []string) {
	for clause := range strings.SplitSeq(p.depends, ",") {
		if words := strings.Fields(clause); len(words) > 0 && strings.HasPrefix(words[0], prefix) {
			names = append(names, words[0])
		}
	}
	return names
}

// load adds a list of packages. The error wraps fs.ErrNotExist if the archive lacks it.
func (x debianIndex) load(ctx context.Context, cache *artifact.Cache, release, name string) error {
	source := artifact.Source{}
	for line := range strings.Lines(release) {
		// Only in the SHA256 section is a digest this long.
		if f := strings.Fields(line); len(f) == 3 && f[2] == name && digestForm.MatchString(f[0]) {
			source.SHA256 = f[0]
		}
	}
	if source.SHA256 == "" {
		return fmt.Errorf("the archive's Release has no SHA-256 for %s: %w", name, fs.ErrNotExist)
	}
	var err error
	if source.URL, err = cache.Mirrored(debianArchive + debianSuite + name); err != nil {
		return err
	}
	cached, err := cache.GetSource(ctx, source, nil)
	if err != nil {
		return err
	}
	f, err := os.Open(cached.Path)
	if err != nil {
		return err
	}
	defer f.Close()
	if err := decode(f, func(r io.Reader) error { return x.parse(cancellable{ctx, r}) }); err != nil {
		return fmt.Errorf("read %s: %w", name, err)
	}
	return nil
}

func (x debianIndex) parse(r io.Reader) error {
	lines := bufio.NewScanner(io.MultiReader(r, strings.NewReader("\n\n")))
	lines.Buffer(nil, 4<<20) // some Provides fields run to hundreds of kB
	var p debianPackage
	fields := map[string]*string{"Package": &p.name, "Version": &p.version, "Depends": &p.depends, "Filename": &p.filename, "SHA256": &p.sha256}
	for lines.Scan() {
		if key, value, _ := strings.Cut(lines.Text(), ":"); fields[key] != nil {
			*fields[key] = strings.TrimSpace(value)
		}
		if len(lines.Bytes()) > 0 {
			continue
		}
		needed := p.name == "ipxe" || strings.HasPrefix(p.name, "linux-image-") || slices.Contains(debianFirmware, p.name)
		if have, ok := x[p.name]; needed && (!ok || compareVersions(p.version, have.version) > 0) {
			x[p.name] = p
		}
		p = debianPackage{}
	}
	return lines.Err()
}
