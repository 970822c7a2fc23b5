package catalog

import (
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"slipway.dev/slipway/internal/addon"
	"slipway.dev/slipway/internal/spec"
)

type flannelValues struct {
	// An empty range turns its family off.
	PodsV4  netip.Prefix `json:"podCidr"`
	PodsV6  netip.Prefix `json:"podCidrv6"`
	Flannel struct {
		Backend  spec.FlannelBackend `json:"backend"`
		Args     []string            `json:"args"`
		NFTables bool                `json:"enableNFTables"`
	} `json:"flannel"`
}

func (in Input) flannel() ([]addon.Addon, error) {
	cni := in.Cluster.Network.CNI
	version, chart, err := in.release(flannelName, atCNI, cni.Release)
	if err != nil {
		return nil, err
	}
	var v flannelValues
	v.PodsV4, v.PodsV6 = in.podRanges()
	v.Flannel.Backend = cni.Backend
	v.Flannel.Args = append([]string{"--ip-masq", "--kube-subnet-mgr"}, in.flannelInterface()...)
	v.Flannel.NFTables = in.Cluster.Kubernetes.KubeProxy.Mode == spec.ProxyNFTables
	return []addon.Addon{{
		Name: flannelName, Namespace: "kube-flannel", Version: version, Stage: addon.Network, Role: addon.CNI,
		NamespaceLabels: privileged(), Chart: chart, Values: layers(v, cni.Values),
	}}, nil
}

// flannelInterface gives the flags that choose the interface; with none, it is the default route's.
// The chart can't pass a node its own address, and a list of all addresses would restart every pod
// for each new machine, so the flags match the /24s that the machines are in.
func (in Input) flannelInterface() []string {
	if name := in.Cluster.Network.CNI.Interface; name != "" {
		return []string{"--iface=" + name}
	}
	v4, v6 := in.podRanges()
	if !v4.IsValid() {
		return nil
	}
	orIPv6 := ""
	if v6.IsValid() {
		orIPv6 = "|:" // an address of each family must match
	}
	var flags []string
	for _, m := range in.Cluster.Machines {
		i := slices.IndexFunc(m.NodeIPs, netip.Addr.Is4)
		if i < 0 {
			return nil
		}
		flags = append(flags, "--iface-regex="+segmentPattern(m.NodeIPs[i], in.Cluster.Endpoint.VIP.Address)+orIPv6)
	}
	slices.Sort(flags)
	return slices.Compact(flags)
}

// segmentPattern matches the addresses of ip's /24 but the API address, which moves between nodes.
func segmentPattern(ip, api netip.Addr) string {
	b := ip.As4()
	pattern := fmt.Sprintf(`^%d\.%d\.%d\.`, b[0], b[1], b[2])
	if !netip.PrefixFrom(ip, 24).Contains(api) {
		return pattern
	}
	// RE2 has no negation: the last number is longer, or it ends or differs at one of the digits.
	last := strconv.Itoa(int(api.As4()[3]))
	others := []string{last + "."}
	for i, digit := range last {
		others = append(others, fmt.Sprintf("%s($|[^%c])", last[:i], digit))
	}
	return pattern + "(" + strings.Join(others, "|") + ")"
}
