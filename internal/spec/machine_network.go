package spec

import (
	"net/netip"

	"slipway.dev/slipway/internal/mac"
)

// MachineNetwork is the network that Slipway gives a machine that it installs. The machine's
// address goes on the interface with its mac, or on the bond or VLAN that is given here.
type MachineNetwork struct {
	// The default route's gateway, on any of the machine's subnets. The installer can use only one on
	// that of the machine's address.
	Gateway netip.Addr `json:"gateway,omitzero"`
	// DNS servers. A list replaces an inherited one, as do the others here.
	Nameservers []netip.Addr `json:"nameservers,omitempty"`
	// DNS search domains.
	Search []string `json:"search,omitempty"`

	Link

	// Further interfaces. One with neither mac nor bond is a VLAN on the machine's first. Several may
	// name the same mac or bond, each with another vlan.
	Interfaces []Interface `json:"interfaces,omitempty"`
}

// Link is the settings of one interface.
type Link struct {
	// Join several ports to one link.
	Bond Bond `json:"bond,omitzero"`
	// The VLAN's tag. Default: untagged.
	VLAN uint16 `json:"vlan,omitempty" jsonschema:"minimum=1,maximum=4094"`
	// The MTU. Default: the driver's, which is usually 1500.
	MTU uint16 `json:"mtu,omitempty" jsonschema:"minimum=576,maximum=65535"`
	// Addresses with their prefix lengths, beside the machine's address.
	Addresses []netip.Prefix `json:"addresses,omitempty"`
	// Static routes.
	Routes []Route `json:"routes,omitempty"`
}

// Interface is a further interface of a machine.
type Interface struct {
	// The port's MAC address.
	MAC mac.Addr `json:"mac,omitzero"`

	Link
}

// Bond joins ports. There is a bond only if it has members.
type Bond struct {
	// The ports' MAC addresses. In the first bond, the machine's mac is one whether listed or not.
	Members []mac.Addr `json:"members,omitempty"`
	// The kernel's bonding mode, such as 802.3ad (LACP) or active-backup. Default: 802.3ad.
	Mode BondMode `json:"mode,omitempty"`
	// slow or fast; only for 802.3ad. Default: slow.
	LACPRate string `json:"lacpRate,omitempty"`
	// The kernel's xmit_hash_policy, such as layer3+4; only for 802.3ad, balance-xor and balance-tlb. Default: layer2.
	HashPolicy string `json:"hashPolicy,omitempty"`
}

// BondMode is a bonding mode, as the kernel names it.
type BondMode string

// The bonding modes.
const (
	BondLACP         BondMode = "802.3ad"
	BondActiveBackup BondMode = "active-backup"
	BondRoundRobin   BondMode = "balance-rr"
	BondXOR          BondMode = "balance-xor"
	BondBroadcast    BondMode = "broadcast"
	BondTLB          BondMode = "balance-tlb"
	BondALB          BondMode = "balance-alb"
)

// hashes reports whether the mode has a hash policy.
func (m BondMode) hashes() bool { return m == BondLACP || m == BondXOR || m == BondTLB }

// Route is a static route.
type Route struct {
	// The destination range.
	To netip.Prefix `json:"to"`
	// The gateway.
	Via netip.Addr `json:"via"`
	// Its metric.
	Metric uint32 `json:"metric,omitempty" jsonschema:"minimum=0,maximum=4294967295"`
}
