package service

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"slipway.dev/slipway/internal/mac"
	"slipway.dev/slipway/internal/metal/control"
	"slipway.dev/slipway/internal/plan"
	"slipway.dev/slipway/internal/spec"
)

// stage is the last thing that a machine was seen to do, what comes next, and why that might not come.
type stage struct{ did, next, fix string }

var (
	silent = stage{"", "its firmware to netboot",
		"Check that its mac is that of a port on the boot network, that its firmware may netboot there, and that no firewall on this host drops UDP 67."}
	offered = stage{"was offered iPXE", "its firmware to fetch iPXE",
		"It never took up the offer. If the network has a DHCP server of its own, set boot.mode: proxy; if it has none, set dhcp. Check also that no firewall on this host drops UDP 69 or 4011."}
	gotLoader = stage{"fetched iPXE", "iPXE to start",
		"Secure Boot must be off, unless the installer's iPXE is signed. If iPXE hangs on this NIC, try another build in boot.ipxe."}
	inIPXE = stage{"is in iPXE", "iPXE to fetch its script",
		"Check that it can reach boot.address, and that no firewall on this host drops boot.ports.http."}
	gotScript = stage{"fetched its script", "iPXE to load the installer",
		"If iPXE hangs on this NIC, try another build in boot.ipxe."}
	gotInstaller = stage{"fetched the installer", "the installer to start",
		"Its console says what the installer is waiting for. Check its network settings, that the installer has a driver for its NIC, and that no firewall on this host drops boot.ports.https."}
	readISO = stage{"had its ISO read", "the installer to start",
		"The ISO needs UEFI, with Secure Boot off. " + gotInstaller.fix}
	inInstaller = stage{"is in the installer", "the installer's report", "Its console says what the installer is waiting for."}
	sentToDisk  = stage{"netbooted, and was sent on to its disk", "", ""}
)

type sighting struct {
	stage
	at time.Time
}

// sight notes a stage once, however often firmware repeats itself. The caller holds the lock, as for note and fail.
func (s *Service) sight(m *machine, now stage) {
	if m.seen.stage != now || time.Since(m.seen.at) > time.Minute {
		m.seen = sighting{now, time.Now()}
		s.note(m, now.did)
	}
}

// tailLines is how much of a machine's log a failure shows.
const tailLines = 8

// note files a line under its machine.
func (s *Service) note(m *machine, line string) {
	m.tail = append(m.tail[max(0, len(m.tail)+1-tailLines):], line)
	if m.watch != nil {
		m.watch.tell(func(r control.Reporter) { r.Log(line) })
	}
	if s.config.Log != nil {
		s.config.Log(m.site.Name, m.Name, line)
	}
}

// noteOnce is for what each packet of a flood could cause.
func (s *Service) noteOnce(m *machine, line string) {
	if !slices.Contains(m.tail, line) {
		s.note(m, line)
	}
}

// fail ends the request that is working on a machine.
func (s *Service) fail(m *machine, err error) {
	s.noteOnce(m, err.Error())
	if m.watch != nil {
		m.watch.err = cmp.Or(m.watch.err, err)
	}
}

func (s *Service) say(format string, args ...any) {
	if s.config.Log != nil {
		s.config.Log("", "", fmt.Sprintf(format, args...))
	}
}

func (s *Service) sayOfStranger(format string, args ...any) {
	if s.gossip.Allow() {
		s.say(format, args...)
	}
}

// fileLine takes a line from syslog. The installer starts each with its MAC address; iPXE is known by its IP address.
func (s *Service) fileLine(from netip.Addr, text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	m := s.byIP[from]
	if first, rest, _ := strings.Cut(text, " "); strings.Count(first, ":") == 5 {
		if id, err := mac.Parse(first); err == nil {
			m, text = s.byMAC[id], rest
		}
	}
	if m != nil {
		s.note(m, "console: "+text)
	}
}

// stuck is the failure of a machine that has not reached the installer in time. The caller holds the lock.
func (s *Service) stuck(m *machine, waited time.Duration) error {
	err := fmt.Errorf("nothing was heard from %s in %s", m.MAC, waited.Round(time.Second))
	fix := silent.fix
	switch {
	case m.seen.next != "":
		err, fix = fmt.Errorf("it %s, and then nothing for %s", m.seen.did, time.Since(m.seen.at).Round(time.Second)), m.seen.fix
	case m.Boot.Mode == spec.BootISO:
		fix = "Check that its BMC can reach " + s.isoURL(m) + ", or that it boots from its USB stick."
	case len(s.strangers) > 0:
		var latest []mac.Addr
		for _, stranger := range s.strangers[max(0, len(s.strangers)-8):] {
			latest = append(latest, stranger.MAC)
		}
		fix += fmt.Sprintf("\nThese tried to netboot, and are not in the file: %v.", latest)
	}
	return &plan.Failure{Err: err, Log: slices.Clone(m.tail),
		Fix: fmt.Sprintf("%s\nIt was left on. If it is only slow, apply again. To start it anew, switch it off first: slipway power off %s", fix, m.Name)}
}
