package addon

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/release/common"
	release "helm.sh/helm/v4/pkg/release/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"slipway.dev/slipway/internal/addon/api"
)

// remove takes an add-on's parts out in the reverse of their order, and its record last.
func (j *job) remove(ctx context.Context) error {
	j.record.Removing, j.record.Ready = true, false
	if err := j.save(ctx); err != nil {
		return err
	}
	if err := j.put(ctx, partObjects, nil); err != nil {
		return err
	}
	if err := j.uninstall(ctx); err != nil {
		return err
	}
	if err := j.put(ctx, partBefore, nil); err != nil {
		return err
	}
	return j.retry(ctx, "the API", func(ctx context.Context) error {
		err := j.client.Core.Secrets(metav1.NamespaceSystem).Delete(ctx, recordPrefix+j.Name, metav1.DeleteOptions{})
		if apierrors.IsNotFound(err) {
			return nil
		}
		return api.Classify("its record", err)
	})
}

// uninstall takes out the chart, if there ever was one.
func (j *job) uninstall(ctx context.Context) error {
	if !j.record.Released {
		return j.put(ctx, partCRDs, nil)
	}
	store, history, err := j.history(ctx)
	if err != nil {
		return err
	}
	if !j.ours(history) {
		return foreignRelease(j.Name, j.Namespace)
	}
	last := &release.Release{Info: &release.Info{Status: common.StatusUninstalled}}
	if len(history) > 0 {
		last = history[len(history)-1]
	}
	// The status says which hooks have run: the first ones can't run again once the chart's objects are gone.
	pass := func(event release.HookEvent, next common.Status) error {
		if last.Info.Status == next || last.Info.Status == common.StatusUninstalled {
			return nil
		}
		// A chart that never got through may lack what its hooks need, and must still be removable.
		if j.record.Release.Revision > 0 {
			if _, err := j.startHooks(ctx, last, event, true); err != nil {
				return err
			}
		}
		last.SetStatus(next, "Removed by Slipway")
		return j.stored(ctx, func() error { return store.Update(last) })
	}
	if err := pass(release.HookPreDelete, common.StatusUninstalling); err != nil {
		return err
	}
	for _, p := range []part{partTemplates, partCRDs} {
		if err := j.put(ctx, p, nil); err != nil {
			return err
		}
	}
	if err := pass(release.HookPostDelete, common.StatusUninstalled); err != nil {
		return err
	}
	for _, r := range history {
		if err := j.stored(ctx, func() error { _, err := store.Delete(r.Name, r.Version); return err }); err != nil {
			return err
		}
	}
	j.record.Released, j.record.Release = false, releaseRecord{}
	return nil
}

// delete takes objects out of the cluster, unless they are kept, and out of the record.
func (j *job) delete(ctx context.Context, refs []api.Ref) error {
	// Custom resources go first, while the controller that lifts their finalizers still runs.
	var custom, builtIn []api.Ref
	for _, ref := range slices.Backward(slices.SortedStableFunc(slices.Values(refs), byKind)) {
		switch e := j.record.find(ref); {
		case e == nil || e.Keep:
		case ref.BuiltIn() || ref.Kind == "APIService":
			builtIn = append(builtIn, ref)
		default:
			custom = append(custom, ref)
		}
	}
	for _, wave := range [][]api.Ref{custom, builtIn} {
		if err := j.each(ctx, "to be deleted", wave, j.deleteOne); err != nil {
			return err
		}
	}
	j.record.Objects = slices.DeleteFunc(j.record.Objects, func(e entry) bool { return slices.Contains(refs, e.Ref) })
	return nil
}

// deleteOne succeeds once the object is gone, or is found not to be the add-on's to delete.
func (j *job) deleteOne(ctx context.Context, ref api.Ref) error {
	live, err := j.client.Get(ctx, ref)
	if live == nil || live.GetLabels()[ownerLabel] != j.Name || kept(ref, live) {
		return err
	}
	if live.GetDeletionTimestamp() == nil {
		if err := j.client.Delete(ctx, ref, live); err != nil {
			return err
		}
		j.report.Log("deleted " + name(ref, j.Namespace))
		if live, err = j.client.Get(ctx, ref); live == nil || live.GetDeletionTimestamp() == nil {
			return err // if it is there, a controller has made it again
		}
	}
	if finalizers := live.GetFinalizers(); len(finalizers) > 0 {
		return fmt.Errorf("%s is held by the finalizer %s", ref, strings.Join(finalizers, ", "))
	}
	return fmt.Errorf("%s is still there", ref)
}
