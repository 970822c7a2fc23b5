package service

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"slipway.dev/slipway/internal/mac"
	"slipway.dev/slipway/internal/netboot/dhcp"
	"slipway.dev/slipway/internal/plan"
	"slipway.dev/slipway/internal/spec"
)

// leaseTime only has to outlast an install: an installed machine has its address on its disk.
const leaseTime = 24 * time.Hour

func (s *Service) answerDHCP(c dhcp.Client) dhcp.Answer {
	s.mu.Lock()
	defer s.mu.Unlock()
	m := s.byMAC[c.MAC]
	if m == nil && c.Netboot {
		m = s.meetStranger(c)
	}
	target := s.boots(m)
	if target == ignored || m.Boot.Mode == spec.BootISO || !m.mayAsk() {
		return dhcp.Answer{}
	}
	var answer dhcp.Answer
	if m.Boot.Mode == spec.BootDHCP {
		answer.Lease = lease(m.Machine)
	}
	s.doubtLease(m, answer.Lease, c)
	if !c.Netboot {
		return answer
	}
	if target == disk {
		s.sight(m, sentToDisk)
		return answer
	}
	loader, err := s.loader(m, c)
	if err != nil {
		s.fail(m, err)
		return answer
	}
	answer.Boot = &dhcp.Boot{Loader: m.MAC.Dashed() + "/" + loader, LoaderURL: s.bootURL(m.MAC, loader), ScriptURL: s.bootURL(m.MAC, scriptName), Syslog: s.config.Address}
	if c.IPXE {
		s.sight(m, inIPXE)
	} else {
		s.sight(m, offered)
	}
	return answer
}

// mayAsk bounds the answers to one MAC address. Those to a made-up relay wait for ARP in the socket's
// buffer, and a full buffer would hold up all others.
func (m *machine) mayAsk() bool {
	const perSecond, burst = 10, 30
	if m.asks == nil {
		m.asks = rate.NewLimiter(perSecond, burst)
	}
	return m.asks.Allow()
}

func lease(m spec.Machine) *dhcp.Lease {
	address, _ := m.Address.Prefix()
	return &dhcp.Lease{
		Address: address, Gateway: m.BootGateway(), Hostname: m.Name, Search: m.Network.Search, Time: leaseTime,
		Nameservers: slices.DeleteFunc(slices.Clone(m.Network.Nameservers), netip.Addr.Is6),
	}
}

// doubtLease speaks up if a machine's address may not work where the machine is.
func (s *Service) doubtLease(m *machine, l *dhcp.Lease, c dhcp.Client) {
	switch {
	case l == nil:
	case c.Stage == dhcp.Decline:
		s.fail(m, &plan.Failure{Err: fmt.Errorf("it has found that something else has its address, %s", l.Address.Addr()), Fix: "Give it a free address, switch it off, and apply again."})
	case c.Stage == dhcp.Discover && c.Relay.IsValid() && !l.Address.Contains(c.Relay):
		// No failure, as a link can carry several subnets.
		s.noteOnce(m, fmt.Sprintf("asks through the relay %s, which is not on the subnet of its address, %s", c.Relay, l.Address))
	}
}

// loader names the build of iPXE for a client.
func (s *Service) loader(m *machine, c dhcp.Client) (string, error) {
	uefi := c.Firmware != dhcp.BIOS
	switch have := m.site.installers[m.Arch]; {
	case c.Arch == "":
		return "", &plan.Failure{Err: fmt.Errorf("its firmware is of a kind that Slipway can't boot (DHCP architecture %d)", c.ArchCode), Fix: "Slipway boots 64-bit x86 and Arm machines."}
	case c.Firmware == dhcp.RaspberryPi:
		return "", &plan.Failure{Err: errors.New("it is a Raspberry Pi, whose own loader can't start iPXE"), Fix: "Give it UEFI firmware, or install it by hand and set provision: ssh."}
	case c.Arch != string(m.Arch):
		return "", &plan.Failure{Err: fmt.Errorf("it is an %s machine, and the file says %s", c.Arch, m.Arch), Fix: fmt.Sprintf("Set arch: %s, and give it an image for that.", c.Arch)}
	case have != nil:
		return have.Loader(uefi, m.Boot.IPXE)
	case uefi:
		return cmp.Or(m.Boot.IPXE, "snponly.efi"), nil
	}
	return cmp.Or(m.Boot.IPXE, "undionly.kpxe"), nil
}

const keptStrangers = 256

// meetStranger remembers a machine that is not in the file, as it may be one with a mistyped MAC address.
// It returns nil unless discovery takes the machine on.
func (s *Service) meetStranger(c dhcp.Client) *machine {
	met := Stranger{MAC: c.MAC, LastSeen: time.Now(), Arch: c.Arch, Firmware: string(c.Firmware), UUID: c.UUID}
	if i := slices.IndexFunc(s.strangers, func(known Stranger) bool { return known.MAC == c.MAC }); i >= 0 {
		s.strangers[i] = met
	} else {
		s.strangers = append(s.strangers[max(0, len(s.strangers)+1-keptStrangers):], met)
		if s.discovery == nil {
			s.sayOfStranger("%s wants to netboot, and gets no answer: no machine in the file boots with that MAC address", c.MAC)
		}
	}
	if s.discovery == nil || s.otherPorts[c.MAC] {
		return nil
	}
	return s.adopt(c)
}

func (s *Service) bootURL(id mac.Addr, name string) string {
	return fmt.Sprintf("http://%s/ipxe/%s/%s", s.at(s.config.Ports.HTTP), id.Dashed(), name)
}

func (s *Service) isoURL(m *machine) string {
	return fmt.Sprintf("http://%s/iso/%s/slipway.iso", s.at(s.config.Ports.HTTP), m.MAC.Dashed())
}
