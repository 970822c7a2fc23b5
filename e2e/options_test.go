//go:build e2e

package e2e

import (
	"errors"
	"os/exec"
	"strings"
	"testing"
)

const customised = `kubernetes:
  apiServer:
    sans: [api.example.test]
    args:
      audit-policy-file: /etc/kubernetes/audit.yaml
      audit-log-path: /var/log/audit/api.log
      no-such-flag: "1"
    files:
      - path: /etc/kubernetes/audit.yaml
        content: |
          apiVersion: audit.k8s.io/v1
          kind: Policy
          rules: [{level: Metadata, resources: [{resources: [secrets]}]}]
  controllerManager: {args: {terminated-pod-gc-threshold: 77}}
  scheduler: {args: {v: 1}}
  etcd: {args: {snapshot-count: 5000}}
`

// TestOptions runs the older Kubernetes from an installed Slipway, through sudo with a password.
func TestOptions(t *testing.T) {
	long(t)
	l := up(t, "--control-planes", "1", "--workers", "1", "--kubernetes", "1.33.4", "--os", "bookworm")
	if out, err := exec.Command("make", "-C", "..", "install", "PREFIX="+l.Path("prefix")).CombinedOutput(); err != nil {
		t.Fatalf("make install: %v\n%s", err, out)
	}
	l.edit("kubernetes:\n", customised,
		"  kubeProxy:\n", "  kubeProxy:\n    mode: nftables\n",
		"user: lab, key: id_ed25519", "user: guarded, password: {file: password}",
		"restrict_oom_score_adj = true\n", "restrict_oom_score_adj = true\n    [plugins.'io.containerd.cri.v1.images']\n    snapshotter = 'native'\n",
		"machines:\n", "timeouts: {controlPlane: 25s}\nhost: {sysctls: {net.ipv4.tcp_keepalive_time: 333}}\nmachines:\n",
		"{name: w1,", "{name: w1, kubelet: {config: {maxPods: 42}, args: {v: 1}},")
	l.sh("w1", "dpkg --remove --force-depends iptables; hostname not-its-node-name")

	// The failure shows the API server's own complaint, and correcting the file is all it takes.
	l.refused(l.Exec("prefix/bin/slipway", "apply", "--yes"), "cp1: wait for the API server", "unknown flag: --no-such-flag", "logs/cp1.log")
	l.edit("      no-such-flag: \"1\"\n", "", "controlPlane: 25s", "controlPlane: 4m")
	l.apply()

	l.servesAcross("w1", "cp1")
	l.kubectl("get", "secrets", "--tls-server-name", "api.example.test")
	l.contains(l.sh("cp1", "cat /var/log/audit/api.log"), `"resource":"secrets"`)
	l.contains(l.sh("cp1", "ps -eww -o args"), "--terminated-pod-gc-threshold=77", "--snapshot-count=5000")
	l.contains(l.sh("w1", "iptables --version; sysctl net.ipv4.tcp_keepalive_time; ps -ww -o args -C kubelet"), "iptables v", "= 333", "--v=1")
	l.equal("the pod limits", l.kubectl("get", "nodes", "-o", "jsonpath={.items[*].status.capacity.pods}"), "110 42")
	l.equal("overlay snapshots", l.sh("cp1", "ctr -n k8s.io snapshots --snapshotter overlayfs ls | tail -n +2"), "")
	l.nothingToDo()

	l.edit("snapshot-count: 5000", "snapshot-count: 6000")
	l.refused(l.Slipway("apply", "--yes"), "kubernetes.etcd.args")

	// The hosts' own nft is too old to read kube-proxy's table.
	l.contains(l.kubectl("logs", "--namespace", "kube-system", "daemonset/kube-proxy"), "nftables Proxier")
	l.ok(l.Slipway("reset", "--cluster", "lab", "--yes"))
	l.equal("nftables after a reset", l.sh("w1", "nft list tables >tables && ! grep -E 'kube-proxy|slipway' tables && ! command -v iptables"), "")
}

// TestOwnBalancerAndCNI has a DNS name for its endpoint, which a plain TCP proxy on a worker serves.
func TestOwnBalancerAndCNI(t *testing.T) {
	long(t)
	l := up(t, "--control-planes", "3", "--workers", "1")
	l.edit("endpoint: {address: 10.77.0.100}", "endpoint: {address: api.example.test, port: 8443, vip: none}\nnetwork: {cni: none}")
	for _, host := range fourHosts {
		l.sh(host, "echo 10.77.0.21 api.example.test >>/etc/hosts")
	}
	l.sh("w1", "systemd-run --quiet --socket-property=ListenStream=8443 /usr/lib/systemd/systemd-socket-proxyd 10.77.0.12:6443")

	l.contains(l.apply(), "installed a CNI")
	l.contains(l.read("kubeconfig"), "https://api.example.test:8443")
	l.equal("the nodes' readiness", l.kubectl("--server", "https://10.77.0.21:8443", "--tls-server-name", "api.example.test",
		"get", "nodes", "-o", `jsonpath={.items[*].status.conditions[?(@.type=="Ready")].status}`), "False False False False")
	for _, host := range fourHosts {
		l.sh(host, "! systemctl is-active slipway-node && ! ls /etc/cni/net.d/*")
	}
	l.nothingToDo()
}

// TestDualStack also has an IPv6 API address and MetalLB, and finds the IPv6 node addresses itself.
func TestDualStack(t *testing.T) {
	long(t)
	const address = "fd77::100"
	l := up(t, "--control-planes", "3", "--workers", "1", "--addons")
	l.edit("endpoint: {address: 10.77.0.100}", `endpoint: {address: "`+address+`"}
network: {pods: [10.244.0.0/16, "fd44::/56"], services: [10.96.0.0/12, "fd96::/112"]}`)
	l.useMetalLB(`  pools: [{addresses: [10.77.0.200/30, "fd77::200/126"]}]` + "\n")
	bare := l.footprint(fourHosts...)
	l.apply()
	l.servesAcross("w1", "cp1")
	l.equal("the pod's addresses", l.kubectl("get", "pod", "web-w1", "-o", "go-template={{len .status.podIPs}}"), "2")
	l.contains(l.sh("w1", "nft list table inet slipway"), "ip6 saddr fd44::/56 ip6 daddr != fd44::/56 ip6 daddr != ff00::/8 masquerade")
	l.balance("web-w1")
	l.reachedAt("web-w1", "10.77.0.200", "fd77::200")

	holder, others := l.holder(address)
	l.ok(l.Control("power", holder, "off"))
	l.eventually(func() error {
		if len(l.Holders(address, others...)) == 0 {
			return errors.New("none of " + strings.Join(others, ", ") + " has the address")
		}
		return l.takesWrites()
	})
	l.ok(l.Control("power", holder, "on"))
	l.healthy(3)
	l.ok(l.Slipway("reset", "--cluster", "lab", "--yes"))
	l.unchanged(bare, l.footprint(fourHosts...))
}
