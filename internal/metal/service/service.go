// Package service is the boot service: it answers firmware, iPXE and installers, and drives BMCs.
// It installs nothing by itself: every install is a request. A local service has one cluster, and
// the stack's, which is shared, has any number.
package service

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"slipway.dev/slipway/internal/artifact"
	"slipway.dev/slipway/internal/installer/wire"
	"slipway.dev/slipway/internal/metal/control"
	"slipway.dev/slipway/internal/spec"
)

// Options describe a local Service.
type Options struct {
	Cluster *spec.Cluster
	// Dir holds the service's authority and its records.
	Dir   string
	Cache *artifact.Cache
	// Log, if set, gets all that happens, under the machine's name or under none.
	Log func(machine, line string)
	// Standalone is for slipway serve, which must be ready for any machine.
	Standalone bool
	// Discovery, if set, makes it netboot machines that are not in the file.
	Discovery *Discovery
}

// SharedOptions describe the stack's Service.
type SharedOptions struct {
	// Address is where machines reach it. It need not be on this host yet, or ever.
	Address netip.Addr
	// Interface is where it hears DHCP. Default: the one whose network contains Address.
	Interface      string
	Ports          spec.BootPorts
	TrustedProxies []netip.Prefix
	// OffHost means that it runs in a pod's network, where DHCP comes only from relays.
	OffHost bool
	// Authority is from [NewAuthority], and the same for all replicas.
	Authority []byte
	Store     Store
	// Log, if set, gets all that happens. Either name may be empty. It must not block, or call the service.
	Log func(cluster, machine, line string)
}

// Service is a boot service. It opens no port until it is asked to.
type Service struct {
	config SharedOptions
	// local is the one cluster of a local service, and nil in a shared one.
	local      *site
	dir        string
	standalone bool
	discovery  *Discovery
	pace       pace
	counters   counters
	// gossip bounds the lines about strangers, whose MAC addresses cost nothing to make up.
	gossip *rate.Limiter

	listen  func() error
	opening sync.Mutex // guards opened
	opened  map[string]bool
	loading sync.Mutex
	rival   rival

	// life ends first. stopped follows at once, but in a hand-over only after the reply.
	life, stopped context.Context
	cancel, stop  context.CancelCauseFunc
	loops         sync.WaitGroup

	mu sync.Mutex // guards what follows, and all stocks, states and sessions
	roster
	loaded    bool
	listening bool
	authority *authority
	// sessions are by the digest of their token.
	sessions  map[string]*session
	requests  map[*request]bool
	strangers []Stranger // the latest that tried to netboot
}

// pace is how long the service waits for things. Tests shorten it.
type pace struct {
	// check is how often a wait looks at its machine.
	check time.Duration
	// quiet is how long a live installer may say nothing, and lost is when one is given up.
	quiet, lost time.Duration
	// again is the pause before the stack or the store is asked again.
	again time.Duration
}

func newService(config SharedOptions) *Service {
	s := &Service{
		config: config, pace: pace{check: 100 * time.Millisecond, quiet: wire.PollTime + 10*time.Second, lost: 3 * time.Minute, again: 2 * time.Second},
		gossip: rate.NewLimiter(1, keptStrangers), roster: newRoster(), opened: map[string]bool{}, sessions: map[string]*session{}, requests: map[*request]bool{},
	}
	s.life, s.cancel = context.WithCancelCause(context.Background())
	s.stopped, s.stop = context.WithCancelCause(context.Background())
	return s
}

// New makes a local service, and reads its records. It contacts nothing and writes nothing.
func New(o Options) (*Service, error) {
	boot := o.Cluster.Boot
	s := newService(SharedOptions{Address: boot.Address, Ports: boot.Ports, TrustedProxies: boot.TrustedProxies, Store: folder(o.Dir)})
	if o.Log != nil {
		s.config.Log = func(_, machine, line string) { o.Log(machine, line) }
	}
	s.dir, s.standalone, s.discovery, s.loaded = o.Dir, o.Standalone, o.Discovery, true
	s.listen = sync.OnceValue(s.openLocalPorts)
	s.local = s.addSite(Served{Name: o.Cluster.Name, Cluster: o.Cluster, Cache: o.Cache})
	for _, given := range o.Cluster.Machines {
		m := &machine{Machine: given, site: s.local, state: &state{}}
		if m.Provision == spec.ProvisionInstall {
			var err error
			if m.record, err = ReadRecord(o.Dir, given); err != nil {
				return nil, err
			}
		}
		s.add(m)
	}
	return s, nil
}

// NewShared makes a service with no cluster. [Service.Load] gives it some, and the request Listen
// opens its ports; if that fails, it can be sent again.
func NewShared(o SharedOptions) (*Service, error) {
	if !o.Address.Is4() || o.Address.IsUnspecified() || o.Store == nil {
		return nil, errors.New("a shared boot service needs an IPv4 address and a store")
	}
	s := newService(o)
	s.standalone, s.listen = true, s.openSharedPorts
	var err error
	if s.authority, err = parseAuthority(o.Authority, o.Address); err != nil {
		return nil, fmt.Errorf("read the boot service's authority: %w", err)
	}
	return s, nil
}

func (s *Service) shared() bool { return s.local == nil }

// Stopped is done when the service has been closed, has handed over, has found that a stack serves
// its cluster, or has lost a port.
func (s *Service) Stopped() context.Context { return s.stopped }

func (s *Service) end(cause error) {
	s.cancel(cause)
	s.stop(context.Cause(s.life))
}

// Close closes the ports. Installers stay where they are, and poll until a service returns. Those
// of a shared service go on with their jobs.
func (s *Service) Close() error {
	if s.shared() {
		s.end(control.LeaderGone(nil))
	}
	s.end(nil)
	s.awaitLoops()
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, at := range s.sites {
		for _, image := range at.isos {
			_ = image.Close() // it was only read
		}
	}
	return nil
}

// spawn runs a loop that ends with the service's life, unless that is over. The caller holds the lock.
func (s *Service) spawn(loop func()) (started bool) {
	if started = s.life.Err() == nil; started {
		s.loops.Go(loop)
	}
	return started
}

// awaitLoops is called once the service's life is over.
func (s *Service) awaitLoops() {
	s.locked(func() {}) // no spawn is under way after this
	s.loops.Wait()
}

// pause reports whether the service still lives after it.
func (s *Service) pause(d time.Duration) bool {
	select {
	case <-s.life.Done():
	case <-time.After(d):
	}
	return s.life.Err() == nil
}

// locked runs f under the service's lock. f must not block.
func (s *Service) locked(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
}
