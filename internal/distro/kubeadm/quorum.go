package kubeadm

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"slipway.dev/slipway/internal/distro/step"
	"slipway.dev/slipway/internal/op"
	"slipway.dev/slipway/internal/plan"
	"slipway.dev/slipway/internal/survey"
)

// quorum is etcd as its members see it.
type quorum struct {
	// members is nil unless some member has a quorum, since only then is the list known to be current.
	members []op.EtcdMember
	// healthy holds the machine of each voter that has a quorum. One that we can't ask doesn't count.
	healthy map[uint64]*survey.Machine
}

func newQuorum(machines []*survey.Machine, view func(*survey.Machine) *op.Etcd) quorum {
	q := quorum{healthy: map[uint64]*survey.Machine{}}
	for _, m := range machines {
		if e := view(m); e != nil && e.Problem == "" {
			q.healthy[e.Self] = m
			if q.members == nil || e.Leader {
				q.members = e.Members
			}
		}
	}
	return q
}

func surveyedQuorum(machines []*survey.Machine) quorum {
	return newQuorum(machines, func(m *survey.Machine) *op.Etcd { return m.Facts.Etcd })
}

// liveQuorum asks again, just before a change of members.
func liveQuorum(ctx context.Context, machines []*survey.Machine) quorum {
	var mu sync.Mutex
	views := map[*survey.Machine]*op.Etcd{}
	survey.Each(machines, func(m *survey.Machine) {
		if e, err := op.Ask(ctx, m.Link, op.EtcdStatus{}); err == nil {
			mu.Lock()
			defer mu.Unlock()
			views[m] = &e
		}
	})
	return newQuorum(machines, func(m *survey.Machine) *op.Etcd { return views[m] })
}

// member finds a machine's entry. A learner that has not started has only its address.
func (q quorum) member(m *survey.Machine) (op.EtcdMember, bool) {
	ips := slices.Concat(m.Place.NodeIPs, m.Facts.Member.NodeIPs)
	for _, member := range q.members {
		if member.Name == m.Name || member.Name == "" && len(ips) > 0 && member.PeerURL == op.PeerURL(ips[0]) {
			return member, true
		}
	}
	return op.EtcdMember{}, false
}

// without is the quorum after a member's removal, or an error if etcd would not survive that.
func (q quorum) without(id uint64) (quorum, error) {
	if q.members == nil {
		return q, errors.New("no etcd member has a quorum")
	}
	rest := quorum{healthy: q.healthy, members: slices.DeleteFunc(slices.Clone(q.members), func(m op.EtcdMember) bool { return m.ID == id })}
	var voters, up int
	for _, m := range rest.members {
		if !m.Learner {
			voters++
			if q.healthy[m.ID] != nil {
				up++
			}
		}
	}
	switch {
	case voters == 0:
		return q, errors.New("it is the last etcd member")
	case up <= voters/2:
		return q, fmt.Errorf("etcd would have %d healthy of %d voters, and needs %d", up, voters, voters/2+1)
	}
	return rest, nil
}

// anyHealthy returns the machine of a healthy voter in the list.
func (q quorum) anyHealthy() *survey.Machine {
	for _, m := range q.members {
		if machine := q.healthy[m.ID]; machine != nil {
			return machine
		}
	}
	return nil
}

// settleTime covers etcd's own refusal of a change within seconds of another, or of an election.
const settleTime = 45 * time.Second

// removeMember checks the quorum afresh before each try.
func removeMember(ctx context.Context, r plan.Reporter, controlPlanes []*survey.Machine, id uint64) error {
	return step.Wait{For: "etcd to be able to spare the member", Timeout: settleTime}.Until(ctx, r, func(ctx context.Context) error {
		rest, err := liveQuorum(ctx, controlPlanes).without(id)
		if err != nil {
			return err
		}
		return op.Tell(ctx, rest.anyHealthy().Link, op.RemoveMember{ID: id})
	})
}
