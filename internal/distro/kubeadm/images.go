package kubeadm

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"slipway.dev/slipway/internal/distro/step"
	"slipway.dev/slipway/internal/egress"
	"slipway.dev/slipway/internal/op"
	"slipway.dev/slipway/internal/plan"
	"slipway.dev/slipway/internal/spec"
)

// planImages plans the step that gets a machine its images. With needed, it is about to start with new ones.
func (p *planner) planImages(n *node, needed bool) plan.ID {
	if p.Stock != nil {
		return p.loadImages(n)
	}
	if !needed {
		return ""
	}
	return step.Add(p.Plan, n.Name, step.Def{
		Key: "images", Title: "pull images", Why: "Kubernetes starts sooner with them at hand",
		Needs: []plan.ID{n.prepared.Claim, n.prepared.System, n.prepared.Containerd, n.programs},
		Fix:   "Check the machine's way to the registry, and registries and proxy in the cluster file.",
		Run:   func(ctx context.Context, r plan.Reporter) error { return p.pullImages(ctx, r, n) },
	})
}

// loadImages is for every run with a bundle, as nothing else can bring back an image that is gone.
func (p *planner) loadImages(n *node) plan.ID {
	names := Images(p.Cluster, TagsIn(&p.Stock.Index, p.Cluster), n.IsControlPlane())
	// A machine that has joined has its pause, even if its containerd is down and can't say so.
	if pause := Pause(n.setup.Versions); !n.joined || p.Stock.Serves(pause, n.Facts.Arch) {
		names = append(names, pause)
	}
	return p.Host.ImportImages(n.Machine, n.setup.Snapshotter, names, n.prepared.Claim, n.prepared.System, n.prepared.Containerd)
}

// kubeadmImages asks kubeadm, which alone knows the etcd and CoreDNS of its release. It gives them by name.
func (p *planner) kubeadmImages(ctx context.Context, n *node) (map[string]string, error) {
	k := p.Cluster.Kubernetes
	out, err := op.Ask(ctx, n.Link, op.Run{Quiet: true, Argv: []string{
		"kubeadm", "config", "images", "list", "--kubernetes-version", k.Version.String(), "--image-repository", k.ImageRepository,
	}})
	images := map[string]string{}
	for image := range strings.FieldsSeq(out) {
		name, _, _ := strings.Cut(path.Base(image), ":")
		images[name] = image
	}
	return images, err
}

func (p *planner) pullImages(ctx context.Context, r plan.Reporter, n *node) error {
	images, err := p.kubeadmImages(ctx, n)
	if err != nil {
		return err
	}
	images["pause"] = n.setup.Versions.PauseImage
	names := []string{"pause"}
	if p.Cluster.Kubernetes.KubeProxy.Mode != spec.ProxyNone {
		names = append(names, "kube-proxy")
	}
	if n.joined {
		// An upgrade may move its pods to any machine.
		names = append(names, "coredns")
	}
	if n.IsControlPlane() {
		names = append(names, "etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler")
	}

	if !n.joined { // its disk has no pod's work to hold up
		defer writeBehind(ctx, n)()
	}
	done := make(chan string, len(names))
	g, ctx := errgroup.WithContext(ctx)
	for _, name := range names {
		g.Go(func() error {
			defer func() { done <- name }()
			err := op.Tell(ctx, n.Link, op.Run{
				// With a snapshotter of the user's choice, ctr pulls by itself and not through containerd.
				Argv: n.setup.Pull(images[name]), Env: n.proxy.List(),
				Timeout: time.Duration(p.Cluster.Timeouts.Download), Abandon: true, Quiet: true,
			})
			if err != nil {
				return p.pullFailure(images[name], err)
			}
			return nil
		})
	}
	for left := slices.Clone(names); len(left) > 0; {
		r.Waiting(strings.Join(left, ", "))
		name := <-done
		left = slices.DeleteFunc(left, func(s string) bool { return s == name })
	}
	return g.Wait()
}

// writeBehind keeps the disk writing while the processor unpacks images. Or all would wait for the disk
// afterwards, when the first container is removed.
func writeBehind(ctx context.Context, n *node) (stop func()) {
	ctx, stop = context.WithCancel(op.WithLog(ctx, func(string) {}))
	go func() {
		flush := op.Run{Argv: []string{"sync", "--file-system", "/var/lib/containerd"}, Abandon: true, Quiet: true}
		for ctx.Err() == nil && op.Tell(ctx, n.Link, flush) == nil {
			time.Sleep(time.Second)
		}
	}()
	return stop
}

// pullFailure explains a refusal, which containerd reports as a lack of credentials even if it sent some.
func (p *planner) pullFailure(image string, err error) error {
	err = fmt.Errorf("%s: %w", image, err)
	failed, ok := errors.AsType[*op.Error](err)
	if !ok || !strings.Contains(strings.Join(failed.Log, "\n"), "authorization failed") {
		return err
	}
	registry, _, _ := strings.Cut(image, "/")
	var hosts []string
	for _, place := range egress.Places(p.Cluster.Registries, registry) {
		hosts = append(hosts, place.Host)
	}
	return &plan.Failure{
		Err: err, Log: failed.Log,
		Fix: strings.Join(hosts, " or ") + " refused the login, or wants one. Check its username and password under registries, then apply again.",
	}
}
