package settings

import (
	"context"
	"regexp"

	"slipway.dev/slipway/internal/node/ledger"
	"slipway.dev/slipway/internal/node/system"
	"slipway.dev/slipway/internal/op"
)

const selinuxConfig = "/etc/selinux/config"

var enforcingLine = regexp.MustCompile(`(?m)^[ \t]*SELINUX=[ \t]*(?i:enforcing)`)

func (m Machine) enforcing() bool { return m.read("/sys/fs/selinux/enforce") == "1" }

// Permissive stops SELinux from enforcing. Unlike disabling it, that keeps files labelled, so it can be undone.
func (m Machine) Permissive(ctx context.Context, _ op.Permissive) error {
	if config := m.read(selinuxConfig); enforcingLine.MatchString(config) {
		text := enforcingLine.ReplaceAllString(config, "SELINUX=permissive") + "\n"
		if err := m.Ledger.Write(op.File{Path: m.path(selinuxConfig), Content: []byte(text), Mode: 0o644}); err != nil {
			return err
		}
	}
	if !m.enforcing() {
		return nil
	}
	if err := m.Ledger.Update(func(e *ledger.Entries) { e.Enforced = true }); err != nil {
		return err
	}
	return system.Run(ctx, "setenforce", "0")
}
