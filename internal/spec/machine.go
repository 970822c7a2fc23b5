package spec

import (
	"net/netip"

	"slipway.dev/slipway/internal/mac"
)

// Machine is one server or VM.
type Machine struct {
	// The machine's name, which is also its Node's.
	Name string `json:"name"`
	// The group whose settings it takes.
	Group string `json:"group,omitempty"`
	// An IP address, with or without a prefix length, or a DNS name. It is the default for ssh.host,
	// and an IP address is the default for nodeIPs. With provision: install it is IPv4 with a prefix
	// length; in boot mode proxy, one without a prefix length is what DHCP gives the machine.
	Address Host `json:"address,omitzero"`
	// The addresses that Kubernetes uses, one for each IP family. Default: address, or else the
	// machine's address on its default route.
	NodeIPs []netip.Addr `json:"nodeIPs,omitempty"`
	// The MAC address of the port that boots. Needed with provision: install.
	MAC mac.Addr `json:"mac,omitzero"`

	Settings
}

// Settings can stand at the top level, in a group and on a machine. The last of these wins,
// field by field and key by key.
type Settings struct {
	// What the machine does. With no workers, control planes take pods too.
	Role Role `json:"role,omitempty"`
	// How to log in.
	SSH SSH `json:"ssh,omitzero"`
	// Labels of the Node.
	Labels map[string]string `json:"labels,omitempty"`
	// Taints of the Node, as key=value:Effect or key:Effect. A list replaces an inherited one. Default:
	// node-role.kubernetes.io/control-plane:NoSchedule on the control planes of a cluster that has workers.
	Taints []Taint `json:"taints,omitempty"`
	// Your own additions to the operating system.
	Host HostSettings `json:"host,omitzero"`
	// Settings of the kubelet.
	Kubelet Kubelet `json:"kubelet,omitzero"`
	// Settings of containerd. Only for kubeadm.
	Containerd Containerd `json:"containerd,omitzero"`
	// Settings of k3s. Only for that distribution.
	K3s MachineK3s `json:"k3s,omitzero"`

	// ssh takes the system that is there; install puts image on the disk first. Default: ssh.
	Provision Provision `json:"provision,omitempty"`
	// The architecture of a machine to install: amd64 or arm64. Default: amd64.
	Arch Arch `json:"arch,omitempty"`
	// The operating system to install: a cloud image, with cloud-init.
	Image Image `json:"image,omitzero"`
	// The disk to install on. Default: the only one.
	Disk Disk `json:"disk,omitzero"`
	// How to switch the machine on.
	BMC BMC `json:"bmc,omitzero"`
	// How the machine gets into the installer.
	Boot MachineBoot `json:"boot,omitzero"`
	// The network of a machine to install.
	Network MachineNetwork `json:"network,omitzero"`
	// What an install leaves on the disk besides the image.
	Install Install `json:"install,omitzero"`
}

// Role is what a machine does in the cluster.
type Role string

// The roles.
const (
	ControlPlane Role = "control-plane"
	Worker       Role = "worker"
)

// SSH says how to log in to a machine. What is left out comes from your ssh configuration.
type SSH struct {
	// The host to connect to, or an alias from the ssh configuration; only on a machine. Default: address.
	Host string `json:"host,omitempty"`
	// The login name. Any but root needs sudo.
	User string `json:"user,omitempty"`
	// The port of sshd.
	Port uint16 `json:"port,omitempty"`
	// A private key file, tried before the agent's keys and the default ones.
	Key Path `json:"key,omitempty"`
	// The key's passphrase. Default: ask.
	Passphrase Secret `json:"passphrase,omitzero"`
	// The login password. Default: ask, if no key is accepted.
	Password Secret `json:"password,omitzero"`
	// The password for sudo. Default: the login password, or ask.
	SudoPassword Secret `json:"sudoPassword,omitzero"`
	// Jump hosts, as for ssh -J, or none.
	Jump string `json:"jump,omitempty"`
	// The ssh configuration file, or none. Default: ~/.ssh/config and the system's.
	Config Path `json:"config,omitempty"`
	// A known_hosts file to use in place of the ssh configuration's.
	KnownHosts Path `json:"knownHosts,omitempty"`
	// The machine's host key or its SHA256 fingerprint; only on a machine that Slipway doesn't install. No other key is accepted.
	HostKey string `json:"hostKey,omitempty"`
}

// HostSettings is the user's additions to a machine's operating system. Its lists add up over the
// top level, the group and the machine.
type HostSettings struct {
	// Packages to install with apt-get, dnf, yum or zypper.
	Packages []string `json:"packages,omitempty"`
	// Files to write. A later one with the same path wins.
	Files []File `json:"files,omitempty"`
	// Kernel settings, by their dotted names.
	Sysctls map[string]string `json:"sysctls,omitempty"`
	// Kernel modules to load, now and at each boot.
	Modules []string `json:"modules,omitempty"`
	// The time zone, such as Europe/Berlin. Default: leave it.
	Timezone string `json:"timezone,omitempty"`
	// Forward IPv6 although pods have none. Default: only if they have.
	IPv6Forwarding *bool `json:"ipv6Forwarding,omitempty"`
	// keep also lets the kubelet start with swap on. Default: disable.
	Swap Swap `json:"swap,omitempty"`
	// What to do where SELinux enforces. Default: keep.
	SELinux SELinux `json:"selinux,omitempty"`
	// What to do where firewalld or ufw is on: open lets the cluster's own traffic through. Default: keep.
	Firewall Firewall `json:"firewall,omitempty"`
	// The command that restarts the machine, as a list of arguments. It replaces an inherited one. Default: systemctl reboot.
	RebootCommand []string `json:"rebootCommand,omitempty"`
	// Set the machine's LXC container up for Kubernetes, on its Proxmox host.
	Proxmox Proxmox `json:"proxmox,omitzero"`
}

// File is a file on a machine.
type File struct {
	// Its absolute path there.
	Path string `json:"path"`
	// Its text, which is treated as a secret and kept byte for byte.
	Content Secret `json:"content"`
	// Its permissions, in octal. Default: 0644, and 0600 for the API server's files.
	Mode Mode `json:"mode,omitempty"`
}

// Kubelet is the settings of a machine's kubelet.
type Kubelet struct {
	// Extra flags, by name without dashes. A list repeats the flag.
	Args Args `json:"args,omitempty"`
	// Fields of upstream's KubeletConfiguration, such as maxPods.
	Config Fragment `json:"config,omitempty"`
}

// Containerd is the settings of a machine's containerd.
type Containerd struct {
	// TOML in containerd's version 3 format, merged over Slipway's own. A text replaces an inherited one.
	Config string `json:"config,omitempty"`
}
