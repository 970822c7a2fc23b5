package artifact

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

// titleAnnotation is the file name that ORAS gives a layer.
const titleAnnotation = "org.opencontainers.image.title"

// helmChart is the type of a chart's archive, beside which a signed chart has a second layer.
const helmChart = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"

// layer is the blob that holds a source's file.
type layer struct {
	digest v1.Hash
	// containerDisk is set if it is a container's file system, and not the file itself.
	containerDisk bool
	request       request
}

// pickEntry finds an index's manifest for arch, or else one that is for any.
func pickEntry(text []byte, arch string) (v1.Hash, error) {
	index, err := v1.ParseIndexManifest(bytes.NewReader(text))
	if err != nil {
		return v1.Hash{}, fmt.Errorf("read its index: %w", err)
	}
	var exact, general []v1.Hash
	var all []string
	for _, m := range index.Manifests {
		has := "any architecture"
		switch p := m.Platform; {
		case p == nil || p.Architecture == "":
			general = append(general, m.Digest)
		case p.Architecture == "unknown": // BuildKit's attestations
			continue
		default:
			if has = p.Architecture; has == arch || arch == "" {
				exact = append(exact, m.Digest)
			}
		}
		all = append(all, fmt.Sprintf("%s (%s)", m.Digest, has))
	}
	if len(exact) == 0 {
		exact = general
	}
	if len(exact) != 1 {
		return v1.Hash{}, fmt.Errorf("its index has %d entries for %s; name one by its digest: %s",
			len(exact), cmp.Or(arch, "an unspecified architecture"), strings.Join(all, ", "))
	}
	return exact[0], nil
}

// pickLayer finds the one layer that can be meant. Among several files, a checksum tells which.
func pickLayer(text []byte, want sums) (layer, error) {
	manifest, err := v1.ParseManifest(bytes.NewReader(text))
	if err != nil {
		return layer{}, fmt.Errorf("read its manifest: %w", err)
	}
	candidates := manifest.Layers
	if i := slices.IndexFunc(candidates, func(d v1.Descriptor) bool { return d.Digest.Hex == want.sha256 || d.MediaType == helmChart }); i >= 0 {
		return layer{digest: candidates[i].Digest}, nil
	}
	titled := slices.DeleteFunc(slices.Clone(candidates), func(d v1.Descriptor) bool { return d.Annotations[titleAnnotation] == "" })
	if len(titled) > 0 {
		candidates = titled
	}
	switch len(candidates) {
	case 0:
		return layer{}, errors.New("its manifest has no layers")
	case 1:
		d := candidates[0]
		return layer{digest: d.Digest, containerDisk: len(titled) == 0 && manifest.Config.MediaType.IsConfig() && d.MediaType.IsLayer()}, nil
	}
	var list []string
	for _, d := range candidates {
		list = append(list, fmt.Sprintf("%s (%s, %d bytes)", cmp.Or(d.Annotations[titleAnnotation], "untitled"), d.Digest, d.Size))
	}
	return layer{}, fmt.Errorf("it has %d layers: %s; push the file alone, or give the sha256 of the layer that is the file", len(list), strings.Join(list, ", "))
}
