package serve

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/layout"
)

// object is a manifest or a blob on disk.
type object struct {
	file string
	v1.Descriptor
}

// Registry serves OCI layouts of one image each, given by "repository:tag". It is the pull half of
// https://github.com/opencontainers/distribution-spec/blob/main/spec.md.
func Registry(images map[string]string) (http.Handler, error) {
	objects := map[string]object{} // by URL path
	for name, dir := range images {
		manifest, blobs, err := readLayout(dir)
		if err != nil {
			return nil, fmt.Errorf("read the image %s: %w", name, err)
		}
		repository, tag, _ := strings.Cut(name, ":")
		add := func(kind, reference string, d v1.Descriptor) {
			objects["/v2/"+repository+"/"+kind+"/"+reference] = object{filepath.Join(dir, "blobs", d.Digest.Algorithm, d.Digest.Hex), d}
		}
		add("manifests", tag, manifest)
		add("manifests", manifest.Digest.String(), manifest)
		for _, blob := range blobs {
			add("blobs", blob.Digest.String(), blob)
		}
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /v2/{$}", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Docker-Distribution-API-Version", "registry/2.0")
	})
	mux.HandleFunc("GET /v2/", func(w http.ResponseWriter, r *http.Request) {
		o, ok := objects[r.URL.Path]
		if !ok {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Content-Type", string(o.MediaType))
		w.Header().Set("Docker-Content-Digest", o.Digest.String())
		http.ServeFile(w, r, o.file)
	})
	return mux, nil
}

func readLayout(dir string) (manifest v1.Descriptor, blobs []v1.Descriptor, err error) {
	index, err := layout.ImageIndexFromPath(dir)
	if err != nil {
		return manifest, nil, err
	}
	list, err := index.IndexManifest()
	if err != nil {
		return manifest, nil, err
	}
	if len(list.Manifests) != 1 {
		return manifest, nil, fmt.Errorf("%s holds %d images, not one", dir, len(list.Manifests))
	}
	manifest = list.Manifests[0]
	img, err := index.Image(manifest.Digest)
	if err != nil {
		return manifest, nil, err
	}
	content, err := img.Manifest()
	if err != nil {
		return manifest, nil, err
	}
	return manifest, append(content.Layers, content.Config), nil
}
