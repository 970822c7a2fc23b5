package distrotest

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"slipway.dev/slipway/internal/distro/roster"
	"slipway.dev/slipway/internal/op"
	"slipway.dev/slipway/internal/plan"
	"slipway.dev/slipway/internal/survey"
)

// run is one plan on its way. Its steps begin and end in a random order that their needs allow.
type run struct {
	*world
	perform func(plan.Step)
	// A step that is lost has acted, but the run does not know.
	begun, done, lost map[plan.ID]bool
	// record is the founding record that this run writes.
	record *op.Founding
	quorum roster.Quorum
}

// needQuorum are the steps that wait until etcd has one, as do all that belong to no machine.
var needQuorum = []string{"etcd", "api", "learner", "node", "cordon", "drain", "uncordon", "leave"}

func key(s plan.Step) string { return path.Base(string(s.ID)) }

// run strikes with f, unless that is empty, as a random step begins. It gives the steps that did not end.
func (w *world) run(p *plan.Plan, f fault) (left []plan.ID) {
	r := &run{world: w, perform: w.Performer(w.t, w.Fleet), begun: map[plan.ID]bool{}, done: map[plan.ID]bool{}, lost: map[plan.ID]bool{}, record: w.recordOf(p)}
	w.note("[a run]")
	var at plan.ID
	if f != "" && len(p.Steps) > 0 {
		at = p.Steps[w.random.IntN(len(p.Steps))].ID
	}
	for r.look(); w.holdsLock(); {
		able := slices.DeleteFunc(slices.Clone(p.Steps), func(s plan.Step) bool { return !r.canGoOn(s) })
		if len(able) == 0 {
			break
		}
		s := able[w.random.IntN(len(able))]
		r.advance(s)
		if s.ID == at && !r.done[s.ID] {
			at = ""
			if r.cutOff(p, f, s); f == killed {
				break
			}
		}
	}
	if w.fault == droppedSSH && w.victim != nil {
		w.heal() // the next run logs in again
	}
	for _, s := range p.Steps {
		if !r.done[s.ID] {
			left = append(left, s.ID)
		}
	}
	return left
}

// look follows each change: the client writes, and the steps see etcd as it is now.
func (r *run) look() {
	now := r.Survey()
	r.check(r.store.write(now))
	r.quorum = roster.Surveyed(now.ControlPlanes())
}

// recordOf is a copy that the plan's survey found and that the plan keeps, or else a new record.
func (w *world) recordOf(p *plan.Plan) *op.Founding {
	holder := w.Survey().First(func(m *survey.Machine) bool { return m.Facts.Founding != nil && IDs(p, m.Name+"/aside") == "" })
	if holder != nil {
		return holder.Facts.Founding
	}
	record := w.Record()
	record.Digest = fmt.Sprint(w.random.Uint64())
	return record
}

// holdsLock reports whether a run is in touch with a majority of the file's control planes.
func (w *world) holdsLock() bool {
	lost := w.victim != nil && w.fault != fullDisk && w.victim.IsControlPlane() && w.M(w.victim.Name) != nil
	return !lost || len(w.Cluster.ControlPlanes()) > 2
}

func (w *world) machine(name string) *survey.Machine {
	if i := slices.IndexFunc(w.Leaving, func(m *survey.Machine) bool { return m.Name == name }); i >= 0 {
		return w.Leaving[i]
	}
	return w.M(name)
}

// canGoOn has the checks that the steps themselves make just before they act.
func (r *run) canGoOn(s plan.Step) bool {
	if r.done[s.ID] || r.lost[s.ID] || slices.ContainsFunc(s.Needs, func(id plan.ID) bool { return !r.done[id] }) {
		return false
	}
	m, quorum := r.machine(s.Machine), r.quorum
	switch {
	case m == nil:
		return quorum.Members != nil || strings.HasPrefix(string(s.ID), "fetch-")
	case m == r.victim && (r.M(m.Name) != nil || key(s) == "reset"):
		return false // only the others' part in a machine's removal can do without it
	case key(s) == "leave":
		member, _ := quorum.Member(m)
		_, err := quorum.Without(member.ID)
		return err == nil
	case key(s) == "k3s" && m.IsControlPlane() && !m.Facts.EtcdData && r.Members != nil:
		return quorum.Members != nil // it joins as it starts
	case key(s) == "upgrade" && m.IsControlPlane() && !r.begun[s.ID]:
		return quorum.Members == nil || quorum.Spares(m) == nil
	}
	return quorum.Members != nil || !slices.Contains(needQuorum, key(s))
}

// advance begins a step, or ends it. Neither may cost etcd a quorum that it had, unless it has one member.
func (r *run) advance(s plan.Step) {
	m, before := r.machine(s.Machine), r.quorum
	if r.begun[s.ID] {
		r.end(s, m)
	} else if r.begun[s.ID] = true; key(s) == "upgrade" {
		r.note("(%s)", s.ID)
		r.Begin(r.t, r.Fleet, m.Name)
		r.setRunning(m, false)
	} else {
		return
	}
	if r.look(); len(before.Members) > 1 && r.quorum.Members == nil {
		r.check(fmt.Errorf("%s has cost etcd its quorum", s.ID))
	}
}

func (r *run) end(s plan.Step, m *survey.Machine) {
	r.note("%s", s.ID)
	r.done[s.ID] = true
	if m != nil && r.M(m.Name) == nil {
		r.retire(s, m)
		return
	}
	// k3s's first server makes its data as it starts.
	founds := key(s) == "seed" || key(s) == "restore" || key(s) == "k3s" && m.IsControlPlane() && r.Members == nil && !m.Facts.EtcdData
	r.perform(s)
	switch {
	case founds:
		r.check(r.store.found(m))
	case key(s) == "record":
		m.Facts.Founding = &op.Founding{Version: op.FoundingVersion, Cluster: r.record.Cluster, ID: r.record.ID, Digest: r.record.Digest, Founders: m.Facts.Founding.Founders}
	case key(s) == "aside":
		delete(r.store.logs, m.Name)
	case key(s) == "upgrade":
		r.setRunning(m, true)
	}
}

// retire is a step of a machine that has left the file.
func (r *run) retire(s plan.Step, m *survey.Machine) {
	switch key(s) {
	case "leave":
		r.RemoveMember(m.Name)
	case "reset":
		m.Facts.Member, m.Facts.Founding, m.Facts.EtcdData = op.Member{}, nil, false
		r.setRunning(m, false)
		delete(r.store.logs, m.Name)
	case "node":
		delete(r.Nodes, m.Name)
	}
}

// cutOff strikes the machine of s, or any. A step under way there may have acted, though its answer is lost.
func (r *run) cutOff(p *plan.Plan, f fault, s plan.Step) {
	victim := r.machine(s.Machine)
	if all := slices.Concat(r.Machines, r.Leaving); victim == nil || r.random.IntN(2) == 0 {
		victim = all[r.random.IntN(len(all))]
	}
	for _, s := range p.Steps {
		hit := f == killed || f != fullDisk && s.Machine == victim.Name
		if hit && r.begun[s.ID] && r.random.IntN(2) == 0 && r.canGoOn(s) {
			r.end(s, r.machine(s.Machine))
			r.done[s.ID], r.lost[s.ID] = false, true
			r.look()
		}
	}
	r.strike(f, victim)
	r.look()
}
