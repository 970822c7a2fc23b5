package build

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
)

type kernel struct {
	release string
	image   []byte
	// config says of each option whether it is built in. It is empty if the file is missing.
	config map[string]bool
	// builtin is the text of modules.builtin.
	builtin []byte
	// modules maps each name to its file, relative to folder.
	modules map[string]string
}

func (k *kernel) folder() string { return "lib/modules/" + k.release }

// findKernel returns the packages' one kernel, or a system's newest that can be used.
func findKernel(t *tree, arch string) (*kernel, error) {
	kernels := listKernels(t)
	releases := slices.SortedFunc(maps.Keys(kernels), func(a, b string) int { return compareVersions(b, a) })
	switch {
	case len(releases) == 0 && t.installed:
		return nil, errors.New("the system has no kernel in /boot or /lib/modules; install one, such as linux-image-" + arch)
	case len(releases) == 0:
		return nil, errors.New("the packages hold no kernel; add the one that has vmlinuz, which a metapackage such as linux-image-" + arch + " only depends on")
	case len(releases) > 1 && !t.installed:
		return nil, fmt.Errorf("the packages hold several kernels (%s); give those of one", strings.Join(releases, ", "))
	}
	var newest error
	for _, release := range releases {
		err := kernels[release].load(t, arch)
		if err == nil {
			return kernels[release], nil
		}
		if newest == nil {
			newest = fmt.Errorf("kernel %s: %w", release, err)
		}
	}
	return nil, newest
}

// listKernels finds the releases that have an image, and their modules.
func listKernels(t *tree) map[string]*kernel {
	kernels := map[string]*kernel{}
	for name := range t.entries {
		release, ok := strings.CutPrefix(name, "boot/vmlinuz-")
		if !ok && path.Base(name) == "vmlinuz" {
			release, ok = strings.CutPrefix(path.Dir(name), "lib/modules/")
		}
		if ok && release != "" && !strings.Contains(release, "/") {
			kernels[release] = &kernel{release: release, config: map[string]bool{}, modules: map[string]string{}}
		}
	}
	for _, name := range t.under("lib/modules") {
		release, file, _ := strings.Cut(name, "/")
		plain, _ := cutCodec(file)
		if k := kernels[release]; k != nil && strings.HasPrefix(file, "kernel/") && strings.HasSuffix(plain, ".ko") {
			k.modules[moduleName(file)] = file
		}
	}
	return kernels
}

func (k *kernel) load(t *tree, arch string) error {
	// Fedora's layout comes first, as its /boot is not for users to read.
	image, err := t.first(k.folder()+"/vmlinuz", "boot/vmlinuz-"+k.release)
	if errors.Is(err, fs.ErrPermission) {
		return fmt.Errorf("%w; run as root, or build from packages", err)
	} else if err != nil {
		return err
	}
	// Ubuntu and RHEL gzip the arm64 kernel, and leave it to GRUB to unpack.
	if k.image, err = decodeAll(image); err != nil {
		return fmt.Errorf("unpack vmlinuz: %w", err)
	}
	switch got := efiArch(k.image); {
	case got == "":
		return errors.New("vmlinuz is not a kernel that UEFI can start; use one with CONFIG_EFI_STUB")
	case got != arch:
		return fmt.Errorf("it is for %s, not %s", got, arch)
	case len(k.modules) == 0:
		return errors.New("its modules are missing; add linux-modules and linux-modules-extra on Ubuntu, or kernel-modules-core and kernel-modules on Fedora and RHEL")
	}

	// Without a config, the initramfs uses only what every kernel can read.
	config, _ := t.first(k.folder()+"/config", "boot/config-"+k.release)
	for line := range strings.Lines(string(config)) {
		line = strings.TrimSpace(line)
		if option, ok := strings.CutSuffix(line, "=y"); ok {
			k.config[option] = true
		} else if option, ok := strings.CutSuffix(line, " is not set"); ok {
			k.config[strings.TrimPrefix(option, "# ")] = false
		}
	}
	if k.builtin, err = t.read(k.folder() + "/modules.builtin"); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// builtIn reports whether the named module is part of the kernel's image.
func (k *kernel) builtIn(name string) bool {
	return slices.ContainsFunc(strings.Fields(string(k.builtin)), func(file string) bool { return moduleName(file) == name })
}
