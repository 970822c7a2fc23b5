package spec

import (
	"slices"

	"slipway.dev/slipway/internal/mac"
)

// checkMACs holds each port to one machine, and there to one use.
func checkMACs(r *report, c *Cluster) {
	owners := make(map[mac.Addr]int, len(c.Machines))
	for i := range c.Machines {
		m, machine := machineView{r, c, i}, &c.Machines[i]
		claim := func(at field, a mac.Addr) {
			switch owner, taken := owners[a]; {
			case a.IsZero() || !r.sound(at):
			case taken && owner == i:
				r.reject(at, "%s has %s twice; a port is on its own or in one bond, and a VLAN on the first needs neither mac nor bond", m.name(), a)
			case taken:
				r.reject(at, "%s and %s both have %s", describe(r, c, owner), m.name(), a)
			default:
				owners[a] = i
			}
		}
		claim(m.own("mac"), machine.MAC)
		if machine.Provision != ProvisionInstall || !m.networkSound() {
			continue
		}
		n := &machine.Network
		own := slices.Index(n.Bond.Members, machine.MAC)
		for k, a := range n.Bond.Members {
			if k != own {
				claim(m.origin("network.bond.members").index(k), a)
			}
		}
		for k, l := range n.Interfaces {
			// A further VLAN on the same port or bond. checkLinks compares the tags.
			if slices.ContainsFunc(n.Interfaces[:k], l.sameCarrier) {
				continue
			}
			if l.MAC == machine.MAC && len(n.Bond.Members) == 0 {
				continue
			}
			claim(m.linkField(k+1, "mac"), l.MAC)
			for j, a := range l.Bond.Members {
				claim(m.linkField(k+1, "bond.members").index(j), a)
			}
		}
	}
}

func (i Interface) sameCarrier(o Interface) bool {
	a, b := i.Bond, o.Bond
	return i.MAC == o.MAC && slices.Equal(a.Members, b.Members) && a.Mode == b.Mode && a.LACPRate == b.LACPRate && a.HashPolicy == b.HashPolicy
}
