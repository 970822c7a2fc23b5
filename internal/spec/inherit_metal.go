package spec

import (
	"cmp"
	"slices"
)

// top gives the top level's settings, with the three that the cluster's own fields shadow.
func (c *Cluster) top() Settings {
	s := c.Settings
	s.Boot, s.Network, s.K3s = c.Boot.MachineBoot, c.Network.MachineNetwork, c.K3s.MachineK3s
	return s
}

// overlayAt is overlay for settings that were written at a place in the file, where an empty
// value or false takes back what is inherited.
func (s Settings) overlayAt(r *report, at field, over Settings) Settings {
	out := s.overlay(over)
	if s.Disk != (Disk{}) && r.written(at.dot("disk")) {
		out.Disk = over.Disk
	}
	if s.Image != (Image{}) && r.written(at.dot("image")) {
		out.Image = over.Image
	}
	if !s.Install.Proxy.IsZero() && over.Install.Proxy.IsZero() && r.written(at.dot("install.proxy")) {
		out.Install.Proxy = Proxy{}
	}
	if s.BMC.InsecureSkipVerify && r.written(at.dot("bmc.insecureSkipVerify")) {
		out.BMC.InsecureSkipVerify = over.BMC.InsecureSkipVerify
	}
	return out
}

// countMetal is the bare-metal part of count.
func (s Settings) countMetal() int {
	n, in := &s.Network, &s.Install
	total := len(s.Boot.KernelArgs) + len(n.Nameservers) + len(n.Search) + n.count() + len(in.AuthorizedKeys) +
		len(in.NTP) + len(in.CACertificates) + len(in.Proxy.NoProxy) + len(in.Values)
	for _, i := range n.Interfaces {
		total += 1 + i.count()
	}
	for _, u := range in.Users {
		total += 1 + len(u.AuthorizedKeys)
	}
	return total
}

func (l Link) count() int { return len(l.Bond.Members) + len(l.Addresses) + len(l.Routes) }

func (b BMC) overlay(over BMC) BMC {
	out := over
	out.URL = cmp.Or(over.URL, b.URL)
	out.Username = cmp.Or(over.Username, b.Username)
	out.Password = cmp.Or(over.Password, b.Password)
	out.CipherSuite = cmp.Or(over.CipherSuite, b.CipherSuite)
	// The three ways to trust a certificate are one choice.
	if over.CA == "" && over.Fingerprint == "" && !over.InsecureSkipVerify {
		out.CA, out.InsecureSkipVerify = b.CA, b.InsecureSkipVerify
	}
	return out
}

func (b MachineBoot) overlay(over MachineBoot) MachineBoot {
	return MachineBoot{
		Mode: cmp.Or(over.Mode, b.Mode),
		IPXE: cmp.Or(over.IPXE, b.IPXE),
		// Repeats stay, as order matters: the last console= is the main one.
		KernelArgs: slices.Concat(b.KernelArgs, over.KernelArgs),
	}
}

func (n MachineNetwork) overlay(over MachineNetwork) MachineNetwork {
	interfaces := replaceList(n.Interfaces, over.Interfaces)
	for i := range interfaces {
		interfaces[i].Link = Link{}.overlay(interfaces[i].Link)
	}
	return MachineNetwork{
		Gateway:     cmp.Or(over.Gateway, n.Gateway),
		Nameservers: replaceList(n.Nameservers, over.Nameservers),
		Search:      replaceList(n.Search, over.Search),
		Link:        n.Link.overlay(over.Link),
		Interfaces:  interfaces,
	}
}

func (l Link) overlay(over Link) Link {
	return Link{
		Bond: Bond{
			Members:    replaceList(l.Bond.Members, over.Bond.Members),
			Mode:       cmp.Or(over.Bond.Mode, l.Bond.Mode),
			LACPRate:   cmp.Or(over.Bond.LACPRate, l.Bond.LACPRate),
			HashPolicy: cmp.Or(over.Bond.HashPolicy, l.Bond.HashPolicy),
		},
		VLAN:      cmp.Or(over.VLAN, l.VLAN),
		MTU:       cmp.Or(over.MTU, l.MTU),
		Addresses: replaceList(l.Addresses, over.Addresses),
		Routes:    replaceList(l.Routes, over.Routes),
	}
}

func (in Install) overlay(over Install) Install {
	proxy := in.Proxy
	if !over.Proxy.IsZero() {
		proxy = over.Proxy
	}
	proxy.NoProxy = slices.Clone(proxy.NoProxy)
	users := mergeLists(in.Users, over.Users, func(u User) string { return u.Name })
	for i := range users {
		users[i].AuthorizedKeys = slices.Clone(users[i].AuthorizedKeys)
	}
	return Install{
		AuthorizedKeys: mergeNames(in.AuthorizedKeys, over.AuthorizedKeys),
		Users:          users,
		NTP:            replaceList(in.NTP, over.NTP),
		CACertificates: mergeLists(in.CACertificates, over.CACertificates, func(p Path) string { return string(p) }),
		Proxy:          proxy,
		UserData:       cmp.Or(over.UserData, in.UserData),
		Datasource:     cmp.Or(over.Datasource, in.Datasource),
		Finish:         cmp.Or(over.Finish, in.Finish),
		Workflow:       cmp.Or(over.Workflow, in.Workflow),
		Values:         mergeMaps(in.Values, over.Values),
	}
}

// replaceList gives a copy of over, or of base if over was left out. An empty list counts as given.
func replaceList[T any](base, over []T) []T {
	if over != nil {
		return slices.Clone(over)
	}
	return slices.Clone(base)
}
