package spec

import "slices"

// machineView finds where one machine's settings were written, so that a mistake that many
// inherit is reported once.
type machineView struct {
	r *report
	c *Cluster
	i int
}

func (m machineView) machine() *Machine     { return &m.c.Machines[m.i] }
func (m machineView) name() string          { return describe(m.r, m.c, m.i) }
func (m machineView) own(name string) field { return machineAt(m.i).dot(name) }

// origin gives the level whose setting counts, or the machine if none has it.
func (m machineView) origin(setting string) field {
	own := m.own(setting)
	for _, at := range []field{own, field("groups").key(m.machine().Group).dot(setting), field(setting)} {
		if m.r.written(at) {
			return at
		}
	}
	return own
}

func (m machineView) sound(settings ...string) bool {
	return !slices.ContainsFunc(settings, func(s string) bool { return !inheritedSoundly(m.r, m.c, m.i, s) })
}

// choice is one of several fields that exclude each other.
type choice struct {
	name  string
	given bool
}

func atMostOne(r *report, at field, choices ...choice) {
	first := ""
	for _, c := range choices {
		if c.given && first != "" {
			r.reject(at.dot(c.name), "can't stand beside %s; remove one of them", first)
		} else if c.given {
			first = c.name
		}
	}
}

// checkMetal checks machines once they have their full settings.
func checkMetal(r *report, c *Cluster) {
	var installed []machineView
	for i := range c.Machines {
		switch m := (machineView{r, c, i}); {
		case !m.sound("provision"):
		case c.Machines[i].Provision == ProvisionInstall:
			installed = append(installed, m)
		default:
			warnUnused(m)
		}
	}
	if len(installed) > 0 && !c.Boot.Address.IsValid() {
		r.reject(bootAddress, "is needed with provision: install; write the IPv4 address of this workstation or boot.host on the machines' network")
	}
	for _, m := range installed {
		checkInstalled(m)
		checkLinks(m)
		checkAddress(m)
		checkNextHops(m)
	}
	checkMACs(r, c)
	checkAddressOwners(r, c)
	checkBMCs(r, c)
	warnIsolated(installed)
}

func warnUnused(m machineView) {
	for _, setting := range []string{"image", "disk", "install", "boot", "network"} {
		if at := m.own(setting); m.r.written(at) {
			m.r.warn(at, "has no effect, as the machine's provision is ssh; to install it, write provision: install")
		}
	}
}

func checkInstalled(m machineView) {
	r, machine := m.r, m.machine()
	if machine.MAC.IsZero() {
		r.reject(m.own("mac"), "is needed with provision: install; write that of the port that boots, which slipway discover lists")
	}
	if machine.SSH.HostKey != "" {
		r.reject(m.own("ssh.hostKey"), "can't be given with provision: install, as the installer makes the key; remove it")
	}
	if why := CheckUserName(machine.SSH.User); machine.SSH.User != "" && why != "" {
		r.reject(m.origin("ssh.user"), "%q can't be created on an installed machine: %s", machine.SSH.User, why)
	}
	if machine.Arch == ARM64 && machine.Boot.IPXE == "undionly.kpxe" {
		r.reject(m.origin("boot.ipxe"), "undionly.kpxe is for a PC's BIOS, and %s is arm64", m.name())
	}
	if machine.Image.For(machine.Arch).URL != "" || machine.Install.Workflow != "" || !m.sound("image", "arch", "install.workflow") {
		return
	}
	if machine.Image == (Image{}) {
		r.complain(m.origin("provision"), "install needs an image or install.workflow; write it here, in the machine's group or at the top level")
	} else {
		r.reject(m.origin("image"), "has none for %s, the arch of %s", machine.Arch, m.name())
	}
}
