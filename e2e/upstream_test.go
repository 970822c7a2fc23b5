//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"slipway.dev/slipway/e2e/labctl"
)

const (
	labEndpoint = "endpoint: {address: 10.77.0.100}"
	labPeer     = "bgp: {asn: 64512, peers: [{address: 10.77.0.5, asn: 64500, password: {file: " + bgpPassword + "}}]}"
)

// useRealK3s takes k3s from its own releases.
func (l lab) useRealK3s() {
	l.t.Helper()
	l.useK3s()
	l.edit(`downloads: {mirror: "http://10.77.0.1:8080"}`+"\n", "")
}

// works applies the file, sends traffic from a pod to a Service on another node, and applies it again.
func (l lab) works() {
	l.t.Helper()
	l.apply()
	l.servesAcross("w1", "cp1")
	l.contains(l.apply(), "Nothing to do")
}

// failsOver cuts the power of the machine that has the API address.
func (l lab) failsOver() {
	l.t.Helper()
	holder, others := l.holder(labctl.APIAddress)
	l.ok(l.Control("power", holder, "off"))
	l.eventually(l.takesWrites)
	if now := l.Holders(labctl.APIAddress, others...); len(now) != 1 {
		l.t.Errorf("the API address is on %v", now)
	}
	l.ok(l.Control("power", holder, "on"))
	l.healthy(3)
}

// learnt waits until the lab's BGP peer has a route.
func (l lab) learnt(prefix string) {
	l.t.Helper()
	l.eventually(func() error {
		if log := l.read("hosts/bgp.log"); !strings.Contains(log, "added [best] "+prefix) {
			return fmt.Errorf("the router has not learnt %s:\n%s", prefix, log)
		}
		return nil
	})
}

func TestUpstreamK3sSQLite(t *testing.T) {
	l := upUpstream(t, "--control-planes", "1", "--workers", "1")
	l.useRealK3s()
	l.edit(labEndpoint, "k3s: {datastore: sqlite}")
	bare := l.k3sFootprint(twoHosts...)
	l.works()
	l.sh("cp1", "test -e "+k3sData+"/server/db/state.db && crictl ps | grep -q web-cp1")
	l.ok(l.Slipway("reset", "--cluster", "lab", "--yes"))
	l.unchanged(bare, l.k3sFootprint(twoHosts...))
}

func TestUpstreamK3sHA(t *testing.T) {
	l := upUpstream(t, "--control-planes", "3", "--workers", "1")
	l.useRealK3s()
	l.works()
	for _, host := range controlPlanes {
		l.equal("k3s's warnings of unknown flags", l.sh(host, "journalctl -q -u k3s | grep 'Unknown flag' || true"), "")
	}
	l.failsOver()
	l.ok(l.Slipway("reset", "cp1", "--yes"))
	l.apply()
	l.healthy(3)
}

func TestUpstreamKubeVIP(t *testing.T) {
	const services = "loadBalancer: {provider: kube-vip, pools: [{addresses: [10.77.0.200-10.77.0.209]}]}"
	for name, distribution := range map[string]func(lab){"ARP with kubeadm": func(lab) {}, "ARP with k3s": lab.useRealK3s} {
		t.Run(name, func(t *testing.T) {
			l := upUpstream(t, "--control-planes", "3", "--workers", "1")
			distribution(l)
			l.edit(labEndpoint, "endpoint: {address: 10.77.0.100, vip: kube-vip}\n"+services)
			l.works()
			l.balance("web-w1")
			l.reachedAt("web-w1", "10.77.0.200")
			l.failsOver()
			l.reachedAt("web-w1", "10.77.0.200")
		})
	}
	t.Run("BGP", func(t *testing.T) {
		l := upUpstream(t, "--control-planes", "1", "--workers", "1", "--addons")
		l.edit(labEndpoint, "endpoint: {address: 10.77.8.100, vip: {provider: kube-vip, "+labPeer+"}}\n"+
			"loadBalancer: {provider: kube-vip, pools: [{addresses: [10.77.8.1-10.77.8.9]}], "+labPeer+"}")
		l.works()
		l.learnt("10.77.8.100/32")
		l.balance("web-w1")
		l.reachedAt("web-w1", "10.77.8.1")
	})
}

func TestUpstreamCNI(t *testing.T) {
	for _, c := range []struct {
		name, cni      string
		k3s, kubeProxy bool
	}{
		{name: "flannel", cni: "flannel", kubeProxy: true},
		{name: "Calico with iptables", cni: "calico", kubeProxy: true},
		{name: "Calico with eBPF", cni: "{provider: calico, dataplane: ebpf}"},
		{name: "Calico on k3s", cni: "calico", k3s: true},
		{name: "Cilium with a tunnel", cni: "cilium", kubeProxy: true},
		{name: "Cilium with native routing", cni: "{provider: cilium, routing: native, kubeProxyReplacement: true, bpfMasquerade: true}"},
		{name: "Cilium on k3s", cni: "{provider: cilium, kubeProxyReplacement: true}", k3s: true},
	} {
		t.Run(c.name, func(t *testing.T) {
			l := upUpstream(t, "--control-planes", "1", "--workers", "1")
			switch {
			case c.k3s:
				l.useRealK3s()
			case !c.kubeProxy:
				l.edit(kubeadmOnly.FindString(l.read("cluster.yaml")), "")
			}
			l.set("network: {cni: " + c.cni + "}")
			l.works()
			if found := l.kubectl("get", "daemonset", "kube-proxy", "--namespace", "kube-system", "--ignore-not-found"); (found != "") != c.kubeProxy {
				t.Errorf("kube-proxy's DaemonSet is %q, want one: %t", found, c.kubeProxy)
			}
		})
	}
}

func TestUpstreamCiliumBGP(t *testing.T) {
	l := upUpstream(t, "--control-planes", "1", "--workers", "1", "--addons")
	l.set("network: {cni: {provider: cilium, routing: native}}\n" +
		"loadBalancer: {provider: cilium, exportPodRanges: true, pools: [{addresses: [10.77.8.1-10.77.8.9]}], " + labPeer + "}")
	l.works()
	l.balance("web-w1")
	l.reachedAt("web-w1", "10.77.8.1")
	l.learnt("10.244.")
}
