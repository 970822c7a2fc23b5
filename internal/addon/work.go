package addon

import (
	"fmt"
	"slices"

	"helm.sh/helm/v4/pkg/release/common"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
)

// scope is how much of an add-on is to be done. Each includes those before it.
type scope int

const (
	nothing scope = iota
	awaitOnly
	applyObjects
	applyAll
)

// work is what an add-on needs, and why.
type work struct {
	scope     scope
	verb, why string
}

func (s *State) workFor(w *wanted) work {
	r := s.records[w.Name]
	if r == nil {
		return work{applyAll, "install", "it is not installed"}
	}
	release, released := s.releases[types.NamespacedName{Namespace: w.Namespace, Name: w.Name}]
	missing := s.missing[w.Name]
	chartHarmed := w.hasChart() && (release.status != common.StatusDeployed || release.revision != r.Release.Revision)
	todo := work{scope: applyObjects}
	if r.ChartDigest != w.chartDigest(r) || r.Released != w.hasChart() || chartHarmed || r.Removing ||
		slices.ContainsFunc(missing, func(e entry) bool { return e.Part.ofChart() }) {
		todo.scope = applyAll
	}
	switch {
	case r.Removing:
		todo.verb, todo.why = "install", "its removal was begun, and it is in the file again"
	case r.unfinished():
		todo.verb, todo.why = "repair", "an earlier run did not finish it"
	case r.ChartDigest != w.chartDigest(r) || r.ObjectsDigest != w.objectsDigest(r):
		todo.verb, todo.why = "upgrade", "it differs from the file"
	case chartHarmed && !released:
		todo.verb, todo.why = "repair", "its Helm release is gone"
	case chartHarmed:
		todo.verb, todo.why = "repair", fmt.Sprintf("its Helm release was changed, and is %s at revision %d", release.status, release.revision)
	case len(missing) > 0:
		todo.verb, todo.why = "repair", "some of its objects are gone"
	case !r.Ready && slices.ContainsFunc(r.Objects, entry.runsOnce):
		// One that failed may have been deleted since, so that it can run again.
		if slices.ContainsFunc(r.Objects, func(e entry) bool { return e.runsOnce() && e.Part.ofChart() }) {
			todo.scope = applyAll
		}
		todo.verb, todo.why = "repair", "it has not been seen ready"
	case !r.Ready:
		return work{awaitOnly, "wait for", "it has not been seen ready"}
	default:
		return work{}
	}
	return todo
}

// known gives the parts that are to be applied and are at hand.
func (w *wanted) known(todo scope) map[part][]*unstructured.Unstructured {
	parts := map[part][]*unstructured.Unstructured{}
	if todo < applyObjects {
		return parts
	}
	parts[partBefore] = w.before
	if objects, whole := w.objects(); whole {
		parts[partObjects] = objects
	}
	switch {
	case w.preview != nil:
		parts[partCRDs], parts[partTemplates] = w.preview.crds, w.preview.objects
	case !w.hasChart():
		parts[partCRDs], parts[partTemplates] = nil, nil
	}
	return parts
}

var partOrder = []part{partBefore, partCRDs, partTemplates, partObjects}
