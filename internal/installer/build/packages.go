package build

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"runtime"
	"strings"

	"golang.org/x/sync/errgroup"
)

const (
	// These bound what a damaged package can take of the disk and the memory.
	maxUnpacked = 16 << 30
	maxFile     = 1 << 30
)

// readPackages decompresses each package once, to a nameless file in scratch,
// and returns a tree that reads from those.
func readPackages(ctx context.Context, paths []string, scratch string) (*tree, error) {
	all := newTree()
	spools := make([]*os.File, len(paths))
	for n := range paths {
		f, err := os.CreateTemp(scratch, "")
		if err != nil {
			all.close()
			return nil, err
		}
		_ = os.Remove(f.Name()) // or else it goes with the folder
		spools[n], all.closers = f, append(all.closers, f)
	}

	parts := make([]*tree, len(paths))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for n, path := range paths {
		group.Go(func() (err error) {
			if parts[n], err = readPackage(ctx, path, spools[n]); err != nil {
				return fmt.Errorf("package %s: %w", path, err)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		all.close()
		return nil, err
	}
	for _, part := range parts {
		maps.Copy(all.entries, part.entries)
	}
	return all, nil
}

func readPackage(ctx context.Context, path string, spool *os.File) (*tree, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	// Files in the cache are named by their digest, so only the content tells.
	magic := make([]byte, len(debMagic))
	if _, err := f.ReadAt(magic, 0); err != nil && err != io.EOF {
		return nil, err
	}
	findPayload, index := debPayload, indexTar
	if strings.HasPrefix(string(magic), rpmMagic) {
		findPayload, index = rpmPayload, indexCPIO
	} else if string(magic) != debMagic {
		return nil, errors.New("it is neither a .deb nor an .rpm")
	}

	payload, err := findPayload(io.NewSectionReader(f, 0, info.Size()))
	if err != nil {
		return nil, damaged(ctx, err)
	}
	size, err := decodeTo(ctx, spool, payload)
	if err != nil {
		return nil, damaged(ctx, err)
	}
	t := newTree()
	if err := index(t, io.NewSectionReader(spool, 0, size)); err != nil {
		return nil, damaged(ctx, err)
	}
	return t, nil
}

// damaged blames the package, unless the fault is the workstation's.
func damaged(ctx context.Context, err error) error {
	if ctx.Err() != nil || errors.As(err, new(*os.PathError)) {
		return err
	}
	return fmt.Errorf("it can't be unpacked: %w; download it again", err)
}

// fileAt is the entry for the size bytes at an archive's present position.
func fileAt(archive *io.SectionReader, name string, size int64) (entry, error) {
	offset, _ := archive.Seek(0, io.SeekCurrent)
	if size > archive.Size()-offset {
		return entry{}, io.ErrUnexpectedEOF
	}
	return entry{read: func() ([]byte, error) {
		if size > maxFile {
			return nil, fmt.Errorf("%s is too large, at %d bytes", name, size)
		}
		data := make([]byte, size)
		_, err := io.ReadFull(io.NewSectionReader(archive, offset, size), data)
		return data, err
	}}, nil
}
