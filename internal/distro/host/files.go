package host

import (
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"slipway.dev/slipway/internal/op"
	"slipway.dev/slipway/internal/spec"
	"slipway.dev/slipway/internal/survey"
)

// Header starts each text file that Slipway keeps as the cluster file says.
const Header = "# Written by Slipway. The next apply undoes any change made here.\n"

// Text is such a file.
func Text(path, body string) op.File {
	return op.File{Path: path, Content: []byte(Header + body), Mode: 0o644}
}

// UnitPath is where a unit's file goes.
func UnitPath(name string) string { return op.UnitDir + "/" + name }

// Reveal gives a secret's value, or a mask where the result is only shown.
type Reveal func(spec.Secret) ([]byte, error)

// UserFiles turns files of the cluster file into ones to write.
func UserFiles(files []spec.File, reveal Reveal) ([]op.File, error) {
	var out []op.File
	for _, f := range files {
		content, err := reveal(f.Content)
		if err != nil {
			return nil, fmt.Errorf("content of %s: %w", f.Path, err)
		}
		out = append(out, op.File{Path: f.Path, Content: content, Mode: fileMode(f.Mode)})
	}
	return out, nil
}

func fileMode(m spec.Mode) fs.FileMode {
	mode := fs.FileMode(m).Perm()
	for bit, flag := range map[spec.Mode]fs.FileMode{0o4000: fs.ModeSetuid, 0o2000: fs.ModeSetgid, 0o1000: fs.ModeSticky} {
		if m&bit != 0 {
			mode |= flag
		}
	}
	return mode
}

// SystemFiles renders the files that a machine's system needs under any distribution, then shared,
// which the caller has rendered for many machines, and last the user's own.
func SystemFiles(c *spec.Cluster, m *survey.Machine, shared []op.File, reveal Reveal) ([]op.File, error) {
	own, err := UserFiles(m.Host.Files, reveal)
	return slices.Concat(kernelFiles(c, m), shared, own), err
}

func kernelFiles(c *spec.Cluster, m *survey.Machine) []op.File {
	var lines strings.Builder
	values := sysctls(c, m.Machine, m.Place.Interface)
	for _, name := range slices.Sorted(maps.Keys(values)) {
		fmt.Fprintf(&lines, "%s = %s\n", name, values[name])
	}
	return []op.File{
		Text("/etc/modules-load.d/slipway.conf", strings.Join(modules(m.Machine), "\n")+"\n"),
		// The name sorts after 99-sysctl.conf, which is /etc/sysctl.conf.
		Text("/etc/sysctl.d/99-z-slipway.conf", lines.String()),
	}
}

// Stale returns those of the files that are not on the machine as they should be.
func Stale(f op.Facts, files []op.File) []op.File {
	return slices.DeleteFunc(slices.Clone(files), func(file op.File) bool { return f.Files[file.Path] == file.State() })
}

// Writes describes writing files, without their content.
func Writes(files []op.File) []string {
	var changes []string
	for _, f := range files {
		changes = append(changes, "write "+f.Path)
	}
	return changes
}
