package spec

import (
	"cmp"
	"slices"

	"slipway.dev/slipway/internal/mac"
)

func fillPorts(p *BootPorts) {
	p.HTTP = cmp.Or(p.HTTP, 7080)
	p.HTTPS = cmp.Or(p.HTTPS, 7443)
	p.Metadata = cmp.Or(p.Metadata, 7172)
	p.Syslog = cmp.Or(p.Syslog, 514)
}

func fillMetal(m *Machine) {
	m.Provision = cmp.Or(m.Provision, ProvisionSSH)
	if m.Provision != ProvisionInstall {
		return
	}
	m.Arch = cmp.Or(m.Arch, AMD64)
	m.Boot.Mode = cmp.Or(m.Boot.Mode, BootDHCP)
	m.BMC.URL = cmp.Or(m.BMC.URL, NoBMC)
	m.Install.Datasource = cmp.Or(m.Install.Datasource, NoCloud)
	m.Install.Finish = cmp.Or(m.Install.Finish, Reboot)
	m.Install.Proxy.HTTPS = cmp.Or(m.Install.Proxy.HTTPS, m.Install.Proxy.HTTP)

	n := &m.Network
	fillBond(&n.Bond)
	for i := range n.Interfaces {
		fillBond(&n.Interfaces[i].Bond)
	}
}

// leadBond puts the machine's mac first in its first bond. It comes after the checks, which need
// the members in the order of the file.
func leadBond(m *Machine) {
	if b := &m.Network.Bond; m.Provision == ProvisionInstall && len(b.Members) > 0 {
		others := slices.DeleteFunc(b.Members, func(a mac.Addr) bool { return a == m.MAC })
		b.Members = slices.Insert(others, 0, m.MAC)
	}
}

// fillBond leaves out the settings that the mode lacks, as the kernel refuses some of them.
func fillBond(b *Bond) {
	if len(b.Members) == 0 {
		*b = Bond{}
		return
	}
	b.Mode = cmp.Or(b.Mode, BondLACP)
	b.LACPRate = cmp.Or(b.LACPRate, "slow")
	b.HashPolicy = cmp.Or(b.HashPolicy, "layer2")
	if b.Mode != BondLACP {
		b.LACPRate = ""
	}
	if !b.Mode.hashes() {
		b.HashPolicy = ""
	}
}
