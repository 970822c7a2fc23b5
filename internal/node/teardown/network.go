//go:build linux

package teardown

import (
	"context"
	"errors"
	"regexp"
	"strings"

	"github.com/google/nftables"
	"github.com/vishvananda/netlink"

	"slipway.dev/slipway/internal/node/service"
	"slipway.dev/slipway/internal/node/system"
	"slipway.dev/slipway/internal/op"
)

func clearNetwork(ctx context.Context) error {
	var err error
	// The service drops the address when it stops, but it may have had to be killed.
	if config, unread := service.ReadConfig(); unread == nil && config.Address != nil {
		err = (&service.Address{ServiceAddress: *config.Address}).Drop()
	}
	return errors.Join(err, service.SetRoutes(nil), deleteBridge(), clearIPTables(ctx), clearNFTables())
}

func deleteBridge() error {
	bridge, err := netlink.LinkByName(op.PodBridge)
	if _, absent := errors.AsType[netlink.LinkNotFoundError](err); absent {
		return nil
	}
	if err != nil {
		return err
	}
	links, err := system.Dump(netlink.LinkList)
	for _, link := range links {
		if link.Type() == "veth" && link.Attrs().MasterIndex == bridge.Attrs().Index {
			_ = netlink.LinkDel(link) // it may be going with its pod's namespace
		}
	}
	return errors.Join(err, netlink.LinkDel(bridge))
}

func clearNFTables() error {
	conn, err := nftables.New()
	if err != nil {
		return err
	}
	// A kernel without nftables has no tables.
	tables, _ := conn.ListTables()
	for _, table := range tables {
		if table.Name == op.NFTable || table.Name == "kube-proxy" {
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
		if match[1] != "slipway" {
			others[match[2]] = true
		}
	}
	return func(chain string) bool {
		return strings.HasPrefix(chain, "KUBE-") ||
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
			if target := jump.FindStringSubmatch(line); target != nil && ours(target[1]) {
				jumps.WriteString("-D" + line[2:] + "\n")
			}
		case line == "COMMIT":
			if flushes.Len() > 0 {
				script.WriteString(table + "\n" + jumps.String() + flushes.String() + removals.String() + "COMMIT\n")
			}
			jumps.Reset()
			flushes.Reset()
			removals.Reset()
		}
	}
	return script.String()
}
