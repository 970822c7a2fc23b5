package preflight

import (
	"fmt"
	"path"
	"slices"

	"slipway.dev/slipway/internal/op"
	"slipway.dev/slipway/internal/plan"
	"slipway.dev/slipway/internal/spec"
	"slipway.dev/slipway/internal/survey"
)

// cniConfigName is the file that the CNI writes in op.CNIConfigDir, or "" if no other there can displace it:
// Cilium moves them aside, and k3s keeps its flannel's elsewhere.
func cniConfigName(c *spec.Cluster) string {
	switch provider := c.Network.CNI.Provider; {
	case provider == spec.CNIDirect:
		return op.CNIConfigName
	case provider == spec.CNICalico:
		return "10-calico.conflist"
	case provider == spec.CNIFlannel && c.Kubernetes.Distribution != spec.DistributionK3s:
		return "10-flannel.conflist"
	}
	return ""
}

// podNetwork finds what would let a Node turn Ready and still leave its pods without a network.
func (c *checker) podNetwork(m *survey.Machine) {
	if configs := m.Facts.CNIConfigs; len(configs) > 0 && configs[0] < cniConfigName(c.cluster) {
		c.add(plan.Error, m.Name, "other-cni", fmt.Sprintf("containerd would use %s in place of the cluster's network", path.Join(op.CNIConfigDir, configs[0])),
			"If an earlier cluster left it there, delete it.")
	}
	var major, minor int
	if _, err := fmt.Sscanf(m.Facts.Kernel, "%d.%d", &major, &minor); err == nil &&
		c.cluster.Kubernetes.KubeProxy.Mode == spec.ProxyNFTables && slices.Compare([]int{major, minor}, []int{5, 13}) < 0 {
		c.add(plan.Error, m.Name, "kernel", fmt.Sprintf("its kernel is %s, and kube-proxy's nftables mode needs 5.13", m.Facts.Kernel),
			"Set kubernetes.kubeProxy.mode to iptables.")
	}
}
