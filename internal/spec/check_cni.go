package spec

import (
	"slices"
	"strings"
)

const (
	cniField       field = "network.cni"
	proxyModeField field = "kubernetes.kubeProxy.mode"
)

var (
	chartedCNIs = []CNIProvider{CNIFlannel, CNICalico, CNICilium}
	cniOptions  = map[string][]CNIProvider{
		"version": chartedCNIs, "chart": chartedCNIs, "values": chartedCNIs, "interface": chartedCNIs,
		"backend":   {CNIFlannel},
		"dataplane": {CNICalico}, "pool": {CNICalico},
		"routing": {CNICilium}, "kubeProxyReplacement": {CNICilium}, "bpfMasquerade": {CNICilium}, "hubble": {CNICilium},
		"loadBalancerAlgorithm": {CNICilium}, "loadBalancerMode": {CNICilium}, "envoy": {CNICilium},
	}
)

// checkOptions refuses the options under at that the provider lacks.
func checkOptions[P ~string](r *report, at field, provider P, options map[string][]P) {
	is := "the provider is " + string(provider)
	if !r.written(at.dot("provider")) {
		is += " by default"
	}
	for name, providers := range options {
		if f := at.dot(name); r.written(f) && !slices.Contains(providers, provider) {
			r.reject(f, "is for %s, and %s; remove it, or change %s", either(texts(providers...)), is, at.dot("provider"))
		}
	}
}

func checkInterface(r *report, at field, name string) {
	switch {
	case name == "" && !r.written(at):
	case name == "" || len(name) > 15 || hasSpace(name) || strings.ContainsAny(name, "/:,") || strings.HasPrefix(name, "-"):
		r.reject(at, "%q is not the name of a network interface", name)
	case name == "auto":
		r.reject(at, "auto would be taken for an interface's name; leave the field out to have one picked")
	}
}

func checkCNI(r *report, c *Cluster) {
	if !r.sound(cniField.dot("provider"), distributionField) {
		return
	}
	cni := &c.Network.CNI
	checkOptions(r, cniField, cni.Provider, cniOptions)
	checkInterface(r, cniField.dot("interface"), cni.Interface)
	switch cni.Provider {
	case CNIFlannel:
		for _, name := range []string{"version", "chart", "values"} {
			if f := cniField.dot(name); c.isK3s() && r.written(f) {
				r.reject(f, "has no use with k3s, whose flannel is built into it; remove it")
			}
		}
	case CNICalico:
		checkCalicoPool(r, c)
	case CNICilium:
		checkCilium(r, cni)
	}
	checkKubeProxy(r, c)
}

func checkCilium(r *report, cni *CNI) {
	if cni.KubeProxyReplacement || !r.sound(cniField.dot("kubeProxyReplacement")) {
		return
	}
	const fix = "so it needs kubeProxyReplacement: true"
	if cni.BPFMasquerade {
		r.reject(cniField.dot("bpfMasquerade"), "builds on Cilium's own NodePort handling, %s", fix)
	}
	if cni.LoadBalancerAlgorithm != Random {
		r.reject(cniField.dot("loadBalancerAlgorithm"), "%s works only where Cilium routes Services, %s", cni.LoadBalancerAlgorithm, fix)
	}
	if cni.LoadBalancerMode != SNAT {
		r.reject(cniField.dot("loadBalancerMode"), "%s works only where Cilium routes Services, %s", cni.LoadBalancerMode, fix)
	}
}

func checkCalicoPool(r *report, c *Cluster) {
	pool, at := &c.Network.CNI.Pool, cniField.dot("pool")
	if !r.sound(podsField) {
		return
	}
	if e := pool.Encapsulation; (e == IPIP || e == IPIPCrossSubnet) && c.Network.hasIPv6() {
		r.reject(at.dot("encapsulation"), "%s carries no IPv6, which network.pods has; use VXLAN, VXLANCrossSubnet or None", e)
	}
	for _, p := range c.Network.Pods {
		f, size := at.dot("blockSize"), int(pool.BlockSize)
		if p.Addr().Is6() {
			f, size = at.dot("blockSizeV6"), int(pool.BlockSizeV6)
		}
		switch spare := size - p.Bits(); {
		case spare < 0:
			r.reject(f, "a /%d block is larger than the pod range %s; use a longer prefix here, or a larger range", size, p)
		case spare < 31 && 1<<spare < len(c.Machines):
			r.reject(f, "%s has room for %d blocks of /%d, and each of %d machines takes one; use a longer prefix here, or a larger range",
				p, 1<<spare, size, len(c.Machines))
		}
	}
}

func checkKubeProxy(r *report, c *Cluster) {
	cni, proxy := &c.Network.CNI, &c.Kubernetes.KubeProxy
	switch {
	case !r.sound(cniField, proxyModeField):
	case cni.ReplacesKubeProxy() && proxy.Mode != ProxyNone:
		r.reject(proxyModeField, "kube-proxy would fight over Services with %s, which is set to replace it; leave the mode out", cni.Provider)
	case proxy.Mode == ProxyNone && !cni.ReplacesKubeProxy() && cni.Provider != CNINone:
		fix := "remove the mode, or choose a CNI that does"
		switch cni.Provider {
		case CNICilium:
			fix = "set network.cni.kubeProxyReplacement"
		case CNICalico:
			fix = "set network.cni.dataplane to ebpf"
		}
		r.reject(proxyModeField, "with none, no Service would work: the %s CNI doesn't replace kube-proxy; %s", cni.Provider, fix)
	case proxy.Mode == ProxyNone && len(proxy.Config) > 0 && !c.isK3s():
		r.warn("kubernetes.kubeProxy.config", "has no effect, as the mode is none")
	case cni.Dataplane == DataplaneNFTables && proxy.Mode != ProxyNFTables:
		r.warn(cniField.dot("dataplane"), "Calico expects kube-proxy to use nftables too; set %s", proxyModeField)
	}
}
