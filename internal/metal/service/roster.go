package service

import (
	"net/netip"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"slipway.dev/slipway/internal/bmc"
	"slipway.dev/slipway/internal/installer/wire"
	"slipway.dev/slipway/internal/mac"
	"slipway.dev/slipway/internal/metal/control"
	"slipway.dev/slipway/internal/spec"
)

// roster is all that the service answers. Load replaces it whole.
type roster struct {
	sites map[string]*site
	byMAC map[mac.Addr]*machine
	byIP  map[netip.Addr]*machine
	// otherPorts are the MAC addresses in the files with which nothing boots.
	otherPorts map[mac.Addr]bool
}

// site is one revision of a cluster. Only its stock changes, so a request reads the rest with no lock.
type site struct {
	Served
	*stock
	byName  map[string]*machine
	refused map[string]string
}

// machine is one revision of a machine of a file, an adopted one, or one that discovery has found.
// Only its state changes, which all revisions with one MAC address share.
type machine struct {
	spec.Machine
	site *site
	// adopted means that it gets a lease, and nothing else.
	adopted, stranger bool
	*state
}

type state struct {
	// writing is held from reading the record until its change is stored. It comes before the service's lock.
	writing sync.Mutex
	record  control.Record
	// dropped means that the machine is no longer served, and its record may be another's.
	dropped bool

	watch   *watch // the request that is working on it
	session *session
	asks    *rate.Limiter
	// sending counts its requests whose bodies are on their way.
	sending int
	// intent is that of its latest install, which may have ended.
	intent *intent
	seen   sighting
	tail   []string
	// retired is the token of the session before this one. If that returns, two machines have one MAC.
	retired string
	// expected is until when it gets the installer with no request, as another replica has woken it.
	expected time.Time

	hardware *wire.Hardware
	power    bmc.Power
	powerAt  time.Time
}

func newRoster() roster {
	return roster{sites: map[string]*site{}, byMAC: map[mac.Addr]*machine{}, byIP: map[netip.Addr]*machine{}, otherPorts: map[mac.Addr]bool{}}
}

func (r roster) addSite(served Served) *site {
	r.sites[served.Name] = &site{Served: served, stock: newStock(), byName: map[string]*machine{}, refused: map[string]string{}}
	return r.sites[served.Name]
}

func (r roster) add(m *machine) {
	if !m.adopted {
		m.site.byName[m.Name] = m
	}
	for _, port := range ports(m.Machine) {
		r.otherPorts[port] = true
	}
	if m.answered() {
		r.byMAC[m.MAC] = m
		if ip, ok := m.Address.IP(); ok {
			r.byIP[ip] = m
		}
	}
}

// installable gives the machine that an installer may claim to be, or nil.
func (r roster) installable(id mac.Addr) *machine {
	if m := r.byMAC[id]; m != nil && !m.adopted {
		return m
	}
	return nil
}

func ports(m spec.Machine) []mac.Addr {
	all := append([]mac.Addr{m.MAC}, m.Network.Bond.Members...)
	for _, i := range m.Network.Interfaces {
		all = append(append(all, i.MAC), i.Bond.Members...)
	}
	return all
}

func (at *site) anyMachine(match func(spec.Machine) bool) bool {
	return slices.ContainsFunc(at.Cluster.Metal(), match)
}

// answered is false of a machine that is known only for its BMC.
func (m *machine) answered() bool { return m.adopted || m.Provision == spec.ProvisionInstall }

func (m *machine) settings() string { return control.Settings(m.site.Cluster, m.Machine) }

func (m *machine) bootLimit() time.Duration { return time.Duration(m.site.Cluster.Timeouts.Boot) }

// doing is the verb of the request that is working on it, if any.
func (m *machine) doing() control.Verb {
	if m.watch == nil {
		return ""
	}
	return m.watch.verb
}
