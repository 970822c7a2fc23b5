package kubeadm

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"slipway.dev/slipway/internal/op"
	"slipway.dev/slipway/internal/plan"
	"slipway.dev/slipway/internal/survey"
)

// entry is how a control plane gets into etcd.
type entry int

const (
	// isMember has its data.
	isMember entry = iota
	// seeds is a founder that has never started.
	seeds
	// joins comes in as a learner.
	joins
)

// state is what the survey means for founding and joining. It is where a second cluster is ruled out.
type state struct {
	survey   *survey.Survey
	replace  map[string]bool
	findings []plan.Finding

	controlPlanes []*survey.Machine
	// record is a copy of the founding record, if any machine has one.
	record *op.Founding
	// founded means that etcd has started somewhere, so that there is no founding any more.
	founded bool
	// established means that the founding was seen through to its end.
	established bool
	quorum      quorum

	entries map[*survey.Machine]entry
	// founders and joiners are in the order in which they enter.
	founders []op.EtcdMember
	joiners  []*survey.Machine
	// stale holds the members that replaced machines left behind.
	stale map[*survey.Machine]op.EtcdMember
}

func (st *state) refuse(machine, check, message, fix string) {
	st.findings = append(st.findings, plan.Finding{Severity: plan.Error, Machine: machine, Check: check, Message: message, Fix: fix})
}

func readState(name string, s *survey.Survey, replace map[string]bool) *state {
	st := &state{
		survey: s, replace: replace, controlPlanes: s.Where((*survey.Machine).IsControlPlane),
		entries: map[*survey.Machine]entry{}, stale: map[*survey.Machine]op.EtcdMember{},
	}
	st.quorum, st.established = surveyedQuorum(st.controlPlanes), s.Established()
	st.founded = s.First(func(m *survey.Machine) bool {
		return m.Facts.EtcdData || m.Facts.Member.EtcdStarted || m.Facts.Member.Joined
	}) != nil
	startOver := fmt.Sprintf("To start over and lose the cluster's data, run: slipway reset --cluster %s", name)
	if !st.readIdentity() {
		return st
	}
	if st.founded {
		st.readFounded(startOver)
	} else {
		st.readUnfounded(startOver)
	}
	return st
}

// readIdentity makes sure that all machines speak of one cluster.
func (st *state) readIdentity() bool {
	var first *survey.Machine
	for _, m := range st.survey.Where(func(m *survey.Machine) bool { return m.Facts.Founding != nil }) {
		if st.record == nil {
			st.record, first = m.Facts.Founding, m
		} else if m.Facts.Founding.Digest != st.record.Digest {
			st.refuse(m.Name, "founding", fmt.Sprintf("its founding record differs from that of %s", first.Name), mixedFix)
			return false
		}
	}
	mixed := mixedClusters(st.survey.Reached())
	st.findings = append(st.findings, mixed...)
	return len(mixed) == 0
}

const mixedFix = "Check their addresses. To reset those of one cluster, use a file that lists only them."

// mixedClusters finds machines that have the cluster's name in common, but not its ID.
func mixedClusters(machines []*survey.Machine) []plan.Finding {
	holders := map[string][]string{}
	for _, m := range machines {
		id := m.Facts.Member.ClusterID
		if record := m.Facts.Founding; record != nil {
			id = cmp.Or(id, record.ID)
		}
		if id != "" {
			holders[id] = append(holders[id], m.Name)
		}
	}
	if len(holders) <= 1 {
		return nil
	}
	var groups []string
	for id, names := range holders {
		groups = append(groups, fmt.Sprintf("%s (%s)", id, strings.Join(names, ", ")))
	}
	slices.Sort(groups)
	return []plan.Finding{{
		Severity: plan.Error, Check: "founding", Fix: mixedFix,
		Message: "the machines belong to different clusters: " + strings.Join(groups, " and "),
	}}
}

func (st *state) readUnfounded(startOver string) {
	for _, m := range st.survey.Machines {
		if m.IsControlPlane() && m.Err != nil {
			st.refuse("", "founding", fmt.Sprintf("a cluster is founded only when every control plane answers, and %s did not", m.Name),
				"It may hold the data of a cluster that exists.")
		}
	}
	if st.record == nil {
		if m := st.survey.First(func(m *survey.Machine) bool { return !m.Fresh() }); m != nil {
			st.refuse(m.Name, "founding", "it belongs to a cluster that none of the control planes is part of", startOver)
		}
		for _, m := range st.controlPlanes {
			st.entries[m] = seeds
			st.founders = append(st.founders, op.EtcdMember{Name: m.Name, PeerURL: op.PeerURL(m.Place.NodeIPs[0])})
		}
		return
	}

	st.founders = foundersOf(st.record)
	st.checkFounders(startOver)
	for _, m := range st.controlPlanes {
		if _, founder := st.record.Founder(m.Name); founder {
			st.entries[m] = seeds
		} else {
			st.entries[m], st.joiners = joins, append(st.joiners, m)
		}
	}
}

// checkFounders refuses to finish a founding without all who began it.
func (st *state) checkFounders(startOver string) {
	for _, f := range st.record.Founders {
		if !slices.ContainsFunc(st.survey.Machines, func(m *survey.Machine) bool {
			return m.Name == f.Name && m.IsControlPlane() && (m.Err != nil || m.Place.NodeIPs[0] == f.Address)
		}) {
			st.refuse("", "founding", fmt.Sprintf("an earlier run began to found the cluster with the control plane %s at %s, which the file no longer has", f.Name, f.Address),
				"Put it back to finish. "+startOver)
		}
	}
}

func foundersOf(record *op.Founding) []op.EtcdMember {
	var members []op.EtcdMember
	for _, f := range record.Founders {
		members = append(members, op.EtcdMember{Name: f.Name, PeerURL: op.PeerURL(f.Address)})
	}
	return members
}

func (st *state) readFounded(startOver string) {
	if st.record != nil {
		st.founders = foundersOf(st.record)
	}
	// The founders are still to bring etcd up, and joiners wait for that.
	founding := st.record != nil && !st.established && st.quorum.members == nil
	if founding {
		st.checkFounders(startOver)
	}
	var resumed, added []*survey.Machine
	for _, m := range st.controlPlanes {
		member, listed := st.quorum.member(m)
		switch {
		case m.Facts.EtcdData && listed && member.Learner, !m.Facts.EtcdData && member.Learner && !member.Started:
			resumed = append(resumed, m)
		case m.Facts.EtcdData && !listed && st.quorum.members != nil:
			st.refuse(m.Name, "etcd", "it has etcd data, but was removed from etcd", fmt.Sprintf("Run slipway reset %s, then apply again.", m.Name))
		case m.Facts.EtcdData:
			st.entries[m] = isMember
		case m.Facts.Member.EtcdStarted || member.Started && (!m.Fresh() || m.Facts.Founding != nil):
			st.refuse(m.Name, "etcd", "its etcd member has lost its data, and must be replaced",
				fmt.Sprintf("Run slipway reset %s, then apply again, and it joins as a new member.", m.Name))
		case m.Facts.Founding != nil && (listed || st.quorum.members == nil):
			st.entries[m] = seeds
		case founding && slices.ContainsFunc(st.founders, func(f op.EtcdMember) bool { return f.Name == m.Name }):
			st.refuse(m.Name, "etcd", "it has lost its founding record, and etcd has no quorum that could replace it", startOver)
		case listed && !st.replace[m.Name]:
			st.refuse(m.Name, "identity", "etcd has a member of this name, but the machine has none of its data",
				fmt.Sprintf("If it was wiped or replaced, run apply with --replace %s: the old member is removed, and it joins anew.", m.Name))
		case listed:
			st.stale[m], added = member, append(added, m)
		default:
			added = append(added, m)
		}
	}
	st.joiners = slices.Concat(resumed, added)
	for _, m := range st.joiners {
		st.entries[m] = joins
	}
	if len(st.joiners) > 0 && !founding {
		st.checkJoin(startOver)
	}
	if !slices.ContainsFunc(st.survey.Machines, func(m *survey.Machine) bool { return m.Facts.EtcdData || m.IsControlPlane() && m.Err != nil }) {
		st.refuse("", "founding", "the machines belong to a cluster, but no control plane has its etcd data", "Slipway never founds a second cluster in its place. "+startOver)
	}
}

// checkJoin demands what etcd itself does of a change of members: that all who stay are healthy.
func (st *state) checkJoin(startOver string) {
	names := strings.Join(survey.Names(st.joiners), ", ")
	if st.quorum.members == nil {
		st.refuse("", "etcd", fmt.Sprintf("%s can't join, because no etcd member has a quorum", names),
			"Bring a majority of the existing control planes back first. "+startOver)
		return
	}
	expected := map[uint64]bool{}
	for _, m := range st.joiners {
		if member, ok := st.quorum.member(m); ok {
			expected[member.ID] = true
		}
	}
	for _, member := range st.quorum.members {
		if st.quorum.healthy[member.ID] == nil && !expected[member.ID] {
			st.refuse("", "etcd", fmt.Sprintf("%s can't join while the etcd member %s is not known to be healthy", names, cmp.Or(member.Name, member.PeerURL)),
				"It must be in the cluster file. Bring it back, or put a new machine in its entry and apply with --replace.")
		}
	}
}

// membersAt is etcd's member list when a control plane first starts.
func (st *state) membersAt(m *survey.Machine) []op.EtcdMember {
	at := slices.Index(st.joiners, m)
	members := slices.Clone(st.founders)
	if st.quorum.members != nil && (at >= 0 || st.record == nil) {
		members = slices.DeleteFunc(slices.Clone(st.quorum.members), func(member op.EtcdMember) bool {
			return slices.ContainsFunc(st.joiners, func(j *survey.Machine) bool {
				own, _ := st.quorum.member(j)
				return own.ID == member.ID
			})
		})
	}
	for _, j := range append(slices.Clone(st.joiners[:at+1]), m) {
		if !slices.ContainsFunc(members, func(member op.EtcdMember) bool { return member.Name == j.Name }) {
			members = append(members, op.EtcdMember{Name: j.Name, PeerURL: op.PeerURL(j.Place.NodeIPs[0])})
		}
	}
	return members
}
