//go:build linux

package job

import (
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"

	"slipway.dev/slipway/internal/installer/disk"
)

// prepareFirmware makes the boot entry. It only warns, as the firmware may well find the disk anyway.
func (in *install) prepareFirmware(label string) {
	table, err := in.target.Table()
	if err != nil {
		in.warn("can't tell whether the disk boots: %v", err)
		return
	}
	if in.env.BootEntry == nil {
		if !table.BootCode {
			in.warn("the machine started with a BIOS, and the image has no boot code for one; switch the machine to UEFI, or use another image")
		}
		return
	}
	esp, err := findESP(in.target, table, in.target.SectorSize(), runtime.GOARCH)
	if err != nil {
		in.warn("the machine started with UEFI, and %v; switch the machine to BIOS, or use another image", err)
		return
	}
	esp.Label = label
	if err := in.env.BootEntry(esp); err != nil {
		in.warn("can't make the UEFI boot entry: %v; if the machine doesn't boot, choose %s in its firmware", err, esp.Loader)
		return
	}
	in.log(fmt.Sprintf("made the boot entry %q for %s", label, esp.Loader))
}

func findESP(r io.ReaderAt, table disk.Table, sector int64, arch string) (ESP, error) {
	problem := errors.New("the image has no EFI system partition")
	for _, p := range table.Partitions {
		if !p.IsESP() {
			continue
		}
		loader, err := findLoader(io.NewSectionReader(r, p.Start, p.Size), arch)
		if err != nil {
			problem = fmt.Errorf("can't boot from the image's partition %d: %w", p.Number, err)
			continue
		}
		return ESP{
			Number: p.Number, Start: uint64(p.Start / sector), Size: uint64(p.Size / sector),
			GUID: p.GUID, MBR: table.Kind == disk.MBR, Loader: loader,
		}, nil
	}
	return ESP{}, problem
}

// findLoader goes by what is there: a distribution's folder is not always named after it.
func findLoader(r io.ReaderAt, arch string) (string, error) {
	files, err := efiFiles(r)
	if err != nil {
		return "", err
	}
	suffix := "x64.efi"
	if arch == "arm64" {
		suffix = "aa64.efi"
	}
	find := func(dir, name string) int {
		return slices.IndexFunc(files, func(f efiFile) bool { return strings.EqualFold(f.dir, dir) && strings.EqualFold(f.name, name+suffix) })
	}
	for _, loader := range []string{"shim", "grub", "systemd-boot"} {
		for _, f := range files {
			// shim starts the GRUB beside it, and is of no use alone.
			if strings.EqualFold(f.name, loader+suffix) && !strings.EqualFold(f.dir, "boot") && (loader != "shim" || find(f.dir, "grub") >= 0) {
				return f.String(), nil
			}
		}
	}
	if i := find("boot", "boot"); i >= 0 {
		return files[i].String(), nil
	}
	return "", fmt.Errorf("it has no boot loader for %s", arch)
}

// efiFile is a file in a folder of \EFI.
type efiFile struct{ dir, name string }

func (f efiFile) String() string { return `\EFI\` + f.dir + `\` + f.name }

func efiFiles(r io.ReaderAt) ([]efiFile, error) {
	fat, err := disk.OpenFAT(r)
	if err != nil {
		return nil, err
	}
	top, err := fat.List(disk.FATEntry{})
	i := slices.IndexFunc(top, func(e disk.FATEntry) bool { return !e.IsFile && strings.EqualFold(e.Name, "EFI") })
	if err != nil || i < 0 {
		return nil, err
	}
	dirs, err := fat.List(top[i])
	if err != nil {
		return nil, err
	}
	var files []efiFile
	for _, dir := range dirs {
		if dir.IsFile {
			continue
		}
		entries, err := fat.List(dir)
		if err != nil {
			return nil, err
		}
		for _, e := range entries {
			if e.IsFile {
				files = append(files, efiFile{dir.Name, e.Name})
			}
		}
	}
	return files, nil
}
