// Package firewall lets a cluster's traffic through firewalld or ufw, and takes back only what it added.
package firewall

import (
	"context"
	"errors"
	"path/filepath"
	"slices"

	"slipway.dev/slipway/internal/node/ledger"
	"slipway.dev/slipway/internal/node/system"
	"slipway.dev/slipway/internal/op"
)

// Machine is the system under Root, which is / but in tests.
type Machine struct {
	Root   string
	Ledger *ledger.Ledger
}

func (m Machine) path(name string) string { return filepath.Join(m.Root, name) }

func (m Machine) note(change func(*ledger.Firewall)) error {
	return m.Ledger.Update(func(e *ledger.Entries) { change(&e.Firewall) })
}

// Allowed gives the rules of the last Open that ended, if the firewall still has them all. It runs no command.
func (m Machine) Allowed(e ledger.Entries, firewall string) []op.FirewallRule {
	rules := e.Firewall.Allowed
	if len(rules) > 0 && (firewall == op.Firewalld && m.hasPolicies(rules) || firewall == op.UFW && len(m.ufwLacks(rules)) == 0) {
		return rules
	}
	return nil
}

// Open carries out the operation.
func (m Machine) Open(ctx context.Context, r op.OpenFirewall) error {
	open := m.setUFW
	if r.Firewall == op.Firewalld {
		open = m.setPolicies
	}
	if err := m.note(func(f *ledger.Firewall) { f.Allowed = nil }); err != nil {
		return err
	}
	if err := open(ctx, r.Rules); err != nil {
		return err
	}
	return m.note(func(f *ledger.Firewall) { f.Allowed = r.Rules })
}

// Disable carries out the operation.
func (m Machine) Disable(ctx context.Context, r op.DisableFirewall) error {
	off, atBoot := []string{"ufw", "disable"}, true
	if r.Firewall == op.Firewalld {
		_, err := system.Query(ctx, "systemctl", "is-enabled", op.FirewalldUnit)
		off, atBoot = []string{"systemctl", "disable", "--now", op.FirewalldUnit}, err == nil
	}
	err := m.note(func(f *ledger.Firewall) { f.Disabled, f.WasOnAtBoot = r.Firewall, f.WasOnAtBoot || atBoot })
	if err != nil {
		return err
	}
	return system.Run(ctx, off...)
}

// Undo can be repeated. The ledger's files must be undone first, as firewalld's policies are among them.
func (m Machine) Undo(ctx context.Context, e ledger.Entries) error {
	var err error
	if len(e.Firewall.UFW) > 0 && system.Has("ufw") {
		err = m.setUFW(ctx, nil)
	}
	if _, wrote := e.Files[m.path(inputPolicy)]; wrote {
		if _, stopped := system.Query(ctx, "firewall-cmd", "--state"); stopped == nil {
			err = errors.Join(err, reload(ctx))
		}
	}
	var on []string
	switch {
	case e.Firewall.Disabled == op.UFW:
		on = []string{"ufw", "--force", "enable"}
	case e.Firewall.Disabled == "":
		return err
	case e.Firewall.WasOnAtBoot:
		on = []string{"systemctl", "enable", "--now", op.FirewalldUnit}
	default:
		on = []string{"systemctl", "start", op.FirewalldUnit}
	}
	return errors.Join(err, system.Run(ctx, on...))
}

func without(rules, others []op.FirewallRule) []op.FirewallRule {
	return slices.DeleteFunc(slices.Clone(rules), func(r op.FirewallRule) bool { return slices.Contains(others, r) })
}
