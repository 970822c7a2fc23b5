package spec

import (
	"net/netip"
	"regexp"
	"strings"
)

// Only the form of a zone is checked here, as the machine's own zone files decide which exist.
var timezoneName = regexp.MustCompile(`^[A-Z][A-Za-z0-9_+-]*(/[A-Z][A-Za-z0-9_+-]*){0,2}$`)

// checkSystem checks one level of the host's settings, as it was written.
func checkSystem(r *report, at field, h *HostSettings, shared bool) {
	if zone := h.Timezone; zone != "" && (!timezoneName.MatchString(zone) || zone == "Your/Timezone") {
		r.reject(at.dot("timezone"), "%q must be a zone as timedatectl list-timezones prints it, such as Europe/Berlin or UTC", zone)
	}
	if command := h.RebootCommand; command != nil && (len(command) == 0 || command[0] == "" || hasSpace(command[0])) {
		r.reject(at.dot("rebootCommand"), "must be a program and then each argument as an item of its own, as in [shutdown, -r, now]")
	}
	if shared && h.Proxmox.ID != 0 {
		r.reject(at.dot("proxmox.id"), "is one machine's own, so it can stand only on a machine")
	}
	for i, host := range h.Proxmox.Hosts {
		if !isSSHTarget(host) {
			r.reject(at.dot("proxmox.hosts").index(i), "must be one host, as [USER@]HOST[:PORT], with no scheme or password")
		}
	}
}

func isSSHTarget(s string) bool {
	if user, host, found := strings.Cut(s, "@"); found {
		if s = host; !userName.MatchString(user) {
			return false
		}
	}
	if ip, err := netip.ParseAddr(s); err == nil {
		return ip.Zone() == ""
	}
	// An alias from the ssh configuration may have capitals and _.
	return isRegistry(strings.ReplaceAll(strings.ToLower(s), "_", "x"))
}

// checkContainers checks the machines that are LXC containers, once settings are inherited.
func checkContainers(r *report, c *Cluster) {
	type container struct {
		host string
		id   uint32
	}
	owners := map[container]machineView{}
	for i := range c.Machines {
		m, p := machineView{r, c, i}, &c.Machines[i].Host.Proxmox
		switch id := m.own("host.proxmox.id"); {
		case len(p.Hosts) == 0 && p.ID == 0, !m.sound("host.proxmox"):
		case len(p.Hosts) == 0:
			r.reject(id, "needs hosts beside it or at a level above, to say where the container runs")
		case m.machine().Provision == ProvisionInstall:
			r.reject(m.origin("host.proxmox.hosts"), "makes %s a container, which has no disk to install on; give it hosts: [], or provision: ssh", m.name())
		case p.ID != 0:
			for _, host := range p.Hosts {
				if owner, taken := owners[container{host, p.ID}]; taken && owner.i != i {
					r.reject(id, "%d is also the container of %s", p.ID, owner.name())
				}
				owners[container{host, p.ID}] = m
			}
		}
	}
}
