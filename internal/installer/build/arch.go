package build

import (
	"bytes"
	"debug/elf"
	"debug/pe"
	"fmt"
	"os"
)

func checkArch(arch string) error {
	if arch != "amd64" && arch != "arm64" {
		return fmt.Errorf("architecture %q is not amd64 or arm64", arch)
	}
	return nil
}

// efiArch returns the architecture of an EFI program, or "" if data is none.
func efiArch(data []byte) string {
	if len(data) < 64 || string(data[:2]) != "MZ" {
		return ""
	}
	at := int64(le.Uint32(data[0x3c:]))
	if at+6 > int64(len(data)) || string(data[at:at+4]) != "PE\x00\x00" {
		return ""
	}
	switch le.Uint16(data[at+4:]) {
	case pe.IMAGE_FILE_MACHINE_AMD64:
		return "amd64"
	case pe.IMAGE_FILE_MACHINE_ARM64:
		return "arm64"
	}
	return "another architecture"
}

func elfArch(f *elf.File) string {
	switch f.Machine {
	case elf.EM_X86_64:
		return "amd64"
	case elf.EM_AARCH64:
		return "arm64"
	}
	return "another architecture"
}

// readNode reads slipway-node. An init that can't run shows only as a panic on a distant console.
func readNode(path, arch string) ([]byte, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("read slipway-node: %w", err)
	}
	f, err := elf.NewFile(bytes.NewReader(data))
	if err != nil {
		return nil, fmt.Errorf("%s is not a whole Linux program: %w; use slipway-node-linux-%s", path, err, arch)
	}
	if got := elfArch(f); got != arch {
		return nil, fmt.Errorf("%s is for %s; use slipway-node-linux-%s", path, got, arch)
	}
	for _, p := range f.Progs {
		if p.Type == elf.PT_INTERP {
			return nil, fmt.Errorf("%s needs shared libraries, and the installer has none; build it with CGO_ENABLED=0", path)
		}
	}
	return data, nil
}
