package firewall

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"slipway.dev/slipway/internal/node/system"
	"slipway.dev/slipway/internal/op"
)

// Policies apply before any zone and whichever it is, so none of the user's files or zones changes.
// https://firewalld.org/documentation/man-pages/firewalld.policies.html
const (
	inputPolicy   = "/etc/firewalld/policies/slipway-input.xml"
	forwardPolicy = "/etc/firewalld/policies/slipway-forward.xml"
)

func (m Machine) policies(rules []op.FirewallRule) []op.File {
	var input, forward strings.Builder
	for _, r := range rules {
		to := &input
		if r.Forward {
			to = &forward
		}
		to.WriteString(richRules(r))
	}
	file := func(path, egress, body string) op.File {
		return op.File{Path: m.path(path), Mode: 0o644, Content: fmt.Appendf(nil, `<?xml version="1.0" encoding="utf-8"?>
<policy priority="-100" target="CONTINUE">
  <description>Written by Slipway. The next apply undoes any change made here.</description>
  <ingress-zone name="ANY"/>
  <egress-zone name="%s"/>
%s</policy>
`, egress, body)}
	}
	return []op.File{file(inputPolicy, "HOST", input.String()), file(forwardPolicy, "ANY", forward.String())}
}

// richRules gives one for each port, as a rich rule can't have a list.
func richRules(r op.FirewallRule) string {
	side, prefix, family := "source", r.From, "ipv4"
	if r.To.IsValid() {
		side, prefix = "destination", r.To
	}
	if prefix.Addr().Is6() {
		family = "ipv6"
	}
	var text strings.Builder
	for port := range strings.SplitSeq(r.Ports, ",") {
		if port != "" {
			port = fmt.Sprintf(`<port port="%s" protocol="%s"/>`, port, r.Protocol)
		}
		fmt.Fprintf(&text, "  <rule family=\"%s\"><%s address=\"%s\"/>%s<accept/></rule>\n", family, side, prefix, port)
	}
	return text.String()
}

func (m Machine) hasPolicies(rules []op.FirewallRule) bool {
	return !slices.ContainsFunc(m.policies(rules), func(f op.File) bool {
		content, err := os.ReadFile(f.Path)
		return err != nil || !slices.Equal(content, f.Content)
	})
}

func (m Machine) setPolicies(ctx context.Context, rules []op.FirewallRule) error {
	if _, err := system.Query(ctx, "firewall-cmd", "--get-policies"); err != nil {
		return fmt.Errorf("host.firewall: open needs a running firewalld 0.9 or later: %w", err)
	}
	for _, f := range m.policies(rules) {
		op.Log(ctx, "write "+f.Path)
		if err := m.Ledger.Write(f); err != nil {
			return err
		}
	}
	return reload(ctx)
}

// reload checks first: with any broken file, the user's too, firewalld may fall back to its stock rules.
func reload(ctx context.Context) error {
	if err := system.Run(ctx, "firewall-cmd", "--check-config"); err != nil {
		return err
	}
	return system.Run(ctx, "firewall-cmd", "--reload")
}
