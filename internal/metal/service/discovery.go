package service

import (
	"net/netip"
	"slices"

	"slipway.dev/slipway/internal/installer/wire"
	"slipway.dev/slipway/internal/mac"
	"slipway.dev/slipway/internal/metal/control"
	"slipway.dev/slipway/internal/netboot/dhcp"
	"slipway.dev/slipway/internal/spec"
)

// MaxStrangers bounds what a flood of made-up MAC addresses can cost.
const MaxStrangers = 4096

// Discovery netboots each machine that is not in the file once, and only looks at it.
type Discovery struct {
	// Addresses are lent to them. With none, they get theirs from the network's own DHCP server.
	Addresses []netip.Prefix
	// Found is called once for each machine. It must not block.
	Found func(id mac.Addr, hardware wire.Hardware)

	adopted int
	ended   bool
}

func (d *Discovery) proxy() bool { return len(d.Addresses) == 0 }

// adopt makes up a machine for a stranger. The caller holds the lock.
func (s *Service) adopt(c dhcp.Client) *machine {
	d := s.discovery
	if d.ended {
		return nil
	}
	if s.local.installers[spec.Arch(c.Arch)] == nil {
		s.sayOfStranger("%s wants to netboot, but there is no installer for its architecture %q; see --arch", c.MAC, c.Arch)
		return nil
	}
	if d.adopted == MaxStrangers || !d.proxy() && d.adopted == len(d.Addresses) {
		s.sayOfStranger("%s wants to netboot, but no address is left for it", c.MAC)
		return nil
	}
	m := &machine{stranger: true, site: s.local, state: &state{}}
	m.Name, m.MAC, m.Arch, m.Boot = c.MAC.Dashed(), c.MAC, spec.Arch(c.Arch), s.local.Cluster.Boot.MachineBoot
	m.Boot.Mode = spec.BootProxy
	if !d.proxy() {
		address := d.Addresses[d.adopted]
		m.Boot.Mode, s.byIP[address.Addr()] = spec.BootDHCP, m
		m.Address, _ = spec.ParseHost(address.String())
	}
	d.adopted++
	s.byMAC[c.MAC] = m
	return m
}

// underWay means that a stranger will end up in the installer, and stay there unless it is sent away.
func (m *machine) underWay() bool {
	return m.stranger && m.record.Stage != control.Running && slices.Contains([]stage{gotScript, gotInstaller, inInstaller}, m.seen.stage)
}

// EndDiscovery takes on no more machines, and lists those that are still on their way.
func (s *Service) EndDiscovery() (left []mac.Addr) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.discovery.ended = true
	for id, m := range s.byMAC {
		if m.underWay() {
			left = append(left, id)
		}
	}
	return left
}

// discovered reports a stranger and sends it away: off if it has nothing to boot, so that an apply
// can wake it, and else back to what it runs. The caller holds the lock.
func (s *Service) discovered(m *machine, hardware wire.Hardware) wire.Order {
	if m.record.Stage != control.Running {
		m.record.Stage = control.Running
		for _, nic := range hardware.NICs {
			s.otherPorts[nic.MAC] = true // or it would come back through each of them
		}
		s.discovery.Found(m.MAC, hardware)
	}
	// With no disk in sight, it may boot from one for which the installer has no driver.
	if len(hardware.Disks) == 0 || slices.ContainsFunc(hardware.Disks, func(d wire.Disk) bool { return !d.Blank }) {
		return wire.Order{Do: wire.Reboot, Message: "this machine was listed, and nothing was changed"}
	}
	return wire.Order{Do: wire.PowerOff, Message: "this machine was listed, and has nothing to boot"}
}
