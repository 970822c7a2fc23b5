package addon

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"slipway.dev/slipway/internal/addon/api"
	"slipway.dev/slipway/internal/addon/source"
)

// changes says what a step will do. It names values, and never shows one.
func (s *State) changes(w *wanted, todo scope) (lines []string, deletes bool) {
	r, parts := s.records[w.Name], w.known(todo)
	if todo < applyObjects {
		return nil, false
	}
	if r == nil {
		return w.contents(parts), false
	}
	if r.Version != w.Version && w.Stage != User && r.Version != "" {
		lines = append(lines, fmt.Sprintf("version %s → %s", r.Version, w.Version))
	}
	if !slices.Equal(slices.Sorted(slices.Values(r.Needs)), slices.Sorted(slices.Values(w.Needs))) {
		lines = append(lines, "record what it needs")
	}
	if todo == applyAll {
		lines = append(lines, w.chartChanges(r)...)
	}

	var all []api.Ref
	for _, p := range partOrder {
		for _, o := range parts[p] {
			ref := w.ref(o)
			switch e := r.find(ref); {
			case slices.ContainsFunc(all, ref.Same):
			case e == nil || e.Digest == "":
				lines = append(lines, "add "+name(ref, w.Namespace))
			case e.Digest != r.digest(o):
				lines = append(lines, "change "+name(e.Ref, w.Namespace))
			}
			all = append(all, ref)
		}
	}
	for _, e := range r.Objects {
		if _, known := parts[e.Part]; known && !slices.ContainsFunc(all, e.Same) {
			lines, deletes = append(lines, e.fate(w.Namespace)), deletes || !e.Keep
		} else if slices.Contains(s.missing[w.Name], e) {
			lines = append(lines, "put back "+name(e.Ref, w.Namespace))
		}
	}
	if _, known := parts[partTemplates]; todo == applyAll && !known {
		lines = append(lines, "apply the chart's objects, which can't be told yet, and delete those that it has dropped")
	}
	if _, known := parts[partObjects]; !known {
		lines = append(lines, "apply the manifests, which are not at hand yet, and delete what they have dropped")
	}
	return lines, deletes
}

// contents sums up a new add-on.
func (w *wanted) contents(parts map[part][]*unstructured.Unstructured) (lines []string) {
	if w.hasChart() {
		lines = append(lines, fmt.Sprintf("chart %s, in the namespace %s", w.chartText(), w.Namespace))
	}
	for _, place := range w.downloads(false) {
		lines = append(lines, "apply "+place)
	}
	objects, _ := w.objects()
	all := slices.Concat(w.before, parts[partCRDs], parts[partTemplates], objects)
	const most = 12
	counts := map[string]int{}
	for _, o := range all {
		if counts[o.GetKind()]++; len(all) <= most {
			lines = append(lines, "add "+name(w.ref(o), w.Namespace))
		}
	}
	if len(all) > most {
		var kinds []string
		for _, kind := range slices.Sorted(maps.Keys(counts)) {
			kinds = append(kinds, fmt.Sprintf("%d %s", counts[kind], kind))
		}
		lines = append(lines, fmt.Sprintf("add %d objects: %s", len(all), strings.Join(kinds, ", ")))
	}
	return lines
}

func (w *wanted) chartChanges(r *record) (lines []string) {
	was := r.Release
	switch {
	case !w.hasChart() && r.Released:
		return []string{"uninstall the chart " + was.Chart}
	case !w.hasChart():
		return nil
	case was.Revision == 0:
		return []string{"chart " + w.chartText()}
	case was.Origin == w.origin(r):
	case w.chart != nil && w.chart.Name == was.Chart && w.chart.Version != was.Version:
		lines = append(lines, fmt.Sprintf("chart %s %s → %s", was.Chart, was.Version, w.chart.Version))
	case w.chart == nil || w.chart.Name != was.Chart:
		lines = append(lines, fmt.Sprintf("chart %s %s → %s", was.Chart, was.Version, w.chartText()))
	case w.remoteChart():
		lines = append(lines, fmt.Sprintf("chart %s, now from %s", w.chartText(), source.Shown(w.Chart.URL)))
	default:
		lines = append(lines, fmt.Sprintf("chart %s, whose files have changed", w.chartText()))
	}
	now := valueDigests(r, "", w.values)
	for _, path := range slices.Sorted(maps.Keys(now)) {
		if before, had := was.Values[path]; !had {
			lines = append(lines, "set value "+path)
		} else if before != now[path] {
			lines = append(lines, "change value "+path)
		}
	}
	for _, path := range slices.Sorted(maps.Keys(was.Values)) {
		if _, has := now[path]; !has {
			lines = append(lines, "unset value "+path)
		}
	}
	return lines
}

// fate says what becomes of an object that its add-on no longer has.
func (e entry) fate(namespace string) string {
	if e.Keep {
		return "keep " + name(e.Ref, namespace)
	}
	return "delete " + name(e.Ref, namespace)
}

// name leaves out the add-on's own namespace.
func name(r api.Ref, namespace string) string {
	if r.Namespace == "" || r.Namespace == namespace {
		return r.String()
	}
	return fmt.Sprintf("%s in %s", r, r.Namespace)
}
