package distrotest

import (
	"errors"
	"fmt"

	"slipway.dev/slipway/internal/survey"
)

// store is the data in a cluster's etcd, to which a client writes after every step.
type store struct {
	// origin is the digest of the founding record that the first data was made from.
	origin string
	logs   map[string]log
	// acknowledged counts the writes that a quorum has taken, and backup those that a founder starts with.
	acknowledged, backup int
}

// log is how many writes a member has on its disk.
type log int

// found gives a machine the data of a first member.
func (s *store) found(m *survey.Machine) error {
	switch record := m.Facts.Founding; {
	case record == nil:
		return fmt.Errorf("%s founds with no record", m.Name)
	case s.origin != "" && s.origin != record.Digest:
		return fmt.Errorf("%s founds a second cluster", m.Name)
	case int(s.logs[m.Name]) > s.backup:
		return fmt.Errorf("the data of %s is made anew", m.Name)
	}
	s.origin, s.logs[m.Name] = m.Facts.Founding.Digest, log(s.backup)
	return nil
}

// write does nothing without a quorum. A leader has the longest log of its quorum, and the others take that.
func (s *store) write(now *survey.Survey) error {
	var quorum []string
	var longest log
	for _, m := range now.ControlPlanes() {
		if m.EtcdHealthy() {
			quorum, longest = append(quorum, m.Name), max(longest, s.logs[m.Name])
		}
	}
	if len(quorum) == 0 {
		return nil
	}
	if int(longest) < s.acknowledged {
		return errors.New("the quorum lacks an acknowledged write")
	}
	s.acknowledged++
	for _, name := range quorum {
		s.logs[name] = log(s.acknowledged)
	}
	return nil
}
