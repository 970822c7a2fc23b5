package survey

import (
	"context"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"sync"
	"time"

	"slipway.dev/slipway/internal/op"
	"slipway.dev/slipway/internal/spec"
)

// Blocked is a port of one machine that another can't reach.
type Blocked struct {
	From, To string
	Port     uint16
	Outcome  op.Reachability
}

// Endpoint is what was found at the API address before the cluster exists.
type Endpoint struct {
	// MAC is of whoever answers for the address on the segment.
	MAC string
	// Kubernetes means that an API server answers there.
	Kubernetes bool
	// Err is why the probe could not tell.
	Err error
}

// reachTimeout allows for two lost SYNs.
const reachTimeout = 3500 * time.Millisecond

// Probe tests the network that fresh machines will need. With none, it does nothing.
func (s *Survey) Probe(ctx context.Context, c *spec.Cluster) {
	// A listener of ours could take a port from under another run.
	if s.First(func(m *Machine) bool { return m.Facts.Lock != nil }) != nil || s.First((*Machine).Fresh) == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	placed := s.Where(func(m *Machine) bool { return m.Place.Problem == "" })
	var endpoint Endpoint
	var wg sync.WaitGroup
	if i := slices.IndexFunc(placed, (*Machine).IsControlPlane); i >= 0 && !slices.ContainsFunc(placed, func(m *Machine) bool { return !m.Fresh() }) {
		wg.Go(func() { endpoint = probeEndpoint(ctx, c, placed[i]) })
	}
	s.Blocked = probePorts(ctx, c, placed)
	wg.Wait()
	s.Endpoint = endpoint
}

// HostPort is the endpoint as host:port.
func HostPort(e spec.Endpoint) string {
	return net.JoinHostPort(e.Address.String(), strconv.Itoa(int(e.Port)))
}

func probeEndpoint(ctx context.Context, c *spec.Cluster, from *Machine) Endpoint {
	var e Endpoint
	if !OnSegment(c.Endpoint.VIP) {
		greeting, err := op.Ask(ctx, from.Link, op.Greet{Address: HostPort(c.Endpoint)})
		e.Kubernetes, e.Err = greeting.Kubernetes, err
	} else if from.Place.VIPInterface != "" {
		e.MAC, e.Err = op.Ask(ctx, from.Link, op.WhoHas{Interface: from.Place.VIPInterface, Address: c.Endpoint.VIP.Address})
	}
	return e
}

// portsNeeded lists the ports of to that from must reach, and that should be open now.
func portsNeeded(c *spec.Cluster, from, to *Machine) []uint16 {
	if from == to || !from.Fresh() && !to.Fresh() {
		return nil
	}
	var ports []uint16
	if to.IsControlPlane() && from.IsControlPlane() && (to.Fresh() || to.EtcdHealthy()) {
		ports = append(ports, op.EtcdClientPort, op.EtcdPeerPort)
	}
	if to.IsControlPlane() && (to.Fresh() || to.Facts.APIReady) {
		ports = append(ports, op.APIPort)
	}
	// k3s reaches an agent's kubelet through a tunnel that the agent opens; only metrics-server goes to the port.
	needsKubelet := !slices.Contains(c.K3s.Disable, spec.K3sMetricsServer)
	if needsKubelet && from.IsControlPlane() && (to.Fresh() || to.Facts.Member.Joined && to.Facts.Units[KubeletUnit(c, to.Machine)].Active) {
		ports = append(ports, op.KubeletPort)
	}
	return ports
}

func probePorts(ctx context.Context, c *spec.Cluster, machines []*Machine) []Blocked {
	fresh := slices.DeleteFunc(slices.Clone(machines), func(m *Machine) bool { return !m.Fresh() })
	controlPlanes := slices.DeleteFunc(slices.Clone(machines), func(m *Machine) bool { return !m.IsControlPlane() })
	Each(fresh, func(m *Machine) {
		ports := []uint16{op.KubeletPort}
		if m.IsControlPlane() {
			ports = append(ports, op.APIPort)
		}
		if m.IsControlPlane() && c.K3s.Datastore != spec.SQLite {
			ports = append(ports, op.EtcdClientPort, op.EtcdPeerPort)
		}
		m.Err = op.Tell(ctx, m.Link, op.Listen{Ports: ports})
	})
	defer Each(fresh, func(m *Machine) { _ = op.Tell(ctx, m.Link, op.Listen{}) })

	var mu sync.Mutex
	found := map[*Machine][]Blocked{}
	failed := map[*Machine]error{}
	Each(machines, func(from *Machine) {
		// Workers have no need of each other's ports, which keeps the work linear.
		targets := controlPlanes
		if from.IsControlPlane() {
			targets = machines
		}
		blocked, err := reachAll(ctx, c, from, targets)
		mu.Lock()
		defer mu.Unlock()
		found[from], failed[from] = blocked, err
	})

	var all []Blocked
	for _, m := range machines {
		all = append(all, found[m]...)
		if m.Err == nil {
			m.Err = failed[m]
		}
	}
	return all
}

func reachAll(ctx context.Context, c *spec.Cluster, from *Machine, targets []*Machine) ([]Blocked, error) {
	request := op.Reach{Timeout: reachTimeout}
	var tries []Blocked
	for _, to := range targets {
		for _, port := range portsNeeded(c, from, to) {
			if to.Err == nil {
				request.Targets = append(request.Targets, netip.AddrPortFrom(to.Place.NodeIPs[0], port))
				tries = append(tries, Blocked{From: from.Name, To: to.Name, Port: port})
			}
		}
	}
	if len(tries) == 0 {
		return nil, nil
	}
	outcomes, err := op.Ask(ctx, from.Link, request)
	var blocked []Blocked
	for i, outcome := range outcomes {
		if outcome != op.Open {
			tries[i].Outcome = outcome
			blocked = append(blocked, tries[i])
		}
	}
	return blocked, err
}
