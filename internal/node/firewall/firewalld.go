package firewall

import (
	"context"
	"encoding/xml"
	"fmt"
	"os"
	"path/filepath"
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
	podZone       = "/etc/firewalld/zones/slipway.xml"
)

const document = `<?xml version="1.0" encoding="utf-8"?>
%s
  <description>Written by Slipway. The next apply undoes any change made here.</description>
%s
`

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
		body = fmt.Sprintf("  <ingress-zone name=\"ANY\"/>\n  <egress-zone name=%q/>\n%s</policy>", egress, body)
		return op.File{Path: m.path(path), Mode: 0o644, Content: fmt.Appendf(nil, document, `<policy priority="-100" target="CONTINUE">`, body)}
	}
	return []op.File{file(inputPolicy, "HOST", input.String()), file(forwardPolicy, "ANY", forward.String()), m.zone(rules)}
}

// zone holds the forwarded ranges, as firewalld 2 applies no policy between two interfaces that are bound to no zone.
func (m Machine) zone(rules []op.FirewallRule) op.File {
	var sources strings.Builder
	taken := m.usersSources()
	for _, r := range rules {
		if r.Forward && r.From.IsValid() && !slices.Contains(taken, r.From.String()) {
			fmt.Fprintf(&sources, "  <source address=\"%s\"/>\n", r.From)
		}
	}
	return op.File{Path: m.path(podZone), Mode: 0o644, Content: fmt.Appendf(nil, document, "<zone>", sources.String()+"</zone>")}
}

// usersSources lists what the user's zones hold, as a source can be in only one.
func (m Machine) usersSources() (sources []string) {
	files, _ := filepath.Glob(filepath.Join(filepath.Dir(m.path(podZone)), "*.xml"))
	for _, file := range files {
		var zone struct {
			Sources []struct {
				Address string `xml:"address,attr"`
			} `xml:"source"`
		}
		if file != m.path(podZone) && xml.Unmarshal([]byte(system.ReadText(file)), &zone) == nil {
			for _, s := range zone.Sources {
				sources = append(sources, s.Address)
			}
		}
	}
	return sources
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
