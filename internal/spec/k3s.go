package spec

// K3s is the settings of the k3s distribution.
type K3s struct {
	// Where the cluster's state is kept. sqlite allows one control plane, for good. Default: etcd.
	Datastore Datastore `json:"datastore,omitempty"`
	// The secret with which control planes join, and which encrypts their keys in the datastore. Default: a random one.
	Token Secret `json:"token,omitzero"`
	// The secret with which workers join. Default: a random one.
	AgentToken Secret `json:"agentToken,omitzero"`
	// Which of k3s's own add-ons to leave out. servicelb is left out unless it is loadBalancer.provider.
	Disable []K3sAddon `json:"disable,omitempty"`

	MachineK3s
}

// MachineK3s is the settings of k3s that may differ between machines.
type MachineK3s struct {
	// Extra flags of k3s server, by name without dashes. A list repeats the flag.
	ServerArgs Args `json:"serverArgs,omitempty"`
	// Extra flags of k3s agent, for workers.
	AgentArgs Args `json:"agentArgs,omitempty"`
	// Names among those flags to pass on although Slipway doesn't know them. The lists add up.
	UnknownFlags []string `json:"unknownFlags,omitempty"`
	// The folder for k3s's unit. Default: /etc/systemd/system.
	UnitDir string `json:"unitDir,omitempty"`
	// The programs to link to k3s in /usr/local/bin. A list replaces an inherited one. Default: kubectl and crictl.
	Links []K3sLink `json:"links,omitempty"`
}

// Datastore is where k3s keeps the cluster's state.
type Datastore string

// The datastores.
const (
	Etcd   Datastore = "etcd"
	SQLite Datastore = "sqlite"
)

// K3sAddon is something that k3s installs by itself.
type K3sAddon string

// The add-ons of k3s, as its disable flag names them.
const (
	K3sCoreDNS       K3sAddon = "coredns"
	K3sServiceLB     K3sAddon = "servicelb"
	K3sTraefik       K3sAddon = "traefik"
	K3sLocalStorage  K3sAddon = "local-storage"
	K3sMetricsServer K3sAddon = "metrics-server"
	K3sRuntimes      K3sAddon = "runtimes"
)

// K3sLink is a program that k3s can act as.
type K3sLink string

// The programs that k3s can act as.
const (
	LinkKubectl K3sLink = "kubectl"
	LinkCrictl  K3sLink = "crictl"
	LinkCtr     K3sLink = "ctr"
)
