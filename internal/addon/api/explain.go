package api

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
)

var getOptions metav1.GetOptions

// Explain gives lines that may say why an object is not ready: its pods' reasons, warnings and logs.
func (c *Client) Explain(ctx context.Context, r Ref) (lines []string) {
	o, _ := c.Get(ctx, r)
	if o == nil {
		return nil
	}
	// A Deployment whose pods are refused has no other trace of it.
	if failing, why := condition(o, "ReplicaFailure"); failing {
		lines = append(lines, why)
	}
	if !r.Is(Pod) {
		lines = append(lines, c.warning(ctx, o.GetNamespace(), r.Kind, r.Name)...)
	}
	const most = 2
	pods := slices.DeleteFunc(c.podsOf(ctx, r, o), func(pod corev1.Pod) bool {
		return pod.Status.Phase == corev1.PodSucceeded || !r.Is(Job, Pod) && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
			return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
		})
	})
	for _, pod := range pods[:min(most, len(pods))] {
		lines = append(lines, c.explainPod(ctx, pod)...)
	}
	return lines
}

func (c *Client) podsOf(ctx context.Context, r Ref, o *unstructured.Unstructured) []corev1.Pod {
	which := metav1.ListOptions{FieldSelector: "metadata.name=" + r.Name}
	if !r.Is(Pod) {
		var selector metav1.LabelSelector
		raw, _, _ := unstructured.NestedMap(o.Object, "spec", "selector")
		if runtime.DefaultUnstructuredConverter.FromUnstructured(raw, &selector) != nil || selector.Size() == 0 {
			return nil
		}
		which = metav1.ListOptions{LabelSelector: metav1.FormatLabelSelector(&selector)}
	}
	list, err := c.Core.Pods(o.GetNamespace()).List(ctx, which)
	if err != nil {
		return nil
	}
	return list.Items
}

func (c *Client) explainPod(ctx context.Context, pod corev1.Pod) []string {
	containers := slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
	reason, at := string(pod.Status.Phase), slices.IndexFunc(containers, func(s corev1.ContainerStatus) bool { return !s.Ready })
	if at >= 0 {
		switch s := containers[at]; {
		case s.State.Waiting != nil:
			reason = strings.TrimSpace(s.State.Waiting.Reason + " " + s.State.Waiting.Message)
		case s.State.Terminated != nil:
			reason = fmt.Sprintf("%s ended with status %d", s.Name, s.State.Terminated.ExitCode)
		default:
			reason = s.Name + " runs, but is not ready"
		}
	}
	lines := []string{fmt.Sprintf("pod %s on %s: %s", pod.Name, cmp.Or(pod.Spec.NodeName, "no node"), reason)}
	lines = append(lines, c.warning(ctx, pod.Namespace, Pod, pod.Name)...)
	if at < 0 {
		return lines
	}
	// While a container waits to restart, this is the log of its last run.
	log, err := c.Core.Pods(pod.Namespace).GetLogs(pod.Name, &corev1.PodLogOptions{
		Container: containers[at].Name, TailLines: new(int64(6)), LimitBytes: new(int64(16 << 10)),
	}).DoRaw(ctx)
	if err == nil {
		for line := range strings.Lines(string(log)) {
			lines = append(lines, containers[at].Name+": "+strings.TrimSpace(line))
		}
	}
	return lines
}

// warning gives an object's latest warning, if it has one.
func (c *Client) warning(ctx context.Context, namespace, kind, name string) []string {
	which := fields.Set{"involvedObject.kind": kind, "involvedObject.name": name, "type": corev1.EventTypeWarning}
	events, err := c.Core.Events(namespace).List(ctx, metav1.ListOptions{FieldSelector: which.String()})
	if err != nil || len(events.Items) == 0 {
		return nil
	}
	last := slices.MaxFunc(events.Items, func(a, b corev1.Event) int { return a.LastTimestamp.Compare(b.LastTimestamp.Time) })
	return []string{last.Reason + ": " + last.Message}
}
