package parts

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"slipway.dev/slipway/lab/internal/cache"
)

const (
	archiveIndex         = "main/binary-amd64/Packages.xz"
	archiveReleaseFormat = "Origin: Debian\nSuite: stable\nCodename: %s\nDate: %s\nArchitectures: all amd64\nComponents: main\nSHA256:\n %x %d %s\n"
)

// buildArchive makes the part that mirrors Debian's archive, but with only the packages in the folder debs.
func buildArchive(ctx context.Context, c *cache.Cache, debs string) (string, error) {
	return c.Get(ctx, "debian-archive", []string{debs, archiveIndex, archiveReleaseFormat}, func(job cache.Job) error {
		return writeArchive(ctx, debs, filepath.Join(job.Out, mirrorDir, "deb.debian.org/debian"))
	})
}

// writeArchive follows https://wiki.debian.org/DebianRepository/Format. Nothing is signed.
func writeArchive(ctx context.Context, debs, archive string) error {
	files, err := os.ReadDir(debs)
	if err != nil {
		return err
	}
	var index []byte
	for _, file := range files {
		deb := filepath.Join(debs, file.Name())
		source, err := output(command(ctx, "dpkg-deb", "--show", "--showformat=${source:Package}", deb))
		if err != nil {
			return err
		}
		name := filepath.Join("pool/main", source[:1], source, file.Name())
		path := filepath.Join(archive, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.Link(deb, path)); err != nil {
			return err
		}
		if index, err = appendStanza(ctx, index, archive, name); err != nil {
			return err
		}
	}
	xz := command(ctx, "xz")
	xz.Stdin = bytes.NewReader(index)
	packed, err := output(xz)
	if err != nil {
		return err
	}
	release := fmt.Appendf(nil, archiveReleaseFormat, cloudSuite, time.Now().UTC().Format(time.RFC1123),
		sha256.Sum256([]byte(packed)), len(packed), archiveIndex)
	dist := filepath.Join(archive, "dists", cloudSuite)
	return errors.Join(
		os.MkdirAll(filepath.Join(dist, filepath.Dir(archiveIndex)), 0o755),
		os.WriteFile(filepath.Join(dist, archiveIndex), []byte(packed), 0o644),
		os.WriteFile(filepath.Join(dist, "Release"), release, 0o644),
	)
}

// appendStanza adds to a Packages index the package that a repository has under name.
func appendStanza(ctx context.Context, index []byte, repository, name string) ([]byte, error) {
	path := filepath.Join(repository, name)
	control, err := output(command(ctx, "dpkg-deb", "--field", path))
	if err != nil {
		return nil, err
	}
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	sum, err := digest(path)
	return fmt.Appendf(index, "%s\nFilename: %s\nSize: %d\nSHA256: %s\n\n", strings.TrimSpace(control), name, info.Size(), sum), err
}
