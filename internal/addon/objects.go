package addon

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"slipway.dev/slipway/internal/addon/api"
)

// batch is one part's objects, entered in the record and ready to be applied.
type batch struct {
	part    part
	refs    []api.Ref
	objects map[api.Ref]*unstructured.Unstructured
	// adopted holds those that were there before the add-on.
	adopted map[api.Ref]bool
}

// put makes a part of the add-on these objects, and no others.
func (j *job) put(ctx context.Context, p part, objects []*unstructured.Unstructured) error {
	b, err := j.enter(ctx, p, objects)
	if err != nil {
		return err
	}
	return j.apply(ctx, b)
}

// byKind is Helm's order, in which kinds that it doesn't know come last.
func byKind(a, b api.Ref) int {
	rank := func(r api.Ref) int {
		if i := slices.Index(releaseutil.InstallOrder, r.Kind); i >= 0 && (r.BuiltIn() || r.Kind == "APIService") {
			return i
		}
		return len(releaseutil.InstallOrder)
	}
	return rank(a) - rank(b)
}

// enter checks that the objects may be this add-on's, and records them before any is made.
func (j *job) enter(ctx context.Context, p part, objects []*unstructured.Unstructured) (*batch, error) {
	b := &batch{part: p, objects: map[api.Ref]*unstructured.Unstructured{}, adopted: map[api.Ref]bool{}}
	if len(objects) == 0 {
		return b, nil
	}
	for _, o := range objects {
		ref := j.ref(o)
		if b.objects[ref] == nil {
			b.refs = append(b.refs, ref)
		}
		b.objects[ref] = o
	}
	slices.SortStableFunc(b.refs, byKind)
	others := map[api.Ref]bool{}
	err := j.each(ctx, "to be read", b.refs, func(ctx context.Context, ref api.Ref) error {
		live, err := j.client.Get(ctx, ref)
		if live == nil {
			return err
		}
		if p == partCRDs && ref.Is(api.CRD) {
			if others[ref], err = j.leavesAlone(ctx, live); others[ref] {
				j.report.Log("left " + ref.String() + " to its owner")
			}
			if err != nil || others[ref] {
				return err
			}
		}
		b.adopted[ref], err = j.claim(p, ref, live)
		return err
	})
	if err != nil {
		return nil, err
	}
	b.refs = slices.DeleteFunc(b.refs, func(ref api.Ref) bool { return others[ref] })
	for _, ref := range b.refs {
		e := j.record.find(ref)
		if e == nil {
			j.record.Objects = append(j.record.Objects, entry{Ref: ref})
			e = &j.record.Objects[len(j.record.Objects)-1]
		}
		e.Part, e.Keep = p, b.adopted[ref] || kept(ref, b.objects[ref])
	}
	return b, j.save(ctx)
}

// apply puts the CRDs in first, then the rest, and deletes what the part no longer has.
func (j *job) apply(ctx context.Context, b *batch) error {
	var spaces, crds, rest []api.Ref
	for _, ref := range b.refs {
		switch {
		case ref.Is(api.Namespace):
			spaces = append(spaces, ref)
		case ref.Is(api.CRD):
			crds = append(crds, ref)
		default:
			rest = append(rest, ref)
		}
	}
	dropped := j.dropped(b.part, b.refs)
	made := map[string]bool{"": true, j.Namespace: true}
	clashed := map[api.Ref]bool{}
	applyOne := func(ctx context.Context, ref api.Ref) error {
		served, err := j.client.Resolve(ref)
		if err == nil && !made[served.Namespace] {
			if err := j.ensureNamespace(ctx, served.Namespace, nil); err != nil {
				return err
			}
			made[served.Namespace] = true
		}
		o := j.stamp(b.objects[ref], b.part, b.adopted[ref])
		err = j.client.Apply(ctx, ref, o)
		// A renamed object may clash with its old self, as two of MetalLB's pools do over one range.
		if rivals := slices.DeleteFunc(slices.Clone(dropped), func(old api.Ref) bool { return old.Kind != ref.Kind }); api.Clashes(err) && len(rivals) > 0 {
			if err = j.delete(ctx, rivals); err == nil {
				err = j.client.Apply(ctx, ref, o)
			}
		}
		if api.Clashes(err) && !clashed[ref] {
			// A later object may be giving it up, so it gets a second round.
			clashed[ref] = true
			return errors.New(err.Error())
		}
		if err == nil {
			served, err = j.client.Resolve(ref)
		}
		if err == nil {
			e := j.record.find(ref)
			e.Ref, e.Digest = served, j.record.digest(b.objects[ref])
		}
		return err
	}
	if err := j.each(ctx, "to be accepted", slices.Concat(spaces, crds), applyOne); err != nil {
		return err
	}
	if err := j.each(ctx, "to be established", crds, j.client.Ready); err != nil {
		return err
	}
	if err := j.each(ctx, "to be accepted", rest, applyOne); err != nil {
		return err
	}
	// Again, as only now is it known which kinds have no namespace.
	return j.delete(ctx, j.dropped(b.part, b.refs))
}

// dropped lists what the record has in a part, and the add-on no longer has anywhere.
func (j *job) dropped(p part, has []api.Ref) []api.Ref {
	if p != partObjects {
		later, _ := j.objects()
		has = slices.Concat(has, j.refs(later))
	}
	return j.record.refs(func(e entry) bool {
		if e.Part != p {
			return false
		}
		if e.Resource == "" && !slices.ContainsFunc(has, e.Same) {
			e.Ref, _ = j.client.Resolve(e.Ref)
		}
		return !slices.ContainsFunc(has, e.Same)
	})
}

func (j *job) makeNamespace(ctx context.Context, name string, labels map[string]string) error {
	return j.retry(ctx, "the namespace "+name, func(ctx context.Context) error { return j.ensureNamespace(ctx, name, labels) })
}

// ensureNamespace only adds labels, as add-ons may share a namespace.
func (j *job) ensureNamespace(ctx context.Context, name string, labels map[string]string) error {
	spaces := j.client.Core.Namespaces()
	live, err := spaces.Get(ctx, name, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		_, err = spaces.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels}}, metav1.CreateOptions{FieldManager: api.FieldManager})
	case err == nil && live.DeletionTimestamp != nil:
		err = errors.New("it is still being deleted")
	case err == nil && len(labels) > 0:
		patch, _ := json.Marshal(map[string]metav1.ObjectMeta{"metadata": {Labels: labels}})
		_, err = spaces.Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: api.FieldManager})
	}
	return api.Classify("Namespace "+name, err)
}
