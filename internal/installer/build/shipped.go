package build

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"slipway.dev/slipway/internal/netboot/iso"
)

// notices gives each the copyright files of Debian's packages.
func (t *tree) notices(each func(pkg string, notice []byte) error) error {
	const folder = "usr/share/doc"
	for _, name := range t.under(folder) {
		if path.Base(name) != "copyright" {
			continue
		}
		notice, err := t.read(folder + "/" + name)
		if err == nil {
			err = each(path.Dir(name), notice)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Receive copies a release's installer to dir, under the rules of [Build], and adds its ISO. It does
// nothing unless from has one whose init has this digest, and dir has none.
func Receive(ctx context.Context, from, nodeSHA256, dir string) error {
	m, err := readManifest(from)
	if errors.Is(err, fs.ErrNotExist) || err == nil && m.NodeSHA256 != nodeSHA256 {
		return nil
	}
	if have, unusable := Open(dir); unusable == nil && have.NodeSHA256 == nodeSHA256 {
		return nil
	}
	if err == nil {
		err = receive(ctx, m, from, dir)
	}
	if err != nil {
		return fmt.Errorf("the installer that came with Slipway, in %s: %w", from, err)
	}
	return nil
}

func receive(ctx context.Context, m manifest, from, dir string) error {
	out, err := newStage(dir)
	if err != nil {
		return err
	}
	defer out.discard()
	for _, f := range m.Files {
		if err := copyIn(out, filepath.Join(from, f.Name), f); err != nil {
			return err
		}
	}
	kernel, noKernel := os.ReadFile(filepath.Join(out.next(), Kernel))
	initrd, err := os.ReadFile(filepath.Join(out.next(), Initrd))
	if err := errors.Join(noKernel, err); err != nil {
		return err
	}
	var image bytes.Buffer
	if err := iso.Write(&image, iso.Contents{Arch: m.Arch, Kernel: kernel, Initrd: initrd}); err != nil {
		return err
	}
	f, err := out.write(ISO, &image)
	if err != nil {
		return err
	}
	m.Files = append(m.Files, f)
	_, err = out.commit(ctx, m)
	return err
}
