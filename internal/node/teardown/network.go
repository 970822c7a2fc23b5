//go:build linux

package teardown

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/google/nftables"
	"github.com/vishvananda/netlink"

	"slipway.dev/slipway/internal/node/ledger"
	"slipway.dev/slipway/internal/node/service"
	"slipway.dev/slipway/internal/node/system"
	"slipway.dev/slipway/internal/op"
)

func clearNetwork(ctx context.Context, e ledger.Entries, addresses []op.AddressRange) error {
	// No pod ever ran, so whatever is there is the user's.
	if !hadRuntime(e.Units) {
		return nil
	}
	err := errors.Join(clearCilium(e), clearCalico(e))
	// The service drops the address when it stops, but it may have had to be killed.
	if config, unread := service.ReadConfig(); unread == nil && config.Address != nil {
		err = errors.Join(err, (&service.Address{ServiceAddress: *config.Address}).Drop())
	}
	err = errors.Join(err, service.SetRoutes(nil), deleteLinks(podLinks, e.Links), dropAddresses(e.Member, addresses),
		deletePodRoutes(e.Member), clearIPTables(ctx), clearNFTables())
	clearIPSets()
	return err
}

// clearIPSets does its best: a set that no rule uses does nothing, and the kernel keeps one that is in use.
func clearIPSets() {
	sets, _ := netlink.IpsetListAll()
	for _, set := range sets {
		if ourSet.MatchString(set.SetName) {
			_ = netlink.IpsetDestroy(set.SetName)
		}
	}
}

func clearNFTables() error {
	conn, err := nftables.New()
	if err != nil {
		return err
	}
	// A kernel without nftables has no tables.
	tables, _ := conn.ListTables()
	for _, table := range tables {
		if slices.Contains([]string{op.NFTable, "kube-proxy", "flannel-ipv4", "flannel-ipv6", "calico", "calico-arp"}, table.Name) {
			conn.DelTable(table)
		}
	}
	return conn.Flush()
}

// clearIPTables tries both back ends, as kube-proxy brings its own tools and picks one itself.
func clearIPTables(ctx context.Context) error {
	var err error
	for _, tool := range []string{"iptables", "ip6tables", "iptables-nft", "ip6tables-nft", "iptables-legacy", "ip6tables-legacy"} {
		// A tool that is absent, or that the kernel has no back end for, has no rules.
		saved, _ := system.Query(ctx, tool+"-save")
		if script := deletions(saved); script != "" {
			_, failure := system.Command{Argv: []string{tool + "-restore", "--noflush", "--wait"}, Stdin: script}.Output(ctx)
			err = errors.Join(err, failure)
		}
	}
	return err
}

var (
	ourChain = regexp.MustCompile(`^(KUBE-|FLANNEL-|cali-|(OLD_)?CILIUM_)`)
	ourSet   = regexp.MustCompile(`^((inet6:)?KUBE-|cali[46]|cilium_)`)
	// Some rules stand in the kernel's own chains, and jump to none of these.
	ourComment = regexp.MustCompile(` --comment "?(cali:|cilium[:-]|flanneld |KUBE-ROUTER |rule to explicitly ACCEPT traffic that comply)`)
	// The portmap plugin names the network in the jump to each container's chain.
	portChain = regexp.MustCompile(`dnat name: \\"([^\\]*)\\".* -j (CNI-DN-\S+)`)
	// With a quote, it would be the end of a comment or a log prefix.
	jump = regexp.MustCompile(` -[jg] ([^\s"]+)$`)
)

// ourChains tells Kubernetes' chains from others. Podman uses the same plugin for its ports, and
// while it has any, the chains that all networks share stay too.
func ourChains(saved string) func(chain string) bool {
	others := map[string]bool{}
	for _, match := range portChain.FindAllStringSubmatch(saved, -1) {
		if !slices.Contains([]string{"slipway", "cbr0", "k8s-pod-network", "cilium"}, match[1]) {
			others[match[2]] = true
		}
	}
	return func(chain string) bool {
		return ourChain.MatchString(chain) ||
			strings.HasPrefix(chain, "CNI-DN-") && !others[chain] ||
			strings.HasPrefix(chain, "CNI-HOSTPORT-") && len(others) == 0
	}
}

// deletions turns a saved rule set into the commands that remove Kubernetes' chains and the jumps
// to them. The user's own rules are not rewritten, so their counters and order stay.
func deletions(saved string) string {
	var script, jumps, flushes, removals strings.Builder
	var table string
	ours := ourChains(saved)
	for line := range strings.Lines(saved) {
		line = strings.TrimSpace(line)
		words := strings.Fields(line)
		switch {
		case strings.HasPrefix(line, "*"):
			table = line
		case strings.HasPrefix(line, ":") && ours(words[0][1:]):
			flushes.WriteString("-F " + words[0][1:] + "\n")
			removals.WriteString("-X " + words[0][1:] + "\n")
		case strings.HasPrefix(line, "-A ") && !ours(words[1]):
			if target := jump.FindStringSubmatch(line); target != nil && ours(target[1]) || ourComment.MatchString(line) {
				jumps.WriteString("-D" + line[2:] + "\n")
			}
		case line == "COMMIT":
			if jumps.Len()+flushes.Len() > 0 {
				script.WriteString(table + "\n" + jumps.String() + flushes.String() + removals.String() + "COMMIT\n")
			}
			jumps.Reset()
			flushes.Reset()
			removals.Reset()
		}
	}
	return script.String()
}
