package build

import (
	"encoding/binary"
	"errors"
	"io"

	"github.com/cavaliergopher/cpio"
)

const (
	rpmMagic       = "\xed\xab\xee\xdb"
	rpmHeaderMagic = "\x8e\xad\xe8\x01"
	rpmLeadSize    = 96
)

// rpmPayload skips the lead, the signature and the header.
// https://rpm-software-management.github.io/rpm/manual/format_v4.html
func rpmPayload(rpm *io.SectionReader) (*io.SectionReader, error) {
	at := int64(rpmLeadSize)
	intro := make([]byte, 16)
	for range 2 {
		at = (at + 7) &^ 7
		if _, err := rpm.ReadAt(intro, at); err != nil {
			return nil, io.ErrUnexpectedEOF
		}
		if string(intro[:4]) != rpmHeaderMagic {
			return nil, errors.New("a header is malformed")
		}
		tags, data := binary.BigEndian.Uint32(intro[8:]), binary.BigEndian.Uint32(intro[12:])
		at += 16 + 16*int64(tags) + int64(data)
	}
	if at >= rpm.Size() {
		return nil, io.ErrUnexpectedEOF
	}
	return io.NewSectionReader(rpm, at, rpm.Size()-at), nil
}

func indexCPIO(t *tree, archive *io.SectionReader) error {
	// Of a set of hard links, only the last has the content.
	linked := map[int64][]string{}
	for r := cpio.NewReader(archive); ; {
		h, err := r.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		var e entry
		names := []string{h.Name}
		switch {
		case h.Linkname != "":
			e = symlink(h.Name, h.Linkname)
		case h.Mode&cpio.ModeType == cpio.TypeReg:
			if e, err = fileAt(archive, h.Name, h.Size); err != nil {
				return err
			}
			if h.Links > 1 {
				names = append(linked[h.Inode], h.Name)
				linked[h.Inode] = names
			}
		default:
			continue
		}
		for _, name := range names {
			if err := t.add(name, e); err != nil {
				return err
			}
		}
	}
}
