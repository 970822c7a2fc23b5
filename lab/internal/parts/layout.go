package parts

import (
	"fmt"
	"path/filepath"
	"runtime"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"slipway.dev/slipway/lab/internal/archive"
	"slipway.dev/slipway/lab/internal/cache"
)

// image is the recipe of a container image.
type image struct {
	Entrypoint, Cmd []string
	Layers          [][]archive.Entry
}

// write makes the job's result an OCI layout that holds this image alone.
func (i image) write(job cache.Job) error {
	img, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: "linux", Architecture: runtime.GOARCH, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{
			Entrypoint: i.Entrypoint, Cmd: i.Cmd, WorkingDir: "/",
			Env: []string{"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"},
		},
	})
	if err != nil {
		return err
	}
	for n, entries := range i.Layers {
		path := filepath.Join(job.Scratch, fmt.Sprintf("%d.tar.gz", n))
		if err := archive.Write(path, entries); err != nil {
			return err
		}
		layer, err := tarball.LayerFromFile(path)
		if err != nil {
			return err
		}
		if img, err = mutate.AppendLayers(img, layer); err != nil {
			return err
		}
	}
	out, err := layout.Write(job.Out, empty.Index)
	if err != nil {
		return err
	}
	return out.AppendImage(img)
}
