package build

import (
	"errors"
	"fmt"
	"io/fs"
)

// loaderNames are the distributions' names for each iPXE build. A name may
// stand for any architecture, so the file's own header decides.
var loaderNames = map[string][]string{
	snpOnly:  {"snponly.efi", "ipxe-snponly-x86_64.efi", "snponly-arm64.efi", "arm64-efi/snponly.efi"},
	fullEFI:  {"ipxe.efi", "ipxe-amd64.efi", "ipxe-x86_64.efi", "ipxe-arm64.efi", "arm64-efi/ipxe.efi"},
	undiOnly: {"undionly.kpxe"},
}

var loaderFolders = []string{"lib/ipxe/", "usr/share/ipxe/", "boot/"}

// findLoaders returns the iPXE builds for arch, by their names in an installer.
func findLoaders(t *tree, arch string) (map[string][]byte, error) {
	found := map[string][]byte{}
	for loader, names := range loaderNames {
		for _, folder := range loaderFolders {
			for _, name := range names {
				if found[loader] != nil {
					break
				}
				data, err := t.read(folder + name)
				if err != nil && !errors.Is(err, fs.ErrNotExist) {
					return nil, fmt.Errorf("read iPXE: %w", err)
				}
				if efiArch(data) == arch || (loader == undiOnly && arch == "amd64" && len(data) > 0) {
					found[loader] = data
				}
			}
		}
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("there is no iPXE for %s; add the package ipxe (Debian 13 has it for both architectures), or ipxe-bootimgs on Fedora and RHEL", arch)
	}
	return found, nil
}
