package build

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"reflect"
	"strings"

	"slipway.dev/slipway/internal/artifact"
)

const maxManifest = 1 << 20

// Fetch copies the installer at baseURL/arch/ to dir, under the rules of
// [Build]. Its files are checked against its manifest, and that against
// manifestSHA256 unless it is empty. progress, which may be nil, counts bytes of all files.
func Fetch(ctx context.Context, cache *artifact.Cache, baseURL, manifestSHA256, arch, dir string, progress func(done, total int64)) (*Installer, error) {
	if progress == nil {
		progress = func(_, _ int64) {}
	}
	i, err := fetch(ctx, cache, baseURL, manifestSHA256, arch, dir, progress)
	if err != nil {
		return nil, fmt.Errorf("fetch the %s installer: %w", arch, err)
	}
	return i, nil
}

func fetch(ctx context.Context, cache *artifact.Cache, baseURL, manifestSHA256, arch, dir string, progress func(done, total int64)) (*Installer, error) {
	if err := checkArch(arch); err != nil {
		return nil, err
	}
	base, err := url.Parse(baseURL)
	if err != nil || base.Host == "" || (base.Scheme != "http" && base.Scheme != "https") {
		// Neither the text nor the parser's error is shown: both may hold a password.
		return nil, errors.New("its address is not a valid http:// or https:// URL")
	}
	text, err := cache.ReadURL(ctx, base.JoinPath(arch, manifestName).String(), maxManifest)
	if err != nil {
		return nil, err
	}
	if got := digest(text); manifestSHA256 != "" && !strings.EqualFold(got, manifestSHA256) {
		return nil, fmt.Errorf("its %s has the SHA-256 %s, and %s was expected", manifestName, got, manifestSHA256)
	}
	m, err := parseManifest(text)
	if err != nil {
		return nil, err
	}
	if m.Arch != arch {
		return nil, fmt.Errorf("the folder %s on the server holds an installer for %s", arch, m.Arch)
	}
	if have, err := Open(dir); err == nil && reflect.DeepEqual(have, m.in(dir)) {
		return have, nil
	}
	out, err := newStage(dir)
	if err != nil {
		return nil, err
	}
	defer out.discard()

	var done, total int64
	for _, f := range m.Files {
		total += f.Size
	}
	for _, f := range m.Files {
		source := artifact.Source{URL: base.JoinPath(arch, f.Name).String(), SHA256: f.SHA256}
		cached, err := cache.GetSource(ctx, source, func(n, _ int64) { progress(done+n, total) })
		if err != nil {
			return nil, err
		}
		if err := copyIn(out, cached.Path, f); err != nil {
			return nil, err
		}
		done += f.Size
		progress(done, total)
	}
	return out.commit(ctx, m)
}

func copyIn(out *stage, path string, want File) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	got, err := out.write(want.Name, f)
	if err == nil && got != want {
		err = fmt.Errorf("%s does not match the size and checksum in %s", want.Name, manifestName)
	}
	return err
}
