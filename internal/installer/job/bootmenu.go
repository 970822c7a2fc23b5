//go:build linux

package job

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"slipway.dev/slipway/internal/installer/wire"
)

// menuEntry is an entry of a boot loader's menu, or a submenu.
type menuEntry struct {
	title, id string
	kernel    string
	initrds   []string
	cmdline   string
	children  []menuEntry
}

// bootEntry takes what k leaves out from the boot loader's default entry. Its paths are those of t.
func (t tree) bootEntry(k wire.Kexec) (entry menuEntry, err error) {
	if k.Kernel == "" || k.Cmdline == "" || k.Initrd == "" {
		// A kernel with its command line needs no menu.
		if entry, err = t.defaultEntry(k.GrubCfg); err != nil && (k.Kernel == "" || k.Cmdline == "") {
			return entry, err
		}
	}
	entry.kernel, entry.cmdline = cmp.Or(k.Kernel, entry.kernel), cmp.Or(k.Cmdline, entry.cmdline)
	if k.Initrd != "" {
		entry.initrds = []string{k.Initrd}
	}
	if entry.kernel, err = t.bootFile(entry.kernel); err != nil {
		return entry, err
	}
	for i, name := range entry.initrds {
		if entry.initrds[i], err = t.bootFile(name); err != nil {
			return entry, err
		}
	}
	return entry, nil
}

// bootFile finds a file that a boot loader names from the top of some file system: the root, one
// for /boot, the ESP, or a btrfs in which the root is a subvolume.
func (t tree) bootFile(name string) (string, error) {
	if _, rest, ok := strings.Cut(name, ")"); ok && strings.HasPrefix(name, "(") {
		name = rest // GRUB's name of the device
	}
	name = path.Clean("/" + name)
	_, inSubvolume, _ := strings.Cut(name[1:], "/")
	for _, candidate := range []string{name, "/boot" + name, "/efi" + name, "/boot/efi" + name, "/" + inSubvolume} {
		if t.hasFile(candidate) {
			return candidate, nil
		}
	}
	return "", fmt.Errorf("the installed system has no %s", name)
}

func grubConfigs() []string {
	return []string{"/boot/grub/grub.cfg", "/boot/grub2/grub.cfg", "/grub/grub.cfg", "/grub2/grub.cfg"}
}

func (t tree) defaultEntry(grubCfg string) (menuEntry, error) {
	configs := grubConfigs()
	if grubCfg != "" {
		configs = []string{grubCfg}
	}
	if i := slices.IndexFunc(configs, t.hasFile); i >= 0 {
		return t.grubDefault(configs[i])
	} else if grubCfg != "" {
		return menuEntry{}, fmt.Errorf("the installed system has no %s", grubCfg)
	}
	dir, entries := t.loaderEntries(nil)
	if len(entries) == 0 {
		return menuEntry{}, errors.New("the installed system has no grub.cfg and no loader entries; name the kernel, the initrd and the command line")
	}
	for _, pattern := range settings(t.text(path.Join(dir, "loader.conf")))["default"] {
		for _, e := range entries {
			if ok, _ := path.Match(strings.TrimSuffix(pattern, ".conf"), e.id); ok {
				return e, nil
			}
		}
	}
	return entries[0], nil
}

// loaderEntries reads the entries of the Boot Loader Specification, newest first. Red Hat's may use
// GRUB's variables.
func (t tree) loaderEntries(vars variables) (dir string, entries []menuEntry) {
	for _, dir = range []string{"/boot/loader", "/loader", "/efi/loader", "/boot/efi/loader"} {
		for _, name := range t.list(dir + "/entries") {
			id, isEntry := strings.CutSuffix(name, ".conf")
			s := settings(t.text(path.Join(dir, "entries", name)))
			words := func(key string) []string { return strings.Fields(vars.expand(strings.Join(s[key], " "))) }
			if kernel := words("linux"); isEntry && len(kernel) > 0 {
				entries = append(entries, menuEntry{
					title: strings.Join(s["title"], " "), id: id,
					kernel: kernel[0], initrds: words("initrd"), cmdline: strings.Join(words("options"), " "),
				})
			}
		}
		if len(entries) > 0 {
			break
		}
	}
	slices.SortFunc(entries, func(a, b menuEntry) int { return compareVersions(b.id, a.id) })
	return dir, entries
}

// settings reads lines of a key, white space and a value. A key may repeat.
func settings(text string) map[string][]string {
	values := map[string][]string{}
	for line := range strings.Lines(text) {
		if f := strings.Fields(line); len(f) > 1 {
			values[f[0]] = append(values[f[0]], strings.Join(f[1:], " "))
		}
	}
	return values
}
