//go:build linux

package job

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"
)

// checkDrivers warns of an image whose newest kernel can't drive the disk or the network. Firmware is
// not checked: a module lists the files for all its chips, and not which of them it can do without.
func (in *install) checkDrivers(t tree) {
	type need struct {
		who     string
		modules []string
	}
	needs := []need{{"the boot NIC", in.job.BootNIC.Modules}, {"the disk", in.job.Disk.Modules}, {"the machine's network", in.job.NetworkModules}}
	for _, nic := range in.job.BondMembers {
		needs = append(needs, need{"the bond member " + nic.MAC.String(), nic.Modules})
	}
	version, modules := t.kernelModules()
	if version == "" {
		if slices.ContainsFunc(needs, func(n need) bool { return len(n.modules) > 0 }) {
			in.warn("the image has no list of kernel modules in /lib/modules, so its drivers were not checked")
		}
		return
	}
	for _, n := range needs {
		missing := slices.DeleteFunc(slices.Clone(n.modules), func(m string) bool { return modules[moduleName(m)] })
		if len(missing) > 0 {
			in.warn("the image's kernel %s lacks %s, which %s needs; use an image with a kernel for physical machines",
				version, strings.Join(missing, " and "), n.who)
		}
	}
}

// kernelModules gives the newest kernel's drivers, both modules and those built in.
func (t tree) kernelModules() (version string, modules map[string]bool) {
	var lists string
	for _, dir := range []string{"/lib/modules", "/usr/lib/modules"} {
		for _, v := range t.list(dir) {
			text := t.text(path.Join(dir, v, "modules.dep")) + "\n" + t.text(path.Join(dir, v, "modules.builtin"))
			if text != "\n" && compareVersions(v, version) > 0 {
				version, lists = v, text
			}
		}
	}
	modules = map[string]bool{}
	for line := range strings.Lines(lists) {
		file, _, _ := strings.Cut(line, ".ko")
		modules[moduleName(path.Base(file))] = true
	}
	return version, modules
}

func moduleName(name string) string { return strings.ReplaceAll(name, "-", "_") }

var versionPart = regexp.MustCompile(`[0-9]+|[A-Za-z]+`)

// compareVersions orders as rpm and GRUB do: numbers by value, and above letters.
func compareVersions(a, b string) int {
	return slices.CompareFunc(versionPart.FindAllString(a, -1), versionPart.FindAllString(b, -1), func(x, y string) int {
		switch xIsNumber, yIsNumber := x[0] <= '9', y[0] <= '9'; {
		case xIsNumber && yIsNumber:
			x, y = strings.TrimLeft(x, "0"), strings.TrimLeft(y, "0")
			return cmp.Or(cmp.Compare(len(x), len(y)), cmp.Compare(x, y))
		case xIsNumber:
			return 1
		case yIsNumber:
			return -1
		}
		return cmp.Compare(x, y)
	})
}
