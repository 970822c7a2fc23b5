package api

import (
	"context"
	"fmt"
	"strings"

	"github.com/fluxcd/cli-utils/pkg/kstatus/status"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"slipway.dev/slipway/internal/plan"
)

// Ready succeeds if the object has reached what it asks for. A Job must have completed.
func (c *Client) Ready(ctx context.Context, r Ref) error {
	// A claim may be bound only once a pod uses it, and that pod is awaited.
	if r.Is(Claim) {
		return nil
	}
	o, err := c.Get(ctx, r)
	switch {
	case err != nil:
		return err
	case o == nil && r.Is(Job): // ttlSecondsAfterFinished
		return nil
	case o == nil:
		return fmt.Errorf("%s is missing", r)
	case r.Is(Job):
		if failed, why := condition(o, "Failed"); failed {
			return &plan.Failure{Err: fmt.Errorf("%s failed: %s", r, why)}
		}
		suspended, _ := condition(o, "Suspended")
		if done, _ := condition(o, "Complete"); !done && !suspended {
			return fmt.Errorf("%s has not completed", r)
		}
		return nil
	case r.Is(Pod) && phase(o) == "Failed":
		return &plan.Failure{Err: fmt.Errorf("%s failed", r)}
	}
	result, err := status.Compute(o)
	if err != nil || result.Status == status.CurrentStatus {
		return nil //nolint:nilerr // a status of an unusual shape says nothing
	}
	return fmt.Errorf("%s: %s", r, result.Message)
}

// Ended is Ready for a hook: a Job or Pod must have ended well, a CRD be established, and all else only exist.
func (c *Client) Ended(ctx context.Context, r Ref) error {
	if !r.Is(Job, Pod, CRD) {
		return nil
	}
	if err := c.Ready(ctx, r); err != nil || !r.Is(Pod) {
		return err
	}
	o, err := c.Get(ctx, r)
	if o != nil && phase(o) != "Succeeded" {
		return fmt.Errorf("%s has not ended", r)
	}
	return err
}

// Holds succeeds if the object that r names by its Resource has the condition.
func (c *Client) Holds(ctx context.Context, r Ref, conditionType string) error {
	o, err := c.at(r).Get(ctx, r.Name, getOptions)
	if err != nil {
		return Classify(r.Resource+" "+r.Name, err)
	}
	if holds, why := condition(o, conditionType); !holds {
		return fmt.Errorf("%s %s is not %s", o.GetKind(), r.Name, strings.TrimSuffix(conditionType+": "+why, ": "))
	}
	return nil
}

// Pods counts the pods of a workload. Other kinds have none, and one that can't be read has none ready.
func (c *Client) Pods(ctx context.Context, r Ref) (ready, wanted int32) {
	readyAt, wantedAt := []string{"status", "readyReplicas"}, []string{"spec", "replicas"}
	if r.Is("DaemonSet.apps") {
		readyAt, wantedAt = []string{"status", "numberReady"}, []string{"status", "desiredNumberScheduled"}
	} else if !r.Is("Deployment.apps", "StatefulSet.apps") {
		return 0, 0
	}
	o, _ := c.Get(ctx, r)
	if o == nil {
		return 0, 1
	}
	has, _, _ := unstructured.NestedInt64(o.Object, readyAt...)
	wants, _, _ := unstructured.NestedInt64(o.Object, wantedAt...)
	return int32(min(has, wants)), int32(wants)
}

func phase(o *unstructured.Unstructured) string {
	text, _, _ := unstructured.NestedString(o.Object, "status", "phase")
	return text
}

func condition(o *unstructured.Unstructured, conditionType string) (holds bool, message string) {
	if with, err := status.GetObjectWithConditions(o.Object); err == nil {
		for _, c := range with.Status.Conditions {
			if c.Type == conditionType {
				return c.Status == "True", c.Message
			}
		}
	}
	return false, ""
}
