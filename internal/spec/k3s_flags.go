package spec

import (
	"maps"
	"slices"
	"strings"
)

// FlagKind is what a flag of k3s takes.
type FlagKind int

// The kinds of flag.
const (
	FlagScalar FlagKind = iota
	FlagBool
	FlagList
)

// The flags of k3s v1.34.3, and helm-controller-arg, which came in v1.34.10.
var (
	k3sSharedFlags = flagTable(map[FlagKind]string{
		FlagBool: `alsologtostderr debug disable-default-registry-endpoint docker enable-pprof nonroot-devices prefer-bundled-bin
			protect-kernel-defaults rootless selinux with-node-id`,
		FlagList: `airgap-extra-registry kube-proxy-arg kubelet-arg node-external-dns node-external-ip node-internal-dns node-ip
			node-label node-taint`,
		FlagScalar: `bind-address config container-runtime-endpoint data-dir default-runtime flannel-cni-conf flannel-conf
			flannel-iface image-credential-provider-bin-dir image-credential-provider-config image-service-endpoint
			lb-server-port log node-name pause-image private-registry resolv-conf server snapshotter token token-file v
			vmodule vpn-auth vpn-auth-file`,
	})
	k3sServerFlags = flagTable(map[FlagKind]string{
		FlagBool: `cluster-init cluster-reset disable-agent disable-apiserver disable-cloud-controller disable-controller-manager
			disable-etcd disable-helm-controller disable-kube-proxy disable-network-policy disable-scheduler
			embedded-registry etcd-disable-snapshots etcd-expose-metrics etcd-s3 etcd-s3-insecure etcd-s3-skip-ssl-verify
			etcd-snapshot-compress flannel-external-ip flannel-ipv6-masq kine-tls secrets-encryption supervisor-metrics
			tls-san-security`,
		FlagList: `cluster-cidr cluster-dns disable etcd-arg helm-controller-arg kube-apiserver-arg kube-cloud-controller-arg
			kube-cloud-controller-manager-arg kube-controller-arg kube-controller-manager-arg kube-scheduler-arg
			service-cidr tls-san`,
		FlagScalar: `advertise-address advertise-port agent-token agent-token-file apiserver-bind-address apiserver-port
			cluster-domain cluster-reset-restore-path datastore-cafile datastore-certfile datastore-endpoint
			datastore-keyfile default-local-storage-path egress-selector-mode etcd-s3-access-key etcd-s3-bucket
			etcd-s3-bucket-lookup-type etcd-s3-config-secret etcd-s3-endpoint etcd-s3-endpoint-ca etcd-s3-folder
			etcd-s3-proxy etcd-s3-region etcd-s3-retention etcd-s3-secret-key etcd-s3-session-token etcd-s3-timeout
			etcd-snapshot-dir etcd-snapshot-name etcd-snapshot-reconcile-interval etcd-snapshot-retention
			etcd-snapshot-schedule-cron flannel-backend helm-job-image https-listen-port secrets-encryption-provider
			service-node-port-range servicelb-namespace supervisor-port system-default-registry write-kubeconfig
			write-kubeconfig-group write-kubeconfig-mode`,
	})
	k3sAgentFlags = flagTable(map[FlagKind]string{
		FlagBool: `disable-apiserver-lb`,
	})
)

func flagTable(names map[FlagKind]string) map[string]FlagKind {
	table := map[string]FlagKind{}
	for kind, list := range names {
		for name := range strings.FieldsSeq(list) {
			table[name] = kind
		}
	}
	return table
}

func k3sOwnFlags(server bool) map[string]FlagKind {
	if server {
		return k3sServerFlags
	}
	return k3sAgentFlags
}

// K3sFlag gives the kind of a flag of k3s server, or of k3s agent, if it has one of that name.
func K3sFlag(name string, server bool) (FlagKind, bool) {
	kind, ok := k3sSharedFlags[name]
	if !ok {
		kind, ok = k3sOwnFlags(server)[name]
	}
	return kind, ok
}

func k3sFlagNames(server bool) []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(k3sSharedFlags)), maps.Keys(k3sOwnFlags(server)))
	slices.Sort(names)
	return names
}

// K3sCriticalFlags gives the flags in which a server must agree with the others, or k3s won't let it join.
// They must also agree on whether disable has servicelb, and on the tokens.
func K3sCriticalFlags() []string {
	return []string{
		"cluster-cidr", "cluster-dns", "cluster-domain", "disable-cloud-controller", "disable-helm-controller",
		"disable-network-policy", "egress-selector-mode", "embedded-registry", "flannel-backend", "flannel-external-ip",
		"flannel-ipv6-masq", "secrets-encryption", "secrets-encryption-provider", "service-cidr", "supervisor-metrics",
	}
}
