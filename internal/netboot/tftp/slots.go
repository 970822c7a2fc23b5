package tftp

import (
	"net/netip"
	"sync"
)

// A request beyond these is ignored, so its client asks again.
const (
	maxTransfers = 1024
	maxPerClient = 64
)

// slot is one transfer. It includes the request, since firmware may use one port for several in a row.
type slot struct {
	client  netip.AddrPort
	request request
}

// slots are the transfers under way.
type slots struct {
	mu        sync.Mutex
	taken     map[slot]bool
	perClient map[netip.Addr]int
}

func newSlots() *slots { return &slots{taken: map[slot]bool{}, perClient: map[netip.Addr]int{}} }

// take reports false for a repeated request, and when there is no room.
func (s *slots) take(id slot) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.taken[id] || len(s.taken) >= maxTransfers || s.perClient[id.client.Addr()] >= maxPerClient {
		return false
	}
	s.taken[id] = true
	s.perClient[id.client.Addr()]++
	return true
}

func (s *slots) free(id slot) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.taken, id)
	if s.perClient[id.client.Addr()]--; s.perClient[id.client.Addr()] == 0 {
		delete(s.perClient, id.client.Addr())
	}
}
