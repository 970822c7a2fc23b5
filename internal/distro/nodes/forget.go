package nodes

import (
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"slipway.dev/slipway/internal/distro/step"
	"slipway.dev/slipway/internal/plan"
	"slipway.dev/slipway/internal/survey"
)

// Forget deletes a machine's Node through via, so that another machine can take the name.
func Forget(ctx context.Context, r plan.Reporter, via *survey.Machine, name string) error {
	// An API server that has just lost an etcd member may need this long.
	const patience = 45 * time.Second
	kube := via.Kube()
	return step.Wait{For: "the API server of " + via.Name, Timeout: patience}.Until(ctx, r, func(ctx context.Context) error {
		if !via.RunsK3s() {
			return Delete(ctx, kube, name)
		}
		if err := DeletePassword(ctx, kube, name); err != nil {
			return err
		}
		if err := Delete(ctx, kube, name); err != nil {
			return err
		}
		// k3s holds a Node back until it has cleaned up after it, and would then delete its successor's.
		if _, err := kube.Core.Nodes().Get(ctx, name, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
			return errors.Join(err, errors.New("the Node is still being deleted"))
		}
		return nil
	})
}

// DeletePassword deletes the Secret by which k3s keeps a name for the machine that first used it.
func DeletePassword(ctx context.Context, kube survey.Kube, name string) error {
	err := kube.Core.Secrets(metav1.NamespaceSystem).Delete(ctx, name+".node-password.k3s", metav1.DeleteOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
