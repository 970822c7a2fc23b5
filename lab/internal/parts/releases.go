package parts

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"

	"slipway.dev/slipway/lab/internal/archive"
	"slipway.dev/slipway/lab/internal/cache"
)

// mirrorDir is the folder of a part that the mirror serves. Paths in it are upstream's URLs without the scheme.
const mirrorDir = "mirror"

// packReleases packs containerd and the CNI plugins as their projects publish them.
func packReleases(ctx context.Context, c *cache.Cache, programs string) (string, error) {
	members := func(folder string, names ...string) []archive.Entry {
		entries := []archive.Entry{{Name: folder}}
		for _, name := range names {
			entries = append(entries, archive.Entry{Name: folder + name, Source: filepath.Join(programs, name)})
		}
		return entries
	}
	releases := []struct {
		Path, SumSuffix string
		Members         []archive.Entry
	}{{
		fmt.Sprintf("github.com/containerd/containerd/releases/download/v%[1]s/containerd-static-%[1]s-linux-%[2]s.tar.gz",
			ContainerdVersion, runtime.GOARCH),
		".sha256sum", members("bin/", "containerd", "containerd-shim-runc-v2", "ctr"),
	}, {
		fmt.Sprintf("github.com/containernetworking/plugins/releases/download/v%[1]s/cni-plugins-linux-%[2]s-v%[1]s.tgz",
			CNIPluginsVersion, runtime.GOARCH),
		".sha256", members("./", "bridge", "host-local", "loopback", "portmap"),
	}}
	return c.Get(ctx, "release-archives", releases, func(job cache.Job) error {
		for _, release := range releases {
			path := filepath.Join(job.Out, mirrorDir, release.Path)
			if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
				return err
			}
			if err := archive.Write(path, release.Members); err != nil {
				return err
			}
			if err := writeSumLine(path, path+release.SumSuffix); err != nil {
				return err
			}
		}
		return nil
	})
}

// writeSumLine writes to list what sha256sum prints for file.
func writeSumLine(file, list string) error {
	sum, err := digest(file)
	if err != nil {
		return err
	}
	return os.WriteFile(list, fmt.Appendf(nil, "%s  %s\n", sum, filepath.Base(file)), 0o644)
}

// digest returns a file's SHA-256 in hexadecimal.
func digest(path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = f.Close() }()
	hash := sha256.New()
	if _, err := io.Copy(hash, f); err != nil {
		return "", err
	}
	return hex.EncodeToString(hash.Sum(nil)), nil
}
