package op

// Places on a machine. They are part of what users have stored, so they never move.
const (
	BinDir      = "/usr/local/bin"
	NodeProgram = BinDir + "/slipway-node"

	StateDir     = "/var/lib/slipway"
	FoundingFile = StateDir + "/founding.json"

	ConfigDir   = "/etc/slipway"
	ServiceFile = ConfigDir + "/node.json"

	KubernetesDir = "/etc/kubernetes"
	PKIDir        = KubernetesDir + "/pki"
	KubeletDir    = "/var/lib/kubelet"
	EtcdDir       = "/var/lib/etcd"
	CNIBinDir     = "/opt/cni/bin"
	CNIConfigDir  = "/etc/cni/net.d"
	CNIConfigName = "10-slipway.conflist"
)

// The systemd units that Slipway installs.
const (
	ContainerdUnit = "containerd.service"
	KubeletUnit    = "kubelet.service"
	NodeUnit       = "slipway-node.service"
)

// The ports that machines use between them.
const (
	APIPort        = 6443
	EtcdClientPort = 2379
	EtcdPeerPort   = 2380
	KubeletPort    = 10250
)

// DataDirs are the folders that Kubernetes and its runtime fill. Reset empties them, except for
// what was there before Slipway came.
func DataDirs() []string {
	return []string{
		KubernetesDir, KubeletDir, EtcdDir, ConfigDir, CNIBinDir, CNIConfigDir,
		"/var/lib/containerd", "/var/lib/cni", "/opt/containerd", "/run/containerd", "/run/nri", "/run/slipway",
		"/var/log/pods", "/var/log/containers", "/usr/libexec/kubernetes",
	}
}
