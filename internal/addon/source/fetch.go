package source

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"slipway.dev/slipway/internal/artifact"
	"slipway.dev/slipway/internal/metal/supply"
	"slipway.dev/slipway/internal/spec"
)

// Fetcher downloads charts and manifests. It reads nothing of Helm's or Docker's configuration.
type Fetcher struct {
	Cache *artifact.Cache
	// Kept is another cache folder, which is only read. It may be empty.
	Kept string
}

// Shown gives a location without a login or query.
func Shown(l spec.Location) string { return artifact.Source{URL: string(l)}.String() }

// Manifest downloads a file of objects.
func (f Fetcher) Manifest(ctx context.Context, d spec.Download) ([]Object, error) {
	from, err := supply.Source(d, "", spec.Secret.Value)
	if err != nil {
		return nil, err
	}
	file, err := f.Cache.GetSource(ctx, from, nil)
	if err != nil {
		return nil, err
	}
	objects, err := readManifest(from.String(), file.Path)
	if err == nil && len(objects) == 0 {
		err = problem(from.String(), 0, "holds no objects")
	}
	return objects, err
}

// Chart downloads a chart once: a version is taken never to change. With upstream, the mirror applies.
func (f Fetcher) Chart(ctx context.Context, c spec.Chart, upstream bool) (*Chart, error) {
	name := filepath.Join("v1", "charts", fmt.Sprintf("%x.tgz", sha256.Sum256(fmt.Appendf(nil, "%q %q %q", c.URL, c.Name, c.Version))))
	if data, err := os.ReadFile(filepath.Join(cmp.Or(f.Kept, f.Cache.Dir), name)); err == nil {
		if chart, err := unpackChart(Shown(c.URL), data); err == nil {
			return chart, nil
		}
	}
	data, err := f.download(ctx, c, upstream)
	if err != nil {
		return nil, err
	}
	chart, err := unpackChart(Shown(c.URL), data)
	if err != nil {
		return nil, fmt.Errorf("not a usable chart: %w", err)
	}
	return chart, keep(filepath.Join(f.Cache.Dir, name), data)
}

func (f Fetcher) download(ctx context.Context, c spec.Chart, upstream bool) (_ []byte, err error) {
	mirrored := func(address string) (string, error) {
		if upstream && strings.HasPrefix(address, "http") {
			return f.Cache.Mirrored(address)
		}
		return address, nil
	}
	from := artifact.Source{URL: string(c.URL), InsecureSkipChecksum: true}
	if c.InRepository() {
		if from.URL, from.SHA256, err = f.lookUp(ctx, c, mirrored); err != nil {
			return nil, err
		}
	}
	if strings.HasPrefix(from.URL, "oci://") {
		if !strings.ContainsAny(from.URL[strings.LastIndex(from.URL, "/"):], ":@") {
			// A tag can't hold a plus sign, so Helm pushes it as an underscore.
			from.URL += ":" + strings.ReplaceAll(c.Version, "+", "_")
		}
		from.SHA256 = "" // an index may give the manifest's digest, and the layer is checked anyway
	}
	if from.URL, err = mirrored(from.URL); err != nil {
		return nil, err
	}
	file, err := f.Cache.GetSource(ctx, from, nil)
	if err != nil {
		return nil, err
	}
	return readFile(file.Path)
}

func keep(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	temp, err := os.CreateTemp(filepath.Dir(path), ".part-*")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(temp.Name()) }()
	_, err = temp.Write(data)
	if err := errors.Join(err, temp.Close()); err != nil {
		return err
	}
	return os.Rename(temp.Name(), path)
}
