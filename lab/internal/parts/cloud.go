package parts

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"slipway.dev/slipway/lab/internal/cache"
)

// cloudSuite is the release of the cloud image, and of the packages that an installer is built from.
const cloudSuite = "trixie"

// cloudPackages make a host into a cloud image.
var cloudPackages = []string{
	"linux-image-cloud-amd64", "initramfs-tools", "zstd", "udev", "grub-pc-bin", "grub-efi-amd64-bin",
	"cloud-init", "cloud-guest-utils", "fdisk", "e2fsprogs", "netplan.io", "systemd-resolved", "systemd-timesyncd",
}

// cloudExcludes are left out, because an emulated CPU has to write every byte of the image.
var cloudExcludes = []string{
	"/usr/share/doc/*", "/usr/share/man/*", "/usr/share/info/*", "/usr/share/locale/*", "/usr/share/i18n/*",
	"/usr/lib/x86_64-linux-gnu/gconv/*", "/usr/lib/udev/hwdb.d/*", "/usr/lib/grub/x86_64-efi/monolithic/*",
}

// cloudHooks are mmdebstrap's. They run outside the new tree, whose path is $1.
var cloudHooks = []string{
	`--setup-hook=mkdir -p "$1"/etc/initramfs-tools/conf.d && echo MODULES=list >"$1"/etc/initramfs-tools/conf.d/modules`,
	`--setup-hook=mkdir -p "$1"/usr/share/initramfs-tools/modules.d && printf '%s\n' virtio_pci virtio_blk ext4 >"$1"/usr/share/initramfs-tools/modules.d/disk`,
	`--customize-hook=cd "$DEBS" && export APT_CONFIG="$MMDEBSTRAP_APT_CONFIG" && apt-get download linux-image-amd64 ipxe busybox-static &&
		apt-get download "$(dpkg-deb --field linux-image-amd64_*.deb Depends | cut -d' ' -f1)"`,
	`--customize-hook=dpkg-deb --extract "$DEBS"/busybox-static_*.deb "$1/../busybox" && rm "$DEBS"/busybox-static_*.deb`,
}

// buildCloudTree makes the part that all others of a server come from: the image's packages installed in root/,
// busybox unpacked in busybox/, and the installer's packages in debs/.
func buildCloudTree(ctx context.Context, c *cache.Cache) (string, error) {
	args := []string{
		"--mode=root", "--variant=minbase", "--include=" + strings.Join(slices.Concat(hostPackages, cloudPackages), ","),
		"--dpkgopt=force-unsafe-io", `--aptopt=APT::Sandbox::User "root"`,
	}
	for _, pattern := range cloudExcludes {
		args = append(args, "--dpkgopt=path-exclude="+pattern)
	}
	args = append(append(args, cloudHooks...), cloudSuite)

	return c.Get(ctx, "cloud-tree", args, func(job cache.Job) error {
		debs := filepath.Join(job.Out, "debs")
		if err := os.Mkdir(debs, 0o755); err != nil {
			return err
		}
		return bootstrap(ctx, args, filepath.Join(job.Out, "root"), "DEBS="+debs)
	})
}
