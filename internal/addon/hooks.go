package addon

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	release "helm.sh/helm/v4/pkg/release/v1"
	"k8s.io/apimachinery/pkg/util/rand"

	"slipway.dev/slipway/internal/addon/api"
)

// Hooks follow https://helm.sh/docs/topics/charts_hooks/

// hook is one that has been started.
type hook struct {
	*release.Hook
	refs []api.Ref
}

func hooksFor(r *release.Release, event release.HookEvent) []*release.Hook {
	hooks := slices.DeleteFunc(slices.Clone(r.Hooks), func(h *release.Hook) bool { return !slices.Contains(h.Events, event) })
	slices.SortStableFunc(hooks, func(a, b *release.Hook) int { return cmp.Or(a.Weight-b.Weight, strings.Compare(a.Name, b.Name)) })
	return hooks
}

// startHooks runs an event's hooks in order. Without wait, it returns them for endHooks.
func (j *job) startHooks(ctx context.Context, r *release.Release, event release.HookEvent, wait bool) (started []hook, _ error) {
	for _, h := range hooksFor(r, event) {
		refs, err := j.startHook(ctx, h)
		if started = append(started, hook{h, refs}); err == nil && wait {
			err = j.awaitHook(ctx, hook{h, refs})
		}
		if err != nil {
			return nil, fmt.Errorf("its %s hook: %w", event, err)
		}
	}
	if !wait {
		return started, nil
	}
	return nil, j.cleanHooks(ctx, started)
}

func (j *job) startHook(ctx context.Context, h *release.Hook) (refs []api.Ref, _ error) {
	objects, err := parseOutput(h.Path, h.Manifest)
	if err != nil {
		return nil, err
	}
	for _, o := range objects {
		if o.GetName() == "" {
			o.SetName(o.GetGenerateName() + rand.String(5))
		}
		ref := []api.Ref{j.ref(o)}
		// A Job or Pod that a killed run left would not run again, whatever its policy.
		if len(h.DeletePolicies) == 0 || slices.Contains(h.DeletePolicies, release.HookBeforeHookCreation) || ref[0].Is(api.Job, api.Pod) {
			if err := j.deleteHook(ctx, ref); err != nil {
				return nil, err
			}
		}
		err := j.each(ctx, "to be accepted", ref, func(ctx context.Context, ref api.Ref) error {
			live, err := j.client.Get(ctx, ref)
			if live != nil {
				_, err = j.claim(partTemplates, ref, live)
			}
			if err != nil {
				return err
			}
			return j.client.Apply(ctx, ref, j.stamp(o, "", false))
		})
		if err != nil {
			return nil, err
		}
		refs = append(refs, ref...)
	}
	return refs, nil
}

func (j *job) awaitHook(ctx context.Context, h hook) error {
	err := j.each(ctx, "to end", h.refs, j.client.Ended)
	if err != nil && ctx.Err() == nil && slices.Contains(h.DeletePolicies, release.HookFailed) {
		_ = j.deleteHook(ctx, h.refs) // its own failure matters more, and the next run deletes it anyway
	}
	return err
}

// endHooks waits for hooks that were only started.
func (j *job) endHooks(ctx context.Context, hooks []hook) error {
	for _, h := range hooks {
		if err := j.awaitHook(ctx, h); err != nil {
			return fmt.Errorf("its hook: %w", err)
		}
	}
	return j.cleanHooks(ctx, hooks)
}

// cleanHooks comes after all of an event's hooks, as one may be another's ServiceAccount.
func (j *job) cleanHooks(ctx context.Context, hooks []hook) error {
	for _, h := range slices.Backward(hooks) {
		if slices.Contains(h.DeletePolicies, release.HookSucceeded) {
			if err := j.deleteHook(ctx, h.refs); err != nil {
				return err
			}
		}
	}
	return nil
}

// deleteHook spares what has since become one of the chart's ordinary objects.
func (j *job) deleteHook(ctx context.Context, refs []api.Ref) error {
	refs = slices.DeleteFunc(slices.Clone(refs), func(r api.Ref) bool { e := j.record.find(r); return e != nil && e.Digest != "" })
	return j.each(ctx, "to be deleted", refs, j.deleteOne)
}
