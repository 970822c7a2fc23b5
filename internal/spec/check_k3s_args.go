package spec

import (
	"slices"
	"strconv"
	"strings"
)

// k3sOwned is the flags of k3s that the user can't set, with the reason or the field to use.
var k3sOwned = spread(map[string]string{
	"token token-file":                         "use k3s.token",
	"agent-token agent-token-file":             "use k3s.agentToken",
	"server cluster-init":                      "whether a machine founds or joins follows from what the machines hold",
	"cluster-reset cluster-reset-restore-path": "it would reset etcd at every start",
	"node-name with-node-id":                   "use the machine's name",
	"node-ip advertise-address bind-address":   "use the machine's nodeIPs",
	"apiserver-bind-address":                   "use the machine's nodeIPs",
	"node-label":                               "use labels",
	"node-taint":                               "use taints",
	"cluster-cidr":                             "use network.pods",
	"service-cidr":                             "use network.services",
	"cluster-domain":                           "use network.domain",
	"tls-san":                                  "use kubernetes.apiServer.sans",
	"disable":                                  "use k3s.disable; servicelb runs only as loadBalancer.provider, so that there is one allocator",
	"flannel-backend":                          "use network.cni and its backend",
	"flannel-iface":                            "use network.cni.interface",
	"disable-kube-proxy":                       "use kubernetes.kubeProxy.mode",
	"data-dir":                                 "to give k3s a disk of its own, mount it at /var/lib/rancher",
	"config":                                   "it is always " + k3sConfig,
	"private-registry":                         "use registries",
	"disable-default-registry-endpoint":        "use mirrorsOnly in registries",
	"system-default-registry":                  "use kubernetes.imageRepository",
	"datastore-*":                              "use k3s.datastore",
	"https-listen-port advertise-port":         "it is always 6443; endpoint.port sets the port of a balancer of your own",
	"supervisor-port apiserver-port":           "it is always 6443; endpoint.port sets the port of a balancer of your own",
	"lb-server-port":                           "the CNI reaches the API at 127.0.0.1:6444",
	"write-kubeconfig":                         "slipway kubeconfig gives you one",
	"rootless":                                 "k3s runs as root, under systemd",
	"docker container-runtime-endpoint":        "k3s runs its own containerd",
	"disable-agent disable-etcd":               "every control plane is a Node, and runs all of the control plane",
	"disable-apiserver":                        "every control plane is a Node, and runs all of the control plane",
	"kube-apiserver-arg":                       "use kubernetes.apiServer.args",
	"kube-controller-manager-arg":              "use kubernetes.controllerManager.args",
	"kube-controller-arg":                      "use kubernetes.controllerManager.args",
	"kube-scheduler-arg":                       "use kubernetes.scheduler.args",
	"etcd-arg":                                 "use kubernetes.etcd.args",
	"kubelet-arg":                              "use kubelet.args",
})

// k3sSecretFlags would show in plans, as arguments are not secrets. Each has another way in.
var k3sSecretFlags = spread(map[string]string{
	"etcd-s3-secret-key etcd-s3-session-token": "put it in a Secret, and name that in etcd-s3-config-secret",
	"vpn-auth": "put it in host.files, and name that in vpn-auth-file",
})

var k3sAliases = map[string]string{
	"c": "config", "d": "data-dir", "i": "node-ip", "l": "log", "o": "write-kubeconfig", "s": "server", "t": "token",
}

// spread gives each word of a key its own entry.
func spread(table map[string]string) map[string]string {
	out := map[string]string{}
	for words, value := range table {
		for word := range strings.FieldsSeq(words) {
			out[word] = value
		}
	}
	return out
}

// checkK3sArgs leaves switches as true or false. A k3s server skips a flag that it doesn't know, and
// an agent dies of one, so neither would point at a typing mistake.
func checkK3sArgs(r *report, at field, args Args, server bool, unknownFlags []string) {
	checkArgs(r, at, args, k3sOwned)
	for name, values := range args {
		f := at.key(name)
		kind, known := K3sFlag(name, server)
		_, ofOther := K3sFlag(name, !server)
		switch {
		case !r.sound(f):
		case k3sAliases[name] != "":
			r.reject(f, "is short for %q; write that", k3sAliases[name])
		case !known && ofOther && server:
			r.reject(f, "is a flag of agents only; move it to agentArgs")
		case !known && ofOther:
			r.reject(f, "is a flag of servers only, and an agent wouldn't start with it; move it to serverArgs")
		case k3sSecretFlags[name] != "":
			r.reject(f, "is a secret, and flags show in plans; %s", k3sSecretFlags[name])
		case !known:
			if !slices.Contains(unknownFlags, name) && r.sound(at.parent().dot("unknownFlags")) {
				rejectUnknownFlag(r, f, name, server)
			}
		case kind != FlagList && len(values) > 1:
			r.reject(f, "takes one value, not a list")
		case kind == FlagBool && len(values) == 1:
			on, err := parseBool(values[0])
			if err != nil {
				r.reject(f, "is a switch; write true or false")
			}
			values[0] = strconv.FormatBool(on)
		case name == "kube-proxy-arg" && slices.ContainsFunc(values, setsProxyMode):
			r.reject(f, "proxy-mode "+ownedBySlipway, "use kubernetes.kubeProxy.mode")
		}
	}
}

func setsProxyMode(arg string) bool {
	return strings.HasPrefix(strings.TrimLeft(arg, "-"), "proxy-mode=")
}

func rejectUnknownFlag(r *report, at field, name string, server bool) {
	right, near := meant(name, k3sFlagNames(server))
	switch {
	case near && k3sOwned[right] != "":
		r.reject(at, "is not a flag of k3s; did you mean %q? That "+ownedBySlipway, right, k3sOwned[right])
	case near:
		r.reject(at, "is not a flag of k3s; did you mean %q?", right)
	default:
		r.reject(at, "is not a flag of k3s that Slipway knows; if your version has it, list it in unknownFlags beside these")
	}
}
