//go:build linux

package teardown

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"slipway.dev/slipway/internal/node/ledger"
	"slipway.dev/slipway/internal/node/system"
)

const bpfDir = "/sys/fs/bpf/"

// clearCilium comes before all else on the network: without its agent, its programs may cut the machine off.
func clearCilium(e ledger.Entries) error {
	if !system.Exists("/run/cilium") && !system.Exists(ciliumSysctls) || slices.Contains(e.Links, "cilium_host") {
		return nil
	}
	return errors.Join(
		detachBPF(regexp.MustCompile(`^(cil_|bpf_(netdev|host|network))`), "cilium", "tc/globals/cilium_*"),
		deleteLinks(ciliumLinks, e.Links),
		restoreRules(netlink.FAMILY_V4), restoreRules(netlink.FAMILY_V6),
		system.RemoveFile(ciliumSysctls),
	)
}

const ciliumSysctls = "/etc/sysctl.d/99-zzz-override_cilium.conf"

func clearCalico(e ledger.Entries) error {
	if !system.Exists("/run/calico") || slices.Contains(e.Links, "bpfin.cali") {
		return nil
	}
	return detachBPF(regexp.MustCompile(`^cali(co)?_`), "calico*", "ctlb", "tcx/*_ingress", "tcx/*_egress", "tc/globals/cali_*")
}

// detachBPF removes pins, with which the programs that hang on them go, and tc's filters, which need none.
func detachBPF(programs *regexp.Regexp, pins ...string) error {
	links, err := system.Dump(netlink.LinkList)
	for _, pattern := range pins {
		paths, _ := filepath.Glob(bpfDir + pattern)
		for _, path := range paths {
			err = errors.Join(err, os.RemoveAll(path))
		}
	}
	for _, link := range links {
		for _, parent := range []uint32{netlink.HANDLE_MIN_INGRESS, netlink.HANDLE_MIN_EGRESS} {
			// A link that has gone, or a kernel without tc, has no filters.
			filters, _ := netlink.FilterList(link, parent)
			for _, filter := range filters {
				if bpf, ok := filter.(*netlink.BpfFilter); ok && programs.MatchString(bpf.Name) {
					err = errors.Join(err, netlink.FilterDel(filter))
				}
			}
		}
	}
	return err
}

// restoreRules takes Cilium's routing tables away, and moves the rule for local addresses back to
// the front from where Cilium put it to make room.
func restoreRules(family int) error {
	const toProxy, fromProxy, movedTo = 2004, 2005, 100
	// A kernel without the family has no rules for it.
	rules, _ := system.Dump(func() ([]netlink.Rule, error) { return netlink.RuleList(family) })
	var err error
	for _, rule := range rules {
		own := netlink.NewRule()
		own.Family, own.Table, own.Priority = family, rule.Table, rule.Priority
		switch {
		case rule.Table == toProxy || rule.Table == fromProxy:
			routes, _ := netlink.RouteListFiltered(family, &netlink.Route{Table: rule.Table}, netlink.RT_FILTER_TABLE)
			for _, route := range routes {
				_ = netlink.RouteDel(&route) // nothing leads to it any more
			}
		case rule.Table == unix.RT_TABLE_LOCAL && rule.Priority == movedTo:
			first := *own
			first.Priority, first.Protocol = 0, unix.RTPROT_KERNEL
			if failure := netlink.RuleAdd(&first); failure != nil && !errors.Is(failure, unix.EEXIST) {
				return errors.Join(err, failure)
			}
		default:
			continue
		}
		err = errors.Join(err, netlink.RuleDel(own))
	}
	return err
}
