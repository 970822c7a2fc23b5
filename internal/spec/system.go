package spec

// SELinux is what to do about SELinux.
type SELinux string

// The choices for SELinux.
const (
	SELinuxKeep       SELinux = "keep"
	SELinuxPermissive SELinux = "permissive"
)

// Firewall is what to do about firewalld or ufw.
type Firewall string

// The choices for a firewall.
const (
	FirewallKeep    Firewall = "keep"
	FirewallOpen    Firewall = "open"
	FirewallDisable Firewall = "disable"
)

// Swap is what to do about swap.
type Swap string

// The choices for swap.
const (
	SwapDisable Swap = "disable"
	SwapKeep    Swap = "keep"
)

// Proxmox is the hypervisor of a machine that is an LXC container.
type Proxmox struct {
	// The Proxmox hosts on which it may run, as [USER@]HOST[:PORT]. The user is root unless given.
	Hosts []string `json:"hosts,omitempty"`
	// The container's ID; only on a machine. Default: that of the one container with the machine's host name.
	ID uint32 `json:"id,omitempty" jsonschema:"minimum=100,maximum=999999999"`
}
