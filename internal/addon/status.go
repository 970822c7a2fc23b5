package addon

import (
	"cmp"
	"context"
	"maps"
	"slices"
)

// Status is an add-on's state. Its JSON form is a public format.
type Status struct {
	Name string `json:"name"`
	// Version is a provider's, or else the chart's.
	Version string `json:"version,omitempty"`
	State   Health `json:"state"`
	// Left means that the cluster file no longer has it.
	Left bool `json:"left,omitempty"`
	// Ready and Wanted count its pods.
	Ready  int32 `json:"ready"`
	Wanted int32 `json:"wanted"`
}

// Health is how far an add-on is.
type Health string

// The states of an add-on.
const (
	Ready    Health = "ready"
	NotReady Health = "not-ready"
	// Incomplete means that a run did not finish it, or that some of its objects are gone.
	Incomplete   Health = "incomplete"
	NotInstalled Health = "not-installed"
)

// Counted gives the Status of what is only known by its pods.
func Counted(name string, ready, wanted int32) Status {
	if ready < wanted {
		return Status{Name: name, State: NotReady, Ready: ready, Wanted: wanted}
	}
	return Status{Name: name, State: Ready, Ready: ready, Wanted: wanted}
}

// Statuses lists the installed add-ons, and then the others of set, which may be nil.
func (s *State) Statuses(ctx context.Context, set *Set) (all []Status) {
	for _, name := range slices.Sorted(maps.Keys(s.records)) {
		r := s.records[name]
		var ready, wanted int32
		for _, e := range r.Objects {
			has, wants := s.client.Pods(ctx, e.Ref)
			ready, wanted = ready+has, wanted+wants
		}
		status := Counted(name, ready, wanted)
		status.Version, status.Left = cmp.Or(r.Version, r.Release.Version), set != nil && set.find(name) == nil
		switch {
		case r.Removing || r.unfinished() || len(s.missing[name]) > 0:
			status.State = Incomplete
		case !r.Ready && wanted == 0:
			status.State = NotReady
		}
		all = append(all, status)
	}
	if set != nil {
		for _, w := range set.addons {
			if s.records[w.Name] == nil {
				all = append(all, Status{Name: w.Name, State: NotInstalled})
			}
		}
	}
	return all
}
