package firewall

import (
	"cmp"
	"context"
	"net/netip"
	"slices"
	"strings"

	"slipway.dev/slipway/internal/node/ledger"
	"slipway.dev/slipway/internal/node/system"
	"slipway.dev/slipway/internal/op"
)

// ufwRule is a rule in ufw's own spelling.
type ufwRule struct {
	route                     bool
	protocol, ports, to, from string
}

func spell(r op.FirewallRule) ufwRule {
	anywhere := "0.0.0.0/0"
	if cmp.Or(r.From, r.To).Addr().Is6() {
		anywhere = "::/0"
	}
	address := func(p netip.Prefix) string {
		switch {
		case !p.IsValid():
			return anywhere
		case p.IsSingleIP():
			return p.Addr().String()
		}
		return p.String()
	}
	return ufwRule{r.Forward, cmp.Or(r.Protocol, "any"), cmp.Or(strings.ReplaceAll(r.Ports, "-", ":"), "any"), address(r.To), address(r.From)}
}

func (r ufwRule) command(verbs ...string) []string {
	argv := []string{"ufw"}
	if r.route {
		argv = append(argv, "route")
	}
	argv = append(append(argv, verbs...), "from", r.from, "to", r.to)
	if r.protocol != "any" {
		argv = append(argv, "port", r.ports, "proto", r.protocol)
	}
	return append(argv, "comment", "slipway")
}

// ufwLacks reads the lines by which ufw itself remembers its rules. A rule of the user's for the
// same traffic counts whatever it does, since ufw would replace it.
func (m Machine) ufwLacks(rules []op.FirewallRule) []op.FirewallRule {
	has := map[ufwRule]bool{}
	for line := range strings.Lines(system.ReadText(m.path("/etc/ufw/user.rules")) + "\n" + system.ReadText(m.path("/etc/ufw/user6.rules"))) {
		tuple, ok := strings.CutPrefix(line, "### tuple ###")
		const action, protocol, ports, to, fromPorts, from, direction = 0, 1, 2, 3, 4, 5, 6
		if f := strings.Fields(tuple); ok && len(f) > direction && f[fromPorts] == "any" && f[direction] == "in" {
			has[ufwRule{strings.HasPrefix(f[action], "route:"), f[protocol], f[ports], f[to], f[from]}] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(rules), func(r op.FirewallRule) bool { return has[spell(r)] })
}

// setUFW adds before it deletes, so that traffic which both sets accept is never refused.
func (m Machine) setUFW(ctx context.Context, rules []op.FirewallRule) error {
	lacking := m.ufwLacks(rules)
	var obsolete []op.FirewallRule
	err := m.note(func(f *ledger.Firewall) {
		obsolete, f.UFW = without(f.UFW, rules), append(f.UFW, without(lacking, f.UFW)...)
	})
	if err != nil {
		return err
	}
	for _, r := range lacking {
		if err := system.Run(ctx, spell(r).command("allow")...); err != nil {
			return err
		}
	}
	for _, r := range without(obsolete, m.ufwLacks(obsolete)) {
		if err := system.Run(ctx, spell(r).command("delete", "allow")...); err != nil {
			return err
		}
	}
	return m.note(func(f *ledger.Firewall) { f.UFW = without(f.UFW, obsolete) })
}
