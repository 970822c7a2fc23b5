package addon

import (
	"context"
	"fmt"
	"maps"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"slipway.dev/slipway/internal/addon/api"
	"slipway.dev/slipway/internal/plan"
)

const (
	// adoptedAnnotation marks an object that was there before a manifest had it.
	adoptedAnnotation = "slipway.dev/adopted"

	// Helm's own marks, so that its commands work on a release.
	helmName      = "meta.helm.sh/release-name"
	helmNamespace = "meta.helm.sh/release-namespace"
	helmPolicy    = "helm.sh/resource-policy"
	managedBy     = "app.kubernetes.io/managed-by"
)

// holdsData reports whether deleting such an object would take the user's data with it.
func holdsData(r api.Ref) bool { return r.Is(api.CRD, api.Namespace, api.Claim, api.Volume) }

// kept reports whether o is never deleted.
func kept(r api.Ref, o *unstructured.Unstructured) bool {
	notes := o.GetAnnotations()
	return holdsData(r) || strings.EqualFold(strings.TrimSpace(notes[helmPolicy]), "keep") || notes[adoptedAnnotation] != ""
}

// claim decides whether the add-on may apply over live, and whether live must then outlast it.
func (j *job) claim(p part, r api.Ref, live *unstructured.Unstructured) (adopted bool, _ error) {
	notes, owner := live.GetAnnotations(), live.GetLabels()[ownerLabel]
	release := notes[helmName]
	refuse := func(whose string) (bool, error) {
		return false, &plan.Failure{
			Err: fmt.Errorf("%s exists already, and %s", name(r, j.Namespace), whose),
			Fix: "Delete it, or have the add-on use another name for it, then apply again.",
		}
	}
	switch e := j.record.find(r); {
	case owner == j.Name:
	case r.Is(api.Namespace) || p == partCRDs && r.Is(api.CRD):
	case owner != "" && (p == partTemplates || release != "") && !kept(r, live):
		return refuse("belongs to the add-on " + owner)
	case owner != "":
	case release != "" && (release != j.Name || notes[helmNamespace] != j.Namespace):
		return refuse("belongs to the Helm release " + release)
	case e != nil && e.Digest != "":
		return e.Keep && !holdsData(r), nil
	case release != "" || holdsData(r):
	case p == partTemplates:
		return refuse("is not this chart's")
	default:
		return true, nil
	}
	return notes[adoptedAnnotation] != "", nil
}

// leavesAlone reports whether live, a CRD in a chart's crds/ folder, is kept up by someone else.
// Charts bundle old copies, and an older schema would prune the fields of the user's objects.
func (j *job) leavesAlone(ctx context.Context, live *unstructured.Unstructured) (bool, error) {
	owner, release := live.GetLabels()[ownerLabel], live.GetAnnotations()[helmName]
	if owner == "" || owner == j.Name {
		return owner == "" && release != "" && release != j.Name, nil
	}
	_, err := j.client.Core.Secrets(metav1.NamespaceSystem).Get(ctx, recordPrefix+owner, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return false, nil
	}
	return err == nil, api.Classify("the record of "+owner, err)
}

// stamp gives a copy of o that is marked as the add-on's.
func (j *job) stamp(o *unstructured.Unstructured, p part, adopted bool) *unstructured.Unstructured {
	o = o.DeepCopy()
	labels, notes := map[string]any{ownerLabel: j.Name}, map[string]any{}
	if p == partTemplates {
		labels[managedBy], notes[helmName], notes[helmNamespace] = "Helm", j.Name, j.Namespace
	}
	if adopted {
		notes[adoptedAnnotation] = "true"
	}
	// SetLabels would drop them all if one were null, as charts often have it.
	for field, marks := range map[string]map[string]any{"labels": labels, "annotations": notes} {
		all := map[string]any{}
		if own, _, _ := unstructured.NestedMap(o.Object, "metadata", field); own != nil {
			all = own
		}
		if maps.Copy(all, marks); len(all) > 0 {
			_ = unstructured.SetNestedMap(o.Object, all, "metadata", field) // it has a name, so metadata is a mapping
		}
	}
	return o
}
