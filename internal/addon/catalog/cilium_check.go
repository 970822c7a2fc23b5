package catalog

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"slipway.dev/slipway/internal/spec"
)

// ciliumChoices and ciliumKeys are all that Slipway may set, as read from the chart's templates. The
// chart's schema is no guard: it takes any key, and any routingMode.
var ciliumChoices = map[string][]string{
	"routingMode":              {"native", "tunnel"},
	"tunnelProtocol":           {"vxlan", "geneve"},
	"underlayProtocol":         {"auto", "ipv4", "ipv6"},
	"kubeProxyReplacement":     {"true", "false"},
	"loadBalancer.algorithm":   {"random", "maglev"},
	"loadBalancer.mode":        {"snat", "dsr", "hybrid"},
	"loadBalancer.dsrDispatch": {"opt", "ipip", "geneve"},
	"defaultLBServiceIPAM":     {"lbipam", "nodeipam", "none"},
	"ipam.mode":                {"kubernetes", "cluster-pool", "multi-pool", "crd", "delegated-plugin", "eni", "azure", "alibabacloud"},
}

var ciliumKeys = strings.Fields(`
	ipv4.enabled ipv6.enabled enableIPv4Masquerade enableIPv6Masquerade k8s.requireIPv4PodCIDR k8s.requireIPv6PodCIDR
	ipv4NativeRoutingCIDR ipv6NativeRoutingCIDR autoDirectNodeRoutes directRoutingSkipUnreachable devices
	k8sServiceHost k8sServicePort bpf.masquerade enableLBIPAM bgpControlPlane.enabled rollOutCiliumPods
	operator.enabled operator.replicas operator.rollOutPods operator.tolerations.key operator.tolerations.operator
	envoy.enabled envoy.rollOutPods hubble.enabled hubble.peerService.clusterDomain
	hubble.relay.enabled hubble.relay.rollOutPods hubble.relay.tolerations.key hubble.relay.tolerations.operator
	hubble.ui.enabled hubble.ui.rollOutPods hubble.ui.tolerations.key hubble.ui.tolerations.operator`)

// ciliumFields names the field of network.cni that sets a value.
var ciliumFields = map[string]string{
	"routingMode": "routing", "kubeProxyReplacement": "kubeProxyReplacement",
	"loadBalancer.algorithm": "loadBalancerAlgorithm", "loadBalancer.mode": "loadBalancerMode",
}

func checkOwnCiliumValues(values any) error {
	leaves, err := flatten(values)
	if err != nil {
		return err
	}
	for path, value := range leaves {
		choices, closed := ciliumChoices[path]
		if closed && !slices.Contains(choices, value[0]) || !closed && !slices.Contains(ciliumKeys, path) {
			return fmt.Errorf("%s: Cilium's chart has no %s: %s; this is a fault in Slipway", atCNI, path, value[0])
		}
	}
	return nil
}

// checkUserCiliumValues lets any key through but those that are known to be wrong.
func (in Input) checkUserCiliumValues() error {
	values := in.Cluster.Network.CNI.Values
	leaves, err := flatten(values)
	errs := []error{err}
	for _, path := range slices.Sorted(maps.Keys(leaves)) {
		value, choices := leaves[path][0], ciliumChoices[path]
		if key, ok := strings.CutPrefix(path, "bpf.loadBalancer."); ok {
			right := "loadBalancer." + key
			errs = append(errs, fmt.Errorf("%s.values.%s: Cilium's chart ignores this key; the right one is %s%s", atCNI, path, right, orField(right)))
		} else if choices != nil && value != "" && !slices.Contains(choices, value) {
			errs = append(errs, fmt.Errorf("%s.values.%s: Cilium has no %q; choose %s%s", atCNI, path, value, strings.Join(choices, " or "), orField(path)))
		}
	}
	is := func(want string) func(string) bool { return func(value string) bool { return value == want } }
	return errors.Join(append(errs, in.refuseRivals(atCNI, values,
		rival{"enableLBIPAM", isTrue, spec.BalancerCilium},
		rival{"extraConfig.enable-lb-ipam", isTrue, spec.BalancerCilium},
		rival{"defaultLBServiceIPAM", is("lbipam"), spec.BalancerCilium},
		rival{path: "defaultLBServiceIPAM", on: is("nodeipam")},
		rival{path: "nodeIPAM.enabled", on: isTrue},
		rival{path: "extraConfig.enable-node-ipam", on: isTrue},
	))...)
}

// checkCiliumMix refuses values that, laid over Slipway's own, keep the agent or Services from working.
func checkCiliumMix(own ciliumValues, user spec.Values) error {
	leaves, ownErr := flatten(own)
	over, userErr := flatten(user)
	if err := errors.Join(ownErr, userErr); err != nil {
		return err
	}
	maps.Copy(leaves, over)
	is := func(path, value string) bool { return slices.Contains(leaves[path], value) }
	tunnel := is("routingMode", "tunnel")
	switch {
	case own.KubeProxyReplacement && is("kubeProxyReplacement", "false"):
		return fmt.Errorf("%s.values.kubeProxyReplacement: the cluster gets no kube-proxy, so nothing would route Services; "+
			"change %[1]s.kubeProxyReplacement instead", atCNI)
	case tunnel && is("autoDirectNodeRoutes", "true"):
		return fmt.Errorf("%s.values: Cilium doesn't start with both a tunnel and autoDirectNodeRoutes; set %[1]s.routing, which chooses both", atCNI)
	case tunnel && !is("loadBalancer.mode", "snat") && is("tunnelProtocol", "vxlan") && !is("loadBalancer.dsrDispatch", "ipip"):
		return fmt.Errorf("%s.values: Cilium's dsr and hybrid modes don't work in a VXLAN tunnel; set %[1]s.loadBalancerMode, which switches to Geneve", atCNI)
	}
	return nil
}

// checkCiliumStep refuses a move that upstream doesn't support, in either direction.
func checkCiliumStep(installed string, to spec.Version) error {
	from, err := spec.ParseVersion(installed)
	if known := err == nil && !to.IsZero(); known && from.Major == to.Major && max(from.Minor, to.Minor)-min(from.Minor, to.Minor) > 1 {
		return fmt.Errorf("%s.version: the cluster has Cilium %s, which moves only one minor version at a time; apply each between it and %s first", atCNI, from, to)
	}
	return nil
}

func orField(path string) string {
	if field, ok := ciliumFields[path]; ok {
		return ", which " + atCNI + "." + field + " sets"
	}
	return ""
}
