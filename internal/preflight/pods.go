package preflight

import (
	"fmt"
	"net/netip"
	"path"
	"slices"
	"strings"

	"slipway.dev/slipway/internal/op"
	"slipway.dev/slipway/internal/plan"
	"slipway.dev/slipway/internal/spec"
	"slipway.dev/slipway/internal/survey"
)

// podNetwork finds what would let a Node turn Ready and still leave its pods without a network.
func (c *checker) podNetwork(m *survey.Machine) {
	if configs := m.Facts.CNIConfigs; c.cluster.Network.CNI.Provider == spec.CNIDirect && len(configs) > 0 && configs[0] < op.CNIConfigName {
		c.add(plan.Error, m.Name, "other-cni", fmt.Sprintf("containerd would use %s in place of Slipway's network", path.Join(op.CNIConfigDir, configs[0])),
			"If an earlier cluster left it there, delete it.")
	}
	var major, minor int
	if _, err := fmt.Sscanf(m.Facts.Kernel, "%d.%d", &major, &minor); err == nil &&
		c.cluster.Kubernetes.KubeProxy.Mode == spec.ProxyNFTables && slices.Compare([]int{major, minor}, []int{5, 13}) < 0 {
		c.add(plan.Error, m.Name, "kernel", fmt.Sprintf("its kernel is %s, and kube-proxy's nftables mode needs 5.13", m.Facts.Kernel),
			"Set kubernetes.kubeProxy.mode to iptables.")
	}
}

// firewall only warns: no probe can test forwarding before there are pods, and the rules may be right.
func (c *checker) firewall(m *survey.Machine) {
	var commands []string
	each := func(format string, ranges ...netip.Prefix) {
		for _, r := range ranges {
			commands = append(commands, fmt.Sprintf(format, r))
		}
	}
	pods := c.cluster.Network.Pods
	switch m.Facts.Firewall {
	case "firewalld":
		each("firewall-cmd --permanent --zone=trusted --add-source=%s", pods...)
		commands = append(commands, "firewall-cmd --reload")
	case "ufw":
		each("ufw allow from %[1]s; ufw route allow from %[1]s", pods...)
	default:
		return
	}
	c.add(plan.Warning, m.Name, "firewall", m.Facts.Firewall+" is on, and by default it drops the traffic of pods",
		fmt.Sprintf("Unless you have let it through, run: %s\nThe API's users also need TCP %d of the control planes.", strings.Join(commands, "; "), op.APIPort))
}
