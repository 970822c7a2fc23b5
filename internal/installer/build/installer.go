package build

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// The names of an installer's files, besides iPXE's. The ISO may be absent.
const (
	Kernel = "vmlinuz"
	Initrd = "initrd.img"
	ISO    = "installer.iso"
)

const (
	snpOnly  = "snponly.efi"
	fullEFI  = "ipxe.efi"
	undiOnly = "undionly.kpxe"

	manifestName  = "manifest.json"
	formatVersion = 1
)

// Installer is a folder whose files match its manifest.
type Installer struct {
	Dir, Arch string
	// Kernel is the release, as uname -r gives it.
	Kernel string
	// NodeSHA256 is the digest of the slipway-node in the initramfs.
	NodeSHA256 string
	// Warnings say what it can't do, for lack of something in its inputs.
	Warnings []string
	Files    []File
}

// File is one file of an installer.
type File struct {
	Name   string `json:"name"`
	Size   int64  `json:"size"`
	SHA256 string `json:"sha256"`
}

// manifest is the stored form of an Installer.
type manifest struct {
	Version    int      `json:"version"`
	Arch       string   `json:"arch"`
	Kernel     string   `json:"kernel"`
	NodeSHA256 string   `json:"nodeSHA256"`
	Warnings   []string `json:"warnings,omitempty"`
	Files      []File   `json:"files"`
}

func (m manifest) in(dir string) *Installer {
	return &Installer{Dir: dir, Arch: m.Arch, Kernel: m.Kernel, NodeSHA256: m.NodeSHA256, Warnings: m.Warnings, Files: m.Files}
}

var digestForm = regexp.MustCompile(`^[0-9a-f]{64}$`)

func parseManifest(data []byte) (m manifest, err error) {
	// A newer format may not decode, and should still be named as such.
	err = json.Unmarshal(data, &m)
	switch {
	case m.Version > formatVersion:
		return m, fmt.Errorf("%s has format %d, and this Slipway knows %d; upgrade Slipway", manifestName, m.Version, formatVersion)
	case err != nil:
		return m, fmt.Errorf("%s is not an installer's: %w", manifestName, err)
	case m.Version != formatVersion || checkArch(m.Arch) != nil || !lists(m.Files, Kernel) || !lists(m.Files, Initrd):
		return m, fmt.Errorf("%s is not an installer's: it lacks the version, the architecture, %s or %s", manifestName, Kernel, Initrd)
	}
	for n, f := range m.Files {
		if !slices.Contains([]string{Kernel, Initrd, ISO, snpOnly, fullEFI, undiOnly}, f.Name) {
			return m, fmt.Errorf("%s lists %q, which is no part of an installer", manifestName, f.Name)
		}
		if !digestForm.MatchString(f.SHA256) || f.Size < 0 || lists(m.Files[:n], f.Name) {
			return m, fmt.Errorf("%s does not give one size and SHA-256 for %s", manifestName, f.Name)
		}
	}
	return m, nil
}

func readManifest(dir string) (manifest, error) {
	data, err := os.ReadFile(filepath.Join(dir, manifestName))
	if err != nil {
		return manifest{}, err
	}
	return parseManifest(data)
}

// ManifestSHA256 is the one checksum that stands for the whole installer in dir.
func ManifestSHA256(dir string) (string, error) {
	data, err := os.ReadFile(filepath.Join(dir, manifestName))
	if err != nil {
		return "", err
	}
	return digest(data), nil
}

func digest(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

func lists(files []File, name string) bool {
	return slices.ContainsFunc(files, func(f File) bool { return f.Name == name })
}

// Open checks the installer in dir. The error wraps [io/fs.ErrNotExist] only if there is none.
func Open(dir string) (*Installer, error) {
	m, err := readManifest(dir)
	if err != nil {
		return nil, fmt.Errorf("open the installer in %s: %w", dir, err)
	}
	for _, want := range m.Files {
		if err := verify(dir, want); err != nil {
			// Not wrapped: a missing part must not pass for a missing installer.
			return nil, fmt.Errorf("the installer in %s is damaged: %s; make it again with slipway installer build", dir, err.Error())
		}
	}
	return m.in(dir), nil
}

func verify(dir string, want File) error {
	f, err := os.Open(filepath.Join(dir, want.Name))
	if err != nil {
		return err
	}
	defer f.Close()
	got, err := measure(want.Name, f)
	if err == nil && got != want {
		err = fmt.Errorf("%s does not match its size and checksum", want.Name)
	}
	return err
}

func measure(name string, r io.Reader) (File, error) {
	h := sha256.New()
	size, err := io.Copy(h, r)
	return File{Name: name, Size: size, SHA256: fmt.Sprintf("%x", h.Sum(nil))}, err
}

// Path returns where the named file is, if the manifest lists it.
func (i *Installer) Path(name string) (string, bool) {
	if !lists(i.Files, name) {
		return "", false
	}
	return filepath.Join(i.Dir, name), true
}

// Loader names the iPXE build for a machine: override, or else the one that
// uses the firmware's own NIC driver, as iPXE's drivers freeze on some cards.
func (i *Installer) Loader(uefi bool, override string) (name string, err error) {
	firmware, fitting := "BIOS", []string{undiOnly}
	if uefi {
		firmware, fitting = "UEFI", []string{snpOnly, fullEFI}
	}
	present := slices.DeleteFunc(slices.Clone(fitting), func(name string) bool { return !lists(i.Files, name) })
	switch {
	case !uefi && i.Arch != "amd64":
		return "", errors.New("an " + i.Arch + " machine can only boot by UEFI")
	case len(present) == 0:
		return "", fmt.Errorf("the %s installer has no iPXE for %s; build it from a package with %s", i.Arch, firmware, strings.Join(fitting, " or "))
	case override == "":
		return present[0], nil
	case !slices.Contains(present, override):
		return "", fmt.Errorf("the %s installer has no %s for a machine that boots by %s; use %s", i.Arch, override, firmware, strings.Join(present, " or "))
	}
	return override, nil
}
