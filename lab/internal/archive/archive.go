// Package archive writes reproducible tar.gz files: release archives and image layers.
package archive

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/klauspost/compress/gzip"
)

// Entry is one member of an archive. A Name that ends in a slash is a folder; otherwise one of
// Source, Text and Link gives the content.
type Entry struct {
	Name   string
	Source string // a file to copy
	Text   string
	Link   string // the target of a symbolic link
	Mode   int64  // 0755 when zero
}

// Write creates the archive at path.
func Write(path string, entries []Entry) (err error) {
	f, err := os.Create(path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, f.Close()) }()
	zipped, err := gzip.NewWriterLevel(f, gzip.BestSpeed)
	if err != nil {
		return err
	}
	w := tar.NewWriter(zipped)
	for _, e := range entries {
		if err := e.write(w); err != nil {
			return fmt.Errorf("archive %s: %w", e.Name, err)
		}
	}
	return errors.Join(w.Close(), zipped.Close())
}

func (e Entry) write(w *tar.Writer) error {
	header := &tar.Header{Name: e.Name, Mode: e.Mode, Typeflag: tar.TypeReg, Size: int64(len(e.Text))}
	if e.Mode == 0 {
		header.Mode = 0o755
	}
	var content io.Reader = strings.NewReader(e.Text)
	switch {
	case strings.HasSuffix(e.Name, "/"):
		header.Typeflag = tar.TypeDir
	case e.Link != "":
		header.Typeflag, header.Linkname = tar.TypeSymlink, e.Link
	case e.Source != "":
		f, err := os.Open(e.Source)
		if err != nil {
			return err
		}
		defer func() { _ = f.Close() }()
		info, err := f.Stat()
		if err != nil {
			return err
		}
		header.Size, content = info.Size(), f
	}
	if err := w.WriteHeader(header); err != nil {
		return err
	}
	_, err := io.Copy(w, content)
	return err
}
