package seed

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	"slipway.dev/slipway/internal/installer/wire"
	"slipway.dev/slipway/internal/mac"
	"slipway.dev/slipway/internal/spec"
)

// network is cloud-init's version 2. Netplan gets it as it is; for the other renderers, cloud-init
// needs ports before bonds, and bonds before VLANs.
type network struct {
	Version   int                `yaml:"version"`
	Ethernets map[string]*device `yaml:"ethernets"`
	Bonds     map[string]*device `yaml:"bonds,omitempty"`
	VLANs     map[string]*device `yaml:"vlans,omitempty"`
}

type device struct {
	Match match `yaml:"match,omitempty"`
	// SetName is the device's key too: only netplan can tell the two apart.
	SetName string `yaml:"set-name,omitempty"`

	Members []string       `yaml:"interfaces,omitempty,flow"`
	MAC     string         `yaml:"macaddress,omitempty"`
	Bond    bondParameters `yaml:"parameters,omitempty"`

	VLAN uint16 `yaml:"id,omitempty"`
	Link string `yaml:"link,omitempty"`

	MTU            uint16      `yaml:"mtu,omitempty"`
	DHCP4          bool        `yaml:"dhcp4,omitempty"`
	DHCPIdentifier string      `yaml:"dhcp-identifier,omitempty"`
	Addresses      []string    `yaml:"addresses,omitempty"`
	Routes         []route     `yaml:"routes,omitempty"`
	DNS            nameservers `yaml:"nameservers,omitempty"`
}

type match struct {
	MAC string `yaml:"macaddress"`
}

type bondParameters struct {
	Mode       spec.BondMode `yaml:"mode"`
	LACPRate   string        `yaml:"lacp-rate,omitempty"`
	HashPolicy string        `yaml:"transmit-hash-policy,omitempty"`
	// Monitor is in milliseconds, as text for cloud-init's schema. Without it, a bond never notices a dead link.
	Monitor string `yaml:"mii-monitor-interval"`
}

type route struct {
	To     string `yaml:"to"`
	Via    string `yaml:"via"`
	Metric uint32 `yaml:"metric,omitempty"`
}

type nameservers struct {
	Addresses []string `yaml:"addresses,omitempty"`
	Search    []string `yaml:"search,omitempty"`
}

func networkFiles(m *spec.Machine) []wire.File {
	links := m.Links()
	n := network{Version: 2, Ethernets: map[string]*device{}, Bonds: map[string]*device{}, VLANs: map[string]*device{}}
	devices := n.addLinks(links)
	addRoutes(&m.Network, links, devices)

	var files []wire.File
	if _, static := m.Address.Prefix(); !static {
		// By default networkd sends an ID of its own, and so misses the reservation that the firmware got.
		devices[0].DHCP4, devices[0].DHCPIdentifier = true, "mac"
		// cloud-init's own renderer for networkd drops that key.
		files = append(files, file("/etc/systemd/network/10-cloud-init-"+devices[0].SetName+".network.d/slipway.conf",
			[]byte(heading+"[DHCPv4]\nClientIdentifier=mac\n")))
	}
	config := struct{ Network network }{n}
	return append(files, file(configDir+"99-slipway-network.cfg", marshal(heading, config)))
}

// addLinks gives the device of each link.
func (n network) addLinks(links []spec.Interface) []*device {
	devices := make([]*device, len(links))
	carriers := map[mac.Addr]string{}
	for i, l := range links {
		own, mtu := carrierMTU(links, l.MAC)
		if carriers[l.MAC] == "" {
			carriers[l.MAC] = n.addCarrier(l, mtu)
		}
		name := carriers[l.MAC]
		d := cmp.Or(n.Bonds[name], n.Ethernets[name])
		if l.VLAN != 0 {
			d = &device{VLAN: l.VLAN, Link: name, MTU: l.MTU}
			if d.MTU == 0 && mtu != own {
				d.MTU = spec.DefaultMTU // or it would take what another VLAN needs
			}
			n.VLANs[fmt.Sprintf("%s.%d", name, l.VLAN)] = d
		}
		for _, address := range l.Addresses {
			d.Addresses = append(d.Addresses, address.String())
		}
		devices[i] = d
	}
	return devices
}

// carrierMTU gives the MTU that a port or bond was given, and that which its VLANs make it need.
func carrierMTU(links []spec.Interface, port mac.Addr) (own, needed uint16) {
	for _, l := range links {
		switch {
		case l.MAC != port:
		case l.VLAN == 0:
			return l.MTU, l.MTU
		case l.MTU > spec.DefaultMTU:
			needed = max(needed, l.MTU)
		}
	}
	return 0, needed
}

// addCarrier adds the port or bond that l is on, and gives its name.
func (n network) addCarrier(l spec.Interface, mtu uint16) string {
	addPort := func(a mac.Addr) string {
		// Not ethN, which the kernel may have given to another port.
		name := fmt.Sprint("nic", len(n.Ethernets))
		n.Ethernets[name] = &device{Match: match{a.String()}, SetName: name, MTU: mtu}
		return name
	}
	if len(l.Bond.Members) == 0 {
		return addPort(l.MAC)
	}
	bond := &device{MAC: l.MAC.String(), MTU: mtu, Bond: bondParameters{l.Bond.Mode, l.Bond.LACPRate, l.Bond.HashPolicy, "100"}}
	for _, member := range l.Bond.Members {
		bond.Members = append(bond.Members, addPort(member))
	}
	name := fmt.Sprint("bond", len(n.Bonds))
	n.Bonds[name] = bond
	return name
}

// addRoutes puts each route and DNS server on the device that reaches it: the kernel refuses the
// one elsewhere, and systemd-resolved asks the other only through its own device.
func addRoutes(n *spec.MachineNetwork, links []spec.Interface, devices []*device) {
	towards := func(ip netip.Addr, usual int) int {
		if i := slices.IndexFunc(links, func(l spec.Interface) bool { return l.Reaches(ip) }); i >= 0 && !links[usual].Reaches(ip) {
			return i
		}
		return usual
	}
	outside := towards(n.Gateway, 0)
	if n.Gateway.IsValid() {
		// Only newer releases take the word default.
		everywhere := netip.PrefixFrom(n.Gateway, 0).Masked()
		devices[outside].Routes = []route{{To: everywhere.String(), Via: n.Gateway.String()}}
	}
	for i, l := range links {
		for _, r := range l.Routes {
			at := towards(r.Via, i)
			devices[at].Routes = append(devices[at].Routes, route{r.To.String(), r.Via.String(), r.Metric})
			if r.To.Bits() == 0 && !n.Gateway.IsValid() {
				outside = at
			}
		}
	}
	for _, server := range n.Nameservers {
		dns := &devices[towards(server, outside)].DNS
		dns.Addresses, dns.Search = append(dns.Addresses, server.String()), n.Search
	}
	if len(n.Nameservers) == 0 {
		devices[0].DNS.Search = n.Search
	}
}
