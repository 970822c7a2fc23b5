//go:build e2e

package e2e

import (
	"fmt"
	"net"
	"strings"
)

// runPod puts a web pod on a node, whatever its taints, and a Service of the same name before it.
func (l lab) runPod(node string) (name string) {
	l.t.Helper()
	return l.runPodNamed("web-"+node, node)
}

func (l lab) runPodNamed(name, node string) string {
	l.t.Helper()
	l.eventually(func() error { return l.Exec("kubectl", "get", "serviceaccount", "default").Err() })
	l.kubectl("run", name, "--image", "lab.test/web", "--port", "8080", "--expose", "--overrides", `{"spec":{"nodeName":"`+node+`"}}`)
	l.kubectl("wait", "pod", name, "--for", "condition=Ready", "--timeout", patience.String())
	return name
}

// fetches waits until a pod gets the answer from a URL.
func (l lab) fetches(pod, url, want string) {
	l.t.Helper()
	l.eventually(func() error {
		r := l.Exec("kubectl", "exec", pod, "--", "timeout", "3", "wget", "-qO-", url)
		if got := strings.TrimSpace(r.Stdout); got != want {
			return fmt.Errorf("%s got %q from %s, want %q: %s", pod, got, url, want, r.Stderr)
		}
		return nil
	})
}

// servesAcross checks every way from a new pod on one node to a new pod on another.
func (l lab) servesAcross(from, to string) {
	l.t.Helper()
	client := l.runPod(from)
	server := client
	if to != from {
		server = l.runPod(to)
	}
	for ip := range strings.FieldsSeq(l.kubectl("get", "pod", server, "-o", "jsonpath={.status.podIPs[*].ip}")) {
		l.fetches(client, "http://"+net.JoinHostPort(ip, "8080"), server)
	}
	clusterIP := l.kubectl("get", "service", server, "-o", "jsonpath={.spec.clusterIP}")
	l.fetches(client, "http://"+net.JoinHostPort(clusterIP, "8080"), server)
	l.fetches(client, "http://"+server+".default.svc.cluster.local:8080", server)

	// The host outside has no route to pods, so it can answer only if it sees the node's address.
	for ip := range strings.FieldsSeq(l.kubectl("get", "node", from, "-o", `jsonpath={.status.addresses[?(@.type=="InternalIP")].address}`)) {
		if !strings.Contains(ip, ":") {
			l.fetches(client, "http://10.77.0.1:8080/whoami", ip)
		}
	}
}

// clusterUID tells one cluster from another.
func (l lab) clusterUID() string {
	l.t.Helper()
	return l.kubectl("get", "namespace", "kube-system", "-o", "jsonpath={.metadata.uid}")
}

// localKubectl is for a control plane's own API server.
const localKubectl = "kubectl --kubeconfig /etc/kubernetes/admin.conf --cache-dir /dev/null --server https://127.0.0.1:6443 --tls-server-name kubernetes "

// sameClusterOn asks each control plane's own API server.
func (l lab) sameClusterOn(hosts []string, uid string) {
	l.t.Helper()
	for _, host := range hosts {
		got := l.sh(host, localKubectl+"get namespace kube-system -o jsonpath={.metadata.uid}")
		l.equal("the cluster on "+host, got, uid)
	}
}
