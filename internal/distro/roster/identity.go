package roster

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"slipway.dev/slipway/internal/plan"
	"slipway.dev/slipway/internal/survey"
)

// readIdentity makes sure that all machines speak of one cluster.
func (r *Roster) readIdentity() bool {
	var first *survey.Machine
	for _, m := range r.survey.Where(func(m *survey.Machine) bool { return m.Facts.Founding != nil }) {
		if r.Record == nil {
			r.Record, first = m.Facts.Founding, m
		} else if m.Facts.Founding.Digest != r.Record.Digest {
			r.refuse(m.Name, "founding", fmt.Sprintf("its founding record differs from that of %s", first.Name), mixedFix)
			return false
		}
	}
	mixed := MixedClusters(r.survey.Reached())
	r.Findings = append(r.Findings, mixed...)
	return len(mixed) == 0
}

const mixedFix = "Check their addresses. To reset those of one cluster, use a file that lists only them."

// MixedClusters finds machines that have the cluster's name in common, but not its ID.
func MixedClusters(machines []*survey.Machine) []plan.Finding {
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
