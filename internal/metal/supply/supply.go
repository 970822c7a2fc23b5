// Package supply gets the installer that a cluster file asks for: from the cache, from the release,
// from a URL, or by building it.
package supply

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"slipway.dev/slipway/internal/artifact"
	"slipway.dev/slipway/internal/installer/build"
	"slipway.dev/slipway/internal/metal/control"
	"slipway.dev/slipway/internal/spec"
)

// Supply is one choice of installer.
type Supply struct {
	Choice spec.Installer
	Cache  *artifact.Cache
}

// For gives a cluster file's choice.
func For(c *spec.Cluster, cache *artifact.Cache) Supply { return Supply{c.Boot.Installer, cache} }

// Dir is where the installer for an architecture is kept.
func (s Supply) Dir(arch spec.Arch) string {
	if s.Cache.Bundle != nil {
		return filepath.Join(s.Cache.Dir, "v1", "installer", "bundle", string(arch))
	}
	if dir := string(s.Choice.URL); s.Choice.URL.IsPath() {
		if _, err := build.ManifestSHA256(dir); err == nil {
			return dir // the user has named the architecture's own folder
		}
		return filepath.Join(dir, string(arch))
	}
	key := "default"
	if c := s.Choice; s.chosen() {
		key = control.Digest(c.Source, c.URL, c.Packages)
	}
	return filepath.Join(s.Cache.Dir, "v1", "installer", key, string(arch))
}

func (s Supply) chosen() bool {
	return s.Choice.Source != "" || s.Choice.URL != "" || len(s.Choice.Packages) > 0
}

// AtHand gives the installer if it needs no download and no build.
func (s Supply) AtHand(ctx context.Context, arch spec.Arch) (*build.Installer, error) {
	if err := s.receive(ctx, arch); err != nil {
		return nil, err
	}
	have, err := build.Open(s.Dir(arch))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("there is none in %s", s.Dir(arch))
	case err == nil && have.Arch != string(arch):
		return nil, fmt.Errorf("the one in %s is for %s", s.Dir(arch), have.Arch)
	}
	return have, err
}

// receive puts the release's installer in the cache, unless the user has chosen or built another.
func (s Supply) receive(ctx context.Context, arch spec.Arch) error {
	if s.chosen() || s.Cache.Bundle != nil {
		return nil
	}
	if _, built := readOrigin(s.Dir(arch)); built {
		return nil
	}
	if node, err := artifact.NodeProgram(string(arch)); err == nil {
		return build.Receive(ctx, artifact.ShippedInstaller(node, string(arch)), node.SHA256, s.Dir(arch))
	}
	return nil
}

// Installer gives the installer. One that was built here around another slipway-node is built again from
// the same packages, so that it keeps its kernel.
func (s Supply) Installer(ctx context.Context, arch spec.Arch, r control.Reporter) (*build.Installer, error) {
	switch url := s.Choice.URL; {
	case s.Cache.Bundle != nil:
		return build.Unbundle(ctx, s.Cache.Bundle, string(arch), s.Dir(arch))
	case url.IsPath():
		have, err := s.AtHand(ctx, arch)
		if err != nil {
			return nil, fmt.Errorf("boot.installer.url: %w", err)
		}
		return have, nil
	case url != "":
		sum := s.Choice.SHA256[string(arch)]
		if sum == "" && len(s.Choice.SHA256) > 0 {
			return nil, fmt.Errorf("boot.installer.sha256 has no checksum for %s", arch)
		}
		return build.Fetch(ctx, s.Cache, string(url), sum, string(arch), s.Dir(arch), r.Progress)
	}
	node, err := artifact.NodeProgram(string(arch))
	if err != nil {
		return nil, err
	}
	if have, err := s.AtHand(ctx, arch); err == nil && have.NodeSHA256 == node.SHA256 {
		return have, nil
	}
	from, ok := readOrigin(s.Dir(arch))
	if !ok {
		if from, err = s.Gather(ctx, arch, r); err != nil {
			return nil, err
		}
	}
	return s.Build(ctx, arch, from, "", r)
}

// OwnISO is the path of the ISO that came with an installer. It is empty if there is none, or the file names another.
func (s Supply) OwnISO(have *build.Installer) string {
	if s.Choice.ISO.URL != "" {
		return ""
	}
	path, _ := have.Path(build.ISO)
	return path
}

// ISO gives the path of the ISO to use with an installer.
func (s Supply) ISO(ctx context.Context, have *build.Installer, r control.Reporter) (string, error) {
	if path := s.OwnISO(have); path != "" {
		return path, nil
	}
	if s.Choice.ISO.URL == "" {
		return "", fmt.Errorf("the installer in %s has no ISO, as its kernel can't start from one; set boot.installer.source: debian", have.Dir)
	}
	return s.download(ctx, s.Choice.ISO, spec.Arch(have.Arch), r)
}

func (s Supply) download(ctx context.Context, d spec.Download, arch spec.Arch, r control.Reporter) (string, error) {
	source, err := s.Source(d, arch)
	if err != nil {
		return "", err
	}
	return s.get(ctx, source, r)
}

func (s Supply) get(ctx context.Context, source artifact.Source, r control.Reporter) (string, error) {
	r.Waiting(source.String())
	file, err := s.Cache.GetSource(ctx, source, r.Progress)
	return file.Path, err
}

// HasImage says, without a download, why an image is not at hand.
func (s Supply) HasImage(ctx context.Context, d spec.Download, arch spec.Arch) error {
	source := artifact.Source{URL: string(d.URL), SHA256: d.SHA256, SHA512: d.SHA512, Arch: string(arch)}
	if s.Cache.Bundle != nil {
		if !s.Cache.Bundled(source) {
			return fmt.Errorf("the image %s: %w", source, artifact.ErrNotBundled)
		}
		return nil
	}
	if d.URL.IsPath() {
		if _, err := os.Stat(source.URL); err != nil {
			return fmt.Errorf("the image: %w", err)
		}
	} else if !s.Cache.Holds(ctx, source) {
		return fmt.Errorf("the image %s; the first apply that needs it gets it", source)
	}
	return nil
}

// Source is the function of that name, but with a bundle it needs no password and no authority.
func (s Supply) Source(d spec.Download, arch spec.Arch) (artifact.Source, error) {
	if s.Cache.Bundle != nil {
		d.Password, d.CA = spec.Secret{}, ""
	}
	return Source(d, arch, spec.Secret.Value)
}

// Source is a download of the cluster file, with its password and its authority read.
func Source(d spec.Download, arch spec.Arch, reveal func(spec.Secret) (string, error)) (artifact.Source, error) {
	source := artifact.Source{
		URL: string(d.URL), SHA256: d.SHA256, SHA512: d.SHA512, InsecureSkipChecksum: d.InsecureSkipChecksum, Username: d.Username, Arch: string(arch),
	}
	var err error
	if source.Password, err = reveal(d.Password); err == nil && d.CA != "" {
		source.CA, err = os.ReadFile(string(d.CA))
	}
	if err != nil {
		return source, fmt.Errorf("%s: %w", source, err)
	}
	return source, nil
}
