package service

import (
	"context"
	"errors"
	"fmt"

	"slipway.dev/slipway/internal/artifact"
	"slipway.dev/slipway/internal/artifact/image"
	"slipway.dev/slipway/internal/installer/build"
	"slipway.dev/slipway/internal/installer/wire"
	"slipway.dev/slipway/internal/metal/control"
	"slipway.dev/slipway/internal/metal/supply"
	"slipway.dev/slipway/internal/netboot/iso"
	"slipway.dev/slipway/internal/spec"
)

// stock is the files that a cluster's machines can be given.
type stock struct {
	installers map[spec.Arch]*build.Installer
	isos       map[spec.Arch]*iso.Image
	blobs      map[string]string // paths, by SHA-256
}

func newStock() *stock {
	return &stock{installers: map[spec.Arch]*build.Installer{}, isos: map[spec.Arch]*iso.Image{}, blobs: map[string]string{}}
}

// inherit keeps the files of a cluster's earlier revision, if any, for the machines that are on their
// way. The request Installer replaces an installer that the file no longer asks for.
func (at *site) inherit(earlier *site) {
	if earlier != nil {
		at.stock = earlier.stock
	}
}

func (at *site) supply() supply.Supply { return supply.For(at.Cluster, at.Cache) }

// TakeStock loads a local service's installers that are at hand, with no download, and lists what is missing.
func (s *Service) TakeStock(ctx context.Context) (missing []string) {
	if s.shared() {
		return nil // Load has done it
	}
	s.watchForStack()
	asked := map[string]bool{}
	for _, m := range s.local.Cluster.Metal() {
		if key := string(m.Arch); !asked[key] {
			asked[key] = true
			if err := s.stockAtHand(ctx, s.local, m.Arch); err != nil {
				missing = append(missing, fmt.Sprintf("the installer for %s (%v); the first apply that needs it builds it, or run slipway installer build and start this again", m.Arch, err))
			}
		}
		if d := m.Image.For(m.Arch); d.URL != "" && !asked[string(d.URL)] {
			asked[string(d.URL)] = true
			if err := s.local.supply().HasImage(ctx, d, m.Arch); err != nil {
				missing = append(missing, err.Error())
			}
		}
	}
	return missing
}

// stockInstallers readies a replica for the machines that another has woken.
func (s *Service) stockInstallers(ctx context.Context, at *site) {
	tried := map[spec.Arch]bool{}
	for _, m := range at.byName {
		var have bool
		if s.locked(func() { have = at.installers[m.Arch] != nil }); m.answered() && !have && !tried[m.Arch] {
			tried[m.Arch] = true
			_ = s.stockAtHand(ctx, at, m.Arch) // the request Installer gets it, or says why not
		}
	}
}

func (s *Service) stockAtHand(ctx context.Context, at *site, arch spec.Arch) error {
	have, err := at.supply().AtHand(ctx, arch)
	if at.Cache.Bundle != nil { // the one at hand may be of another
		have, err = build.Unbundle(ctx, at.Cache.Bundle, string(arch), at.supply().Dir(arch))
	}
	if err != nil {
		return err
	}
	return s.shelve(at, arch, have, at.supply().OwnISO(have))
}

func (s *Service) getInstaller(ctx context.Context, at *site, arch spec.Arch, r control.Reporter) error {
	have, err := at.supply().Installer(ctx, arch, r)
	if err != nil {
		return err
	}
	var isoPath string
	if at.anyMachine(func(m spec.Machine) bool { return m.Arch == arch && m.Boot.Mode == spec.BootISO }) {
		if isoPath, err = at.supply().ISO(ctx, have, r); err != nil {
			return err
		}
	}
	return s.shelve(at, arch, have, isoPath)
}

func (s *Service) shelve(at *site, arch spec.Arch, have *build.Installer, isoPath string) (err error) {
	var image *iso.Image
	if isoPath != "" {
		if image, err = iso.Open(isoPath); err != nil {
			return err
		}
	}
	// An ISO that this replaces stays open, as a BMC may be reading it. Its file closes once nothing refers to it.
	s.locked(func() {
		if at.installers[arch] = have; image != nil {
			at.isos[arch] = image
		}
	})
	return nil
}

// fetch makes a file ready for installers. The cache sees to it that many machines share one download.
func (s *Service) fetch(ctx context.Context, m *machine, q control.Request, r control.Reporter) (reply control.Reply, err error) {
	var source artifact.Source
	if q.Source != nil {
		source = *q.Source
	} else if source, err = m.site.supply().Source(m.Image.For(m.Arch), m.Arch); err != nil {
		return reply, err
	}
	if source.URL == "" {
		return reply, errors.New("it has no image")
	}
	var path string
	if q.Archive {
		var file artifact.File
		file, err = m.site.Cache.GetSource(ctx, source, r.Progress)
		path, reply.Blob, reply.Checksum = file.Path, wire.Blob{SHA256: file.SHA256, Size: file.Size}, "sha256:"+file.SHA256
	} else {
		var p image.Prepared
		p, err = image.Prepare(ctx, m.site.Cache, source, r)
		if q.WholeDisk && p.FileSystem != "" {
			return reply, fmt.Errorf("%s is a bare %s file system, which no firmware can boot; give the image of a whole disk", source, p.FileSystem)
		}
		path, reply.Blob, reply.Checksum = p.Path, wire.Blob{SHA256: p.SHA256, Size: p.Size, RawSize: p.RawSize}, p.Checksum
	}
	if err == nil {
		s.locked(func() { m.site.blobs[reply.Blob.SHA256] = path })
	}
	return reply, err
}
