package settings

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"slipway.dev/slipway/internal/node/ledger"
	"slipway.dev/slipway/internal/node/system"
	"slipway.dev/slipway/internal/op"
)

func (m Machine) pi(e ledger.Entries) *op.Pi {
	const model = "Raspberry Pi"
	if !strings.Contains(m.read("/sys/firmware/devicetree/base/model"), model) && !strings.Contains(m.read("/proc/cpuinfo"), model) {
		return nil
	}
	pi := &op.Pi{Cmdline: m.cmdlineFile()}
	has := func(name string) bool { text := m.read(name); return withArguments(text) == text }
	pi.Tried = has("/proc/cmdline") || pi.Cmdline != "" && has(pi.Cmdline) && e.CmdlineBoot != "" && e.CmdlineBoot != m.boot()
	return pi
}

// cmdlineFile goes by content: since Debian 12, /boot/cmdline.txt is a note that says where the file went.
func (m Machine) cmdlineFile() string {
	for _, name := range []string{"/boot/firmware/current/cmdline.txt", "/boot/firmware/cmdline.txt", "/boot/cmdline.txt"} {
		line, _, _ := strings.Cut(m.read(name), "\n")
		if slices.ContainsFunc(strings.Fields(line), func(word string) bool { return strings.HasPrefix(word, "root=") }) {
			return name
		}
	}
	return ""
}

// withArguments adds to the first line, which is all that the firmware reads.
func withArguments(text string) string {
	body := strings.TrimLeft(text, " \t\r\n")
	line, rest := body, ""
	if end := strings.IndexAny(body, "\r\n"); end >= 0 {
		line, rest = body[:end], body[end:]
	}
	words := strings.Fields(line)
	// Of two arguments that differ, the later wins.
	for slices.Contains(words, "cgroup_disable=memory") {
		words = words[slices.Index(words, "cgroup_disable=memory")+1:]
	}
	missing := slices.DeleteFunc(strings.Fields(op.PiArguments), func(arg string) bool { return slices.Contains(words, arg) })
	if len(missing) == 0 {
		return text
	}
	return strings.TrimSpace(line+" "+strings.Join(missing, " ")) + rest
}

// EnableCgroups also notes the boot in which it did so, by which a later survey knows whether it was tried.
func (m Machine) EnableCgroups(ctx context.Context, _ op.EnableCgroups) error {
	name := m.cmdlineFile()
	if name == "" {
		return errors.New("there is no cmdline.txt with a root= argument in /boot/firmware or /boot")
	}
	path, err := filepath.EvalSymlinks(m.path(name))
	if err != nil {
		return err
	}
	old, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := m.Ledger.Update(func(e *ledger.Entries) { e.CmdlineBoot = m.boot() }); err != nil {
		return err
	}
	text := withArguments(string(old))
	if text == string(old) {
		return nil
	}
	op.Log(ctx, "write "+name)
	return system.WritePlain(path, system.TempName(path), []byte(text))
}
