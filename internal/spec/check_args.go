package spec

import (
	"cmp"
	"slices"
	"strings"
)

const etcdDisk = "to give etcd a disk of its own, mount it at /var/lib/etcd, or with k3s at /var/lib/rancher/k3s/server/db"

// The flags that the user can't set, with the reason or the field to use. A final * stands for any ending.
var (
	apiServerOwned = map[string]string{
		"advertise-address":        "use the machine's nodeIPs",
		"bind-address":             "the other machines, and Slipway itself, reach it at the machine's nodeIPs",
		"secure-port":              "it is always 6443; endpoint.port sets the port of a balancer of your own",
		"service-cluster-ip-range": "use network.services",
		"etcd-servers":             "each API server uses the etcd member on its own machine",
	}
	controllerManagerOwned = map[string]string{
		"cluster-cidr":             "use network.pods",
		"service-cluster-ip-range": "use network.services",
	}
	etcdOwned = map[string]string{
		"name":                  "use the machine's name",
		"data-dir":              etcdDisk,
		"wal-dir":               etcdDisk,
		"initial-*":             "the members are the machines whose role is control-plane",
		"listen-client-urls":    "use the machine's nodeIPs",
		"listen-peer-urls":      "use the machine's nodeIPs",
		"advertise-client-urls": "use the machine's nodeIPs",
		"force-new-cluster":     "it would found a second cluster beside the live one",
		"enable-grpc-gateway":   "Slipway asks etcd about its members and health through it",
	}
	kubeletOwned = map[string]string{
		"node-ip":           "use the machine's nodeIPs",
		"hostname-override": "use the machine's name",
		"provider-id":       "it follows from the names of the cluster and the machine",
		"root-dir":          "to give the kubelet a disk of its own, mount it at /var/lib/kubelet",
		"config":            "use kubelet.config",
		"kubeconfig":        "the kubelet gets its own when it joins",
	}
)

// checkArgs never quotes a value: flags carry client secrets and tokens.
func checkArgs(r *report, at field, args Args, owned map[string]string) {
	for name, values := range args {
		f := at.key(name)
		// Kubernetes' programs read _ in a flag's name as a dash.
		flag := strings.ReplaceAll(strings.TrimLeft(name, "-"), "_", "-")
		switch instead := ownerOf(owned, flag); {
		case instead != "":
			r.reject(f, ownedBySlipway, instead)
		case strings.HasPrefix(name, "-"):
			r.reject(f, "write the flag's name without leading dashes: %q", strings.TrimLeft(name, "-"))
		case !dashedName.MatchString(name):
			r.reject(f, "a flag's name has only letters, digits, dashes and dots")
		case slices.ContainsFunc(values, hasControl):
			r.reject(f, "a value can't hold a line break or other control character; after > or |, write >- or |-")
		}
	}
}

// checkKubeletEnvironment refuses what kubeadm's way of passing flags would change.
func checkKubeletEnvironment(r *report, at field, args Args) {
	for name, values := range args {
		if slices.ContainsFunc(values, func(v string) bool { return hasSpace(v) || strings.ContainsAny(v, `"'\`) }) {
			r.reject(at.key(name), "a value can't hold white space, quotes or backslashes, as it passes through an environment file; use kubelet.config")
		}
	}
}

// SetsFlag reports whether Slipway sets a flag of apiServer, controllerManager or etcd, so that the file can't.
func SetsFlag(component, name string) bool {
	owned := map[string]map[string]string{"apiServer": apiServerOwned, "controllerManager": controllerManagerOwned, "etcd": etcdOwned}[component]
	return ownerOf(owned, name) != ""
}

// ownerOf looks a flag up by its name, and then by its first word, as in etcd-*.
func ownerOf(owned map[string]string, flag string) string {
	stem, _, _ := strings.Cut(flag, "-")
	return cmp.Or(owned[flag], owned[stem+"-*"])
}
