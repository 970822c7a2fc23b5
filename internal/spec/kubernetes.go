package spec

// Kubernetes says what to install and how its components are set.
type Kubernetes struct {
	// What sets Kubernetes up. Default: kubeadm.
	Distribution Distribution `json:"distribution,omitempty"`
	// A full version, such as "1.34.3"; 1.33 or later. With k3s, one with no suffix means +k3s1.
	Version Version `json:"version"`
	// Where Kubernetes' own images come from. With k3s it is a registry with no path, for all of k3s's images.
	// Default: registry.k8s.io.
	ImageRepository string `json:"imageRepository,omitempty"`
	// Settings of kube-apiserver.
	APIServer APIServer `json:"apiServer,omitzero"`
	// Settings of kube-controller-manager.
	ControllerManager Component `json:"controllerManager,omitzero"`
	// Settings of kube-scheduler.
	Scheduler Component `json:"scheduler,omitzero"`
	// Settings of etcd.
	Etcd Component `json:"etcd,omitzero"`
	// Settings of kube-proxy.
	KubeProxy KubeProxy `json:"kubeProxy,omitzero"`
}

// Distribution names a way to set Kubernetes up.
type Distribution string

// The distributions.
const (
	Kubeadm         Distribution = "kubeadm"
	DistributionK3s Distribution = "k3s"
)

// Component is the settings of one control plane program.
type Component struct {
	// Extra flags, by name without dashes. A list repeats the flag.
	Args Args `json:"args,omitempty"`
}

// APIServer is the settings of kube-apiserver.
type APIServer struct {
	Component

	// More names and addresses for its certificate. The endpoint and the machine's own are always there.
	SANs []string `json:"sans,omitempty"`
	// Files that flags refer to, such as an audit policy. Each is written on every control plane, and
	// the API server sees it at the same path.
	Files []File `json:"files,omitempty"`
}

// KubeProxy is the settings of kube-proxy.
type KubeProxy struct {
	// How Services are routed; none installs no kube-proxy, for a CNI that replaces it.
	// Default: iptables, or none with Cilium's kubeProxyReplacement or Calico's ebpf.
	Mode ProxyMode `json:"mode,omitempty"`
	// Fields of upstream's KubeProxyConfiguration. Only for kubeadm.
	Config Fragment `json:"config,omitempty"`
}

// ProxyMode names a way to route Services.
type ProxyMode string

// The modes of kube-proxy.
const (
	ProxyIPTables ProxyMode = "iptables"
	ProxyNFTables ProxyMode = "nftables"
	ProxyNone     ProxyMode = "none"
)
