package op

import (
	"fmt"
	"net/netip"
	"strings"
)

// System is what a survey finds of the settings under host in the cluster file.
type System struct {
	// Boot changes with each start of the machine, even if that is a container.
	Boot string
	// Family is ID and ID_LIKE of os-release.
	Family []string

	Timezone string
	// HasZones means that it has the zone database, and KnowsZone that the survey's zone is in it.
	HasZones, KnowsZone bool
	// Enforcing and EnforcingAtBoot are SELinux's modes.
	Enforcing, EnforcingAtBoot bool
	// Allowed is the rules of the last OpenFirewall, if the firewall still has them all.
	Allowed []FirewallRule

	// Pi and LXC are nil on other machines.
	Pi  *Pi
	LXC *LXC
}

// Pi is how a Raspberry Pi boots.
type Pi struct {
	// Cmdline is the file with the kernel's arguments, or "" if none was found.
	Cmdline string
	// Tried means that it has been started since it got PiArguments, so another start won't help.
	Tried bool
}

// PiArguments turn on the cgroup controllers that a Raspberry Pi's firmware turns off.
const PiArguments = "cgroup_enable=cpuset cgroup_memory=1 cgroup_enable=memory"

// LXC is how an LXC container is set up.
type LXC struct {
	Unprivileged bool
	// Limits are those that PrepareContainer lifts.
	Limits []Limit
}

// Limit is something that keeps Kubernetes from running in a container.
type Limit string

// The limits that can be seen from within.
const (
	ReadOnlyKernel Limit = "a read-only /proc/sys or /sys"
	AppArmor       Limit = "an AppArmor profile"
	FewerRights    Limit = "dropped capabilities"
)

// LXCUnit gives a container what the kubelet expects of a machine.
const LXCUnit = "slipway-lxc.service"

// SetTimezone fails for a zone that the machine doesn't have.
type SetTimezone struct {
	returns[Nothing]
	Name string
}

// Permissive stops SELinux from enforcing, now and at each boot.
type Permissive struct{ returns[Nothing] }

// EnableCgroups adds PiArguments to a Raspberry Pi's next boot. Reset leaves them.
type EnableCgroups struct{ returns[Nothing] }

// The firewalls that Slipway knows.
const (
	Firewalld     = "firewalld"
	FirewalldUnit = Firewalld + ".service"
	UFW           = "ufw"
)

// OpenFirewall makes the firewall accept these rules in place of those of an earlier one, now and at each boot.
type OpenFirewall struct {
	returns[Nothing]
	Firewall string
	Rules    []FirewallRule
}

// DisableFirewall turns the firewall off until a reset.
type DisableFirewall struct {
	returns[Nothing]
	Firewall string
}

// FirewallRule is traffic to accept. It has one of From and To.
type FirewallRule struct {
	// Forward means traffic through the machine, not to it.
	Forward bool         `json:"forward,omitempty"`
	From    netip.Prefix `json:"from,omitzero"`
	To      netip.Prefix `json:"to,omitzero"`
	// Protocol is tcp or udp, or "" for all traffic.
	Protocol string `json:"protocol,omitempty"`
	// Ports is ports and FIRST-LAST ranges in rising order, with commas between them.
	Ports string `json:"ports,omitempty"`
}

func (r FirewallRule) String() string {
	what := "all"
	if r.Protocol != "" {
		what = strings.ToUpper(r.Protocol) + " " + r.Ports
	}
	if r.Forward {
		what = "forwarding"
	}
	if r.To.IsValid() {
		return fmt.Sprintf("%s to %s", what, r.To)
	}
	return fmt.Sprintf("%s from %s", what, r.From)
}

// Guest is a machine as its Proxmox host can recognise it.
type Guest struct {
	// ID is that of its container. Without one, Hostname picks it.
	ID                        uint32
	Hostname, MachineID, Boot string
}

// FindContainers gives those of a Proxmox host's containers that have the guest's ID or host name.
type FindContainers struct {
	returns[[]Container]
	Guest Guest
}

// Container is an LXC container on a Proxmox host.
type Container struct {
	ID uint32
	// Problem is why it can't be taken for the guest, or can't be changed now.
	Problem string
	// Missing is the lines that PrepareContainer would add to its configuration.
	Missing []string
}

// PrepareContainer works on a Proxmox host, once it has proved that the container is the guest. The
// guest's lock covers it, and it leaves no record on the host.
type PrepareContainer struct {
	returns[Nothing]
	Guest Guest
	// Modules are loaded on the host, now and at each boot.
	Modules []string
	// Unconfine changes the container's configuration, and restarts it if that was a change.
	Unconfine bool
}
