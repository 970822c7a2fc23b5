//go:build e2e

package e2e

import (
	"fmt"
	"net"
	"strings"
	"testing"
)

const (
	layer2Pool = "  pools: [{addresses: [10.77.0.200-10.77.0.209]}]\n"
	// The workstation's only route to this pool is the router, which has none but those it learns.
	bgpPool = `  pools: [{addresses: [10.77.8.1-10.77.8.9]}]
  bgp: {asn: 64512, peers: [{address: 10.77.0.5, asn: 64500, password: {file: ` + bgpPassword + `}}]}
`
	bgpPassword = "lab-addons/bgp_password"
)

// useMetalLB adds it to the cluster file, with these indented settings.
func (l lab) useMetalLB(settings string) {
	l.t.Helper()
	l.edit("machines:\n", "loadBalancer:\n  provider: metallb\n"+settings+"machines:\n")
}

// balance makes a pod's Service one of type LoadBalancer, for each family that the cluster has.
func (l lab) balance(pod string) {
	l.t.Helper()
	l.kubectl("patch", "service", pod, "--patch", `{"spec": {"type": "LoadBalancer", "ipFamilyPolicy": "PreferDualStack"}}`)
}

// reachedAt waits until a pod's Service has these addresses, and the workstation gets the pod's answer at each.
func (l lab) reachedAt(pod string, addresses ...string) {
	l.t.Helper()
	l.eventually(func() error {
		got := l.kubectl("get", "service", pod, "-o", "jsonpath={.status.loadBalancer.ingress[*].ip}")
		if want := strings.Join(addresses, " "); got != want {
			return fmt.Errorf("the Service has the addresses %q, want %q", got, want)
		}
		for _, address := range addresses {
			r := l.Exec("curl", "--silent", "--show-error", "--max-time", "1", "http://"+net.JoinHostPort(address, "8080"))
			if r.Stdout != pod+"\n" {
				return fmt.Errorf("%s answers %q, want %q: %s", address, r.Stdout, pod, r.Stderr)
			}
		}
		return nil
	})
}

func layer2(l lab) {
	l.balance(l.runPod("w1"))
	l.reachedAt("web-w1", "10.77.0.200")
}

func switchToBGP(l lab) {
	l.edit(layer2Pool, bgpPool)
	l.contains(l.ok(l.Slipway("plan")), "metallb", "BGPPeer", "BGPAdvertisement", "L2Advertisement")
	l.apply()
	l.equal("advertisements on layer 2", l.kubectl("get", "l2advertisements", "--all-namespaces", "-o", "name"), "")
	l.reachedAt("web-w1", "10.77.8.1")
	l.contains(l.read("hosts/bgp.log"), "added [best] 10.77.8.1/32")
}

// TestIPv6Only takes IPv4 from the hosts altogether.
func TestIPv6Only(t *testing.T) {
	long(t)
	l := up(t, "--control-planes", "1", "--workers", "1", "--addons")
	for _, host := range twoHosts {
		l.sh(host, "ip -4 address flush scope global && echo nameserver fd77::1 >/etc/resolv.conf")
	}
	l.write("cluster.yaml", strings.ReplaceAll(l.read("cluster.yaml"), "//10.77.0.1:", "//[fd77::1]:"))
	l.edit("10.77.0.11", `"fd77::11"`, "10.77.0.21", `"fd77::21"`, "endpoint: {address: 10.77.0.100}", `endpoint: {address: "fd77::100"}
network: {pods: ["fd44::/56"], services: ["fd96::/112"]}`)
	l.useMetalLB(`  pools: [{addresses: ["fd77::200-fd77::209"]}]` + "\n")

	l.apply()
	l.servesAcross("w1", "cp1")
	l.fetches("web-w1", "http://[fd77::1]:8080/whoami", "fd77::21")
	l.balance("web-w1")
	l.reachedAt("web-w1", "fd77::200")
	l.nothingToDo()
}
