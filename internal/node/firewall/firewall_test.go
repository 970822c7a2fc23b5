package firewall

import (
	"net/netip"
	"os"
	"regexp"
	"testing"

	"github.com/google/go-cmp/cmp/cmpopts"

	"slipway.dev/slipway/internal/node/ledger"
	"slipway.dev/slipway/internal/node/nodetest"
	"slipway.dev/slipway/internal/op"
)

var (
	rules = []op.FirewallRule{
		{From: netip.MustParsePrefix("10.42.0.0/16")},
		{Forward: true, To: netip.MustParsePrefix("fd00:42::/56")},
		{From: netip.MustParsePrefix("192.0.2.11/32"), Protocol: "tcp", Ports: "2379-2380,10250"},
	}
	prefixes = cmpopts.EquateComparable(netip.Prefix{})
)

func machine(t *testing.T, tree nodetest.Tree) (m Machine, entries func() ledger.Entries) {
	t.Helper()
	m = Machine{Root: nodetest.Make(t, tree), Ledger: ledger.New(t.TempDir())}
	return m, func() ledger.Entries {
		e, err := m.Ledger.Read()
		nodetest.Must(t, err)
		return e
	}
}

func TestUFWTakesBackOnlyItsOwn(t *testing.T) {
	calls := nodetest.Programs(t, map[string]string{"ufw": ""})
	const users = "### tuple ### allow any any 0.0.0.0/0 any 10.42.0.0/16 in\n"
	m, entries := machine(t, nodetest.Tree{"etc/ufw/user.rules": users})
	nodetest.Must(t, m.Open(t.Context(), op.OpenFirewall{Firewall: op.UFW, Rules: rules}))
	nodetest.Equal(t, nil, m.Allowed(entries(), op.UFW))

	nodetest.Must(t, os.WriteFile(m.path("/etc/ufw/user.rules"), []byte(users+`
### tuple ### route:allow any any fd00:42::/56 any ::/0 in comment=736c6970776179
### tuple ### allow tcp 2379:2380,10250 0.0.0.0/0 any 192.0.2.11 in comment=736c6970776179`), 0o600))
	nodetest.Equal(t, rules, m.Allowed(entries(), op.UFW), prefixes)
	nodetest.Must(t, m.Open(t.Context(), op.OpenFirewall{Firewall: op.UFW, Rules: rules[:2]}))
	nodetest.Must(t, m.Undo(t.Context(), entries()))
	nodetest.Equal(t, []string{
		"ufw route allow from ::/0 to fd00:42::/56 comment slipway",
		"ufw allow from 192.0.2.11 to 0.0.0.0/0 port 2379:2380,10250 proto tcp comment slipway",
		"ufw delete allow from 192.0.2.11 to 0.0.0.0/0 port 2379:2380,10250 proto tcp comment slipway",
		"ufw route delete allow from ::/0 to fd00:42::/56 comment slipway",
	}, calls())
}

func TestFirewalld(t *testing.T) {
	m, entries := machine(t, nodetest.Tree{"etc/firewalld/policies": nodetest.EmptyDir})
	open := op.OpenFirewall{Firewall: op.Firewalld, Rules: rules}
	calls := nodetest.Programs(t, map[string]string{"firewall-cmd": `[ "$1" != --check-config ]`})
	if m.Open(t.Context(), open) == nil {
		t.Error("a broken configuration passed")
	}
	nodetest.Equal(t, []string{"firewall-cmd --get-policies", "firewall-cmd --check-config"}, calls())
	nodetest.Equal(t, nil, m.Allowed(entries(), op.Firewalld))

	calls = nodetest.Programs(t, map[string]string{"firewall-cmd": ""})
	nodetest.Must(t, m.Open(t.Context(), open))
	nodetest.Equal(t, rules, m.Allowed(entries(), op.Firewalld), prefixes)
	nodetest.Equal(t, `  <rule family="ipv6"><destination address="fd00:42::/56"/><accept/></rule>
  <rule family="ipv4"><source address="192.0.2.11/32"/><port port="2379-2380" protocol="tcp"/><accept/></rule>
  <rule family="ipv4"><source address="192.0.2.11/32"/><port port="10250" protocol="tcp"/><accept/></rule>
`, richRules(rules[1])+richRules(rules[2]))

	nodetest.Must(t, entries().UndoFiles())
	nodetest.Equal(t, nil, m.Allowed(entries(), op.Firewalld))
	nodetest.Must(t, m.Undo(t.Context(), entries()))
	nodetest.Equal(t, []string{"firewall-cmd --reload", "firewall-cmd --state", "firewall-cmd --check-config", "firewall-cmd --reload"}, calls()[2:])
}

func TestZoneLeavesTheUsersSources(t *testing.T) {
	m, _ := machine(t, nodetest.Tree{"etc/firewalld/zones/trusted.xml": `<zone><source address="10.42.0.0/16"/></zone>`})
	zone := string(m.zone([]op.FirewallRule{
		{Forward: true, From: netip.MustParsePrefix("10.42.0.0/16")},
		{Forward: true, From: netip.MustParsePrefix("10.43.0.0/16")},
		{From: netip.MustParsePrefix("192.0.2.11/32")},
	}).Content)
	nodetest.Equal(t, []string{"10.43.0.0/16"}, regexp.MustCompile(`[0-9.]+/\d+`).FindAllString(zone, -1))
}

func TestDisableIsUndone(t *testing.T) {
	for _, c := range []struct{ firewall, systemctl, off, on string }{
		{op.UFW, "", "ufw disable", "ufw --force enable"},
		{op.Firewalld, "", "systemctl disable --now firewalld.service", "systemctl enable --now firewalld.service"},
		{op.Firewalld, `[ "$1" != is-enabled ]`, "systemctl disable --now firewalld.service", "systemctl start firewalld.service"},
	} {
		calls := nodetest.Programs(t, map[string]string{"ufw": "", "systemctl": c.systemctl})
		m, entries := machine(t, nil)
		nodetest.Must(t, m.Disable(t.Context(), op.DisableFirewall{Firewall: c.firewall}))
		nodetest.Must(t, m.Undo(t.Context(), entries()))
		nodetest.Equal(t, []string{c.off, c.on}, calls()[len(calls())-2:])
	}
}
