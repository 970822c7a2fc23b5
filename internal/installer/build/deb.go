package build

import (
	"archive/tar"
	"errors"
	"io"
	"strconv"
	"strings"
)

const debMagic = "!<arch>\n"

// debPayload finds data.tar among the members of the ar archive; see deb(5).
func debPayload(deb *io.SectionReader) (*io.SectionReader, error) {
	header := make([]byte, 60)
	for at := int64(len(debMagic)); at < deb.Size(); {
		if _, err := deb.ReadAt(header, at); err != nil {
			return nil, io.ErrUnexpectedEOF
		}
		at += int64(len(header))
		size, err := strconv.ParseInt(strings.TrimSpace(string(header[48:58])), 10, 64)
		switch {
		case err != nil || size < 0 || string(header[58:]) != "`\n":
			return nil, errors.New("a member's header is malformed")
		case size > deb.Size()-at:
			return nil, io.ErrUnexpectedEOF
		case strings.HasPrefix(string(header), "data.tar"):
			return io.NewSectionReader(deb, at, size), nil
		}
		at += size + size%2
	}
	return nil, errors.New("it has no data.tar")
}

func indexTar(t *tree, archive *io.SectionReader) error {
	for r := tar.NewReader(archive); ; {
		h, err := r.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		var e entry
		switch h.Typeflag {
		case tar.TypeSymlink:
			e = symlink(h.Name, h.Linkname)
		case tar.TypeLink:
			e = symlink(h.Name, "/"+h.Linkname)
		case tar.TypeReg:
			if e, err = fileAt(archive, h.Name, h.Size); err != nil {
				return err
			}
		default:
			continue
		}
		if err := t.add(h.Name, e); err != nil {
			return err
		}
	}
}
