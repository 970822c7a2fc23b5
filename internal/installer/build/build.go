// Package build makes the installer from a distribution's kernel and iPXE,
// with slipway-node as its init. It needs no other program, and never unpacks
// a package's files under their own names, so it works on any system.
package build

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/dustin/go-humanize"

	"slipway.dev/slipway/internal/netboot/iso"
)

// Inputs are what an installer is made of. Give either Packages or Root.
type Inputs struct {
	// Arch is amd64 or arm64.
	Arch string
	// Node is the path of slipway-node, which becomes /init.
	Node string
	// Packages are .deb or .rpm files, with one kernel, iPXE and any firmware.
	// Where two have the same file, the later one's counts.
	Packages []string
	// Root is an installed system, normally "/". Its newest kernel is used.
	Root string
	// Ship, if set, makes an installer for a release: it is given each package's notice of copyright,
	// and the ISO, which would double the size, is left for [Receive] to make.
	Ship func(pkg string, notice []byte) error
}

// Build makes an installer in dir, which appears whole or not at all. It
// replaces an earlier installer, and refuses a dir that holds anything else.
// The same inputs give the same bytes. log, which may be nil, is told each stage.
func Build(ctx context.Context, in Inputs, dir string, log func(string)) (*Installer, error) {
	if log == nil {
		log = func(string) {}
	}
	i, err := build(ctx, in, dir, log)
	if err != nil {
		return nil, fmt.Errorf("build the installer: %w", err)
	}
	return i, nil
}

func build(ctx context.Context, in Inputs, dir string, log func(string)) (*Installer, error) {
	if err := checkArch(in.Arch); err != nil {
		return nil, err
	}
	if (len(in.Packages) == 0) == (in.Root == "") {
		return nil, errors.New("give either packages or an installed system to make it from")
	}
	node, err := readNode(in.Node, in.Arch)
	if err != nil {
		return nil, err
	}
	out, err := newStage(dir)
	if err != nil {
		return nil, err
	}
	defer out.discard()

	var t *tree
	if in.Root != "" {
		log("reading the system at " + in.Root)
		t, err = readSystem(in.Root)
	} else {
		log("unpacking the packages")
		t, err = readPackages(ctx, in.Packages, out.path)
	}
	if err != nil {
		return nil, err
	}
	defer t.close()

	m := manifest{Version: formatVersion, Arch: in.Arch, NodeSHA256: fmt.Sprintf("%x", sha256.Sum256(node))}
	files, err := assemble(ctx, t, node, &m, log)
	if err == nil && in.Ship != nil {
		delete(files, ISO)
		err = t.notices(in.Ship)
	}
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		f, err := out.write(name, bytes.NewReader(files[name]))
		if err != nil {
			return nil, err
		}
		m.Files = append(m.Files, f)
	}
	return out.commit(ctx, m)
}

// assemble returns the installer's files by name, and notes in m what it finds.
func assemble(ctx context.Context, t *tree, node []byte, m *manifest, log func(string)) (map[string][]byte, error) {
	k, err := findKernel(t, m.Arch)
	if err != nil {
		return nil, err
	}
	files, err := findLoaders(t, m.Arch)
	if err != nil {
		return nil, err
	}
	m.Kernel, files[Kernel] = k.release, k.image

	log("choosing the drivers of Linux " + k.release)
	modules, err := chooseModules(ctx, t, k, m.Arch)
	if err != nil {
		return nil, err
	}
	firmware, err := chooseFirmware(ctx, t, k, modules)
	if err != nil {
		return nil, err
	}
	m.Warnings = shortcomings(k, modules, firmware)
	if files[Initrd], err = initramfs(k, node, modules, firmware); err != nil {
		return nil, err
	}
	log(fmt.Sprintf("the initramfs has %d modules and %d firmware files, in %s",
		len(modules), len(firmware), humanize.IBytes(uint64(len(files[Initrd])))))

	// Linux 5.8 to 6.1 could be built to ignore the initrd argument.
	const initrdArgument = "CONFIG_EFI_GENERIC_STUB_INITRD_CMDLINE_LOADER"
	if on, known := k.config[initrdArgument]; known && !on {
		m.Warnings = append(m.Warnings, "there is no ISO, since kernel "+k.release+" lacks "+initrdArgument+"; for one, use Linux 6.2 or later")
		return files, nil
	}
	var image bytes.Buffer
	if err := iso.Write(&image, iso.Contents{Arch: m.Arch, Kernel: k.image, Initrd: files[Initrd]}); err != nil {
		return nil, err
	}
	files[ISO] = image.Bytes()
	return files, nil
}
