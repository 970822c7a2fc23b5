package election

import (
	"context"
	"errors"
	"math/rand/v2"
	"net/http"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"slipway.dev/slipway/internal/node/kube"
)

// world is an API server and the machines around it, in a synctest bubble's time.
type world struct {
	t        *testing.T
	machines []*machine
	running  sync.WaitGroup

	mu     sync.Mutex
	random *rand.Rand
	// history is every state of the Lease. A deleted one is zero.
	history []revision
	// A message takes up to delay, a read is up to stale old, and lost is the share of lost answers.
	delay, stale time.Duration
	lost         float64
}

type revision struct {
	kube.Lease
	at time.Time
}

// machine is one candidate's Store and Prize.
type machine struct {
	*world
	name string
	stop context.CancelFunc

	cutUntil, frozenUntil, holdsUntil time.Time
	dead, cannotHold                  bool
}

// simulate runs a scenario on three machines for each of many seeds. Two holders fail it at once.
func simulate(t *testing.T, scenario func(*world)) {
	free := kube.Lease{Meta: kube.Meta{Name: "lease", UID: "first", ResourceVersion: "0"}}
	for seed := range uint64(40) {
		t.Run(strconv.FormatUint(seed, 10), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w := &world{t: t, random: rand.New(rand.NewPCG(seed, 0)), history: []revision{{Lease: free}}, delay: 50 * time.Millisecond, stale: 50 * time.Millisecond}
				t.Cleanup(w.running.Wait)
				for _, name := range []string{"a", "b", "c"} {
					w.machines = append(w.machines, &machine{world: w, name: name})
				}
				for _, m := range w.machines {
					m.start()
				}
				time.Sleep(2*time.Second + w.upTo(time.Second))
				scenario(w)
			})
		})
	}
}

func (m *machine) start() {
	var ctx context.Context
	ctx, m.stop = context.WithCancel(m.t.Context())
	c := &Candidate{Name: m.name, Lease: "lease", Store: m, Prize: m, Report: func(error) {}}
	m.running.Go(func() { c.Run(ctx) })
}

func (w *world) do(change func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change()
}

func (w *world) upTo(limit time.Duration) (d time.Duration) {
	w.do(func() { d = time.Duration(w.random.Int64N(int64(limit))) })
	return d
}

// holder waits for a machine other than not to hold the prize.
func (w *world) holder(not *machine, limit time.Duration) (holder *machine) {
	w.t.Helper()
	for end := time.Now().Add(limit); time.Now().Before(end); time.Sleep(10 * time.Millisecond) {
		w.do(func() {
			for _, m := range w.machines {
				if m != not && time.Now().Before(m.holdsUntil) {
					holder = m
				}
			}
		})
		if holder != nil {
			return holder
		}
	}
	w.t.Fatalf("no holder within %s", limit)
	return nil
}

func (w *world) deleteLease() {
	w.do(func() { w.history = append(w.history, revision{at: time.Now()}) })
}

func (m *machine) GetLease(ctx context.Context, _ string) (kube.Lease, error) {
	return m.call(ctx, func() (kube.Lease, error) {
		asOf := time.Now().Add(-time.Duration(m.random.Int64N(int64(m.stale))))
		i := len(m.history) - 1
		for m.history[i].at.After(asOf) {
			i--
		}
		if m.history[i].UID == "" {
			return kube.Lease{}, &kube.Status{Code: http.StatusNotFound}
		}
		return m.history[i].Lease, nil
	})
}

func (m *machine) PutLease(ctx context.Context, l kube.Lease) (kube.Lease, error) {
	return m.call(ctx, func() (kube.Lease, error) {
		current, next := m.history[len(m.history)-1], strconv.Itoa(len(m.history))
		switch {
		case current.UID == "" && l.UID == "":
			// As in Kubernetes, an update creates a missing Lease, whatever version it names.
			l.UID = next
		case l.ResourceVersion != current.ResourceVersion:
			return kube.Lease{}, &kube.Status{Code: http.StatusConflict}
		default:
			l.UID = current.UID
		}
		l.ResourceVersion = next
		m.history = append(m.history, revision{l, time.Now()})
		return l, nil
	})
}

// call carries a request, which may still arrive after its caller has given up.
func (m *machine) call(ctx context.Context, serve func() (kube.Lease, error)) (kube.Lease, error) {
	m.thaw()
	defer m.thaw()
	var lease kube.Lease
	var err error
	answered := make(chan struct{})
	travel := func() (arrived bool) {
		var delay time.Duration
		m.do(func() { delay = m.delay })
		time.Sleep(m.upTo(delay))
		m.do(func() { arrived = !m.dead && !time.Now().Before(m.cutUntil) })
		return arrived
	}
	m.running.Go(func() {
		if !travel() {
			return
		}
		var lost bool
		m.do(func() { lease, err = serve(); lost = m.random.Float64() < m.lost })
		if travel() && !lost {
			close(answered)
		}
	})
	select {
	case <-answered:
		return lease, err
	case <-ctx.Done():
		return kube.Lease{}, ctx.Err()
	}
}

func (m *machine) thaw() {
	var until time.Time
	m.do(func() { until = m.frozenUntil })
	time.Sleep(time.Until(until))
}

// Hold lapses as an address does: after whole seconds, and up to one second late.
func (m *machine) Hold(life time.Duration) error {
	late := m.upTo(time.Second)
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.cannotHold {
		return errors.New("no such interface")
	}
	if life < time.Second {
		m.t.Errorf("a life of %s is none to the kernel, which would keep the address for ever", life)
	}
	for _, other := range m.machines {
		if other != m && time.Now().Before(other.holdsUntil) {
			m.t.Errorf("%s took the prize %s before %s lost it", m.name, time.Until(other.holdsUntil), other.name)
		}
	}
	m.holdsUntil = time.Now().Add(life.Truncate(time.Second) + late)
	return nil
}

func (m *machine) Drop() error {
	m.do(func() { m.holdsUntil = time.Time{} })
	return nil
}
