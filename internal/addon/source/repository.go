package source

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"slipway.dev/slipway/internal/spec"
)

// index is what is used of https://helm.sh/docs/topics/chart_repository/#the-index-file
// Helm's own package for it would link its plugin runtime.
type index struct {
	Entries map[string][]struct {
		Version, Digest string
		URLs            []string
	}
}

// The largest public indexes have some 30 MB.
const maxIndex = 128 << 20

// SameVersion reports whether two versions of a chart are one, with or without a v.
func SameVersion(a, b string) bool { return strings.TrimPrefix(a, "v") == strings.TrimPrefix(b, "v") }

// lookUp finds a chart's file in its repository.
func (f Fetcher) lookUp(ctx context.Context, c spec.Chart, mirrored func(string) (string, error)) (address, sha256 string, _ error) {
	repository := Shown(c.URL)
	base, err := url.Parse(string(c.URL))
	if err != nil {
		return "", "", fmt.Errorf("%s is not a URL", repository)
	}
	if !strings.HasSuffix(base.Path, "/index.yaml") {
		base = base.JoinPath("index.yaml")
	}
	at, err := mirrored(base.String())
	if err != nil {
		return "", "", err
	}
	data, err := f.Cache.ReadURL(ctx, at, maxIndex)
	if errors.Is(err, fs.ErrNotExist) {
		return "", "", fmt.Errorf("%s is not a chart repository: there is no %s", repository, Shown(spec.Location(at)))
	} else if err != nil {
		return "", "", err
	}
	var all index
	if yaml.Unmarshal(data, &all) != nil || len(all.Entries) == 0 {
		return "", "", fmt.Errorf("%s is not a chart repository: its index.yaml lists no charts", repository)
	}
	if len(all.Entries[c.Name]) == 0 {
		return "", "", fmt.Errorf("%s has no chart %s; set chart.name to one of its own: %s", repository, c.Name, some(slices.Sorted(maps.Keys(all.Entries))))
	}
	var versions []string
	for _, entry := range all.Entries[c.Name] {
		if !SameVersion(entry.Version, c.Version) || len(entry.URLs) == 0 {
			versions = append(versions, entry.Version)
			continue
		}
		file, err := base.Parse(entry.URLs[0])
		if err != nil || !slices.Contains([]string{"http", "https", "oci"}, file.Scheme) || file.Path == "" {
			return "", "", fmt.Errorf("%s gives no usable URL for %s %s", repository, c.Name, c.Version)
		}
		if file.Host == base.Host && file.Scheme == base.Scheme && file.RawQuery == "" {
			file.RawQuery = base.RawQuery // it may grant access
		}
		return file.String(), strings.TrimPrefix(entry.Digest, "sha256:"), nil
	}
	return "", "", fmt.Errorf("%s has no version %s of %s; it has %s", repository, c.Version, c.Name, some(versions))
}

func some(names []string) string {
	const most = 10
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
