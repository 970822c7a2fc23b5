package kubeadm

import (
	"context"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"slipway.dev/slipway/internal/distro/nodes"
	"slipway.dev/slipway/internal/distro/settings"
	"slipway.dev/slipway/internal/distro/step"
	"slipway.dev/slipway/internal/op"
	"slipway.dev/slipway/internal/plan"
	"slipway.dev/slipway/internal/spec"
	"slipway.dev/slipway/internal/survey"
)

// updateCluster plans the part of a change that lives in the cluster, once every control plane has its own.
func (p *planner) updateCluster(after []plan.ID) plan.ID {
	if len(p.later) == 0 || p.held || p.via == nil || !p.via.joined {
		return ""
	}
	proxy, dns := slices.Contains(p.later, kubeProxy) && p.hasKubeProxy(), slices.Contains(p.later, coreDNS)
	def := step.Def{
		Key: "update", Title: "update the cluster", Why: "the control planes have new settings", Needs: after,
		Changes: []string{"store kubeadm's configuration"}, Fix: "See: kubectl --namespace kube-system get pods. Mend that, then apply again.",
	}
	requests := []op.Request{phase(configFile, "upload-config", "all")}
	if dns {
		def.Impact, def.Changes = plan.Disrupts, append(def.Changes, "update CoreDNS and the RBAC rules")
		requests = append(requests, phase(configFile, "bootstrap-token", "--skip-token-print"), phase(configFile, "addon", "coredns"))
	}
	if proxy {
		def.Impact, def.Changes = plan.Disrupts, append(def.Changes, "update kube-proxy, one machine at a time")
		requests = append(requests, phase(configFile, "addon", "kube-proxy"))
	}
	def.Run = func(ctx context.Context, r plan.Reporter) error {
		if err := p.via.writeConfig(ctx); err != nil {
			return err
		}
		if err := op.Tell(ctx, p.via.Link, requests...); err != nil {
			return err
		}
		kube := p.via.Kube()
		wait := func(what, pod string, check func(context.Context, survey.Kube, string) error) error {
			w := step.Wait{For: what, Timeout: time.Duration(p.Cluster.Timeouts.Addon), Every: time.Second, On: p.via.Machine, Logs: []op.Logs{{Pod: pod + "-"}}}
			return w.Until(ctx, r, func(ctx context.Context) error { return check(ctx, kube, pod) })
		}
		if proxy {
			if err := p.restartKubeProxy(ctx, kube); err != nil {
				return err
			}
			if err := wait("kube-proxy's new pods", kubeProxy, nodes.DaemonSetRolled); err != nil {
				return err
			}
		}
		if dns && p.Cluster.Network.CNI.Provider != spec.CNINone {
			if err := wait("CoreDNS's new pods", coreDNS, nodes.DeploymentRolled); err != nil {
				return err
			}
		}
		for _, m := range p.Roster.ControlPlanes {
			if m.Facts.Member.Joined {
				if err := op.Tell(ctx, m.Link, op.Record{Finish: clusterParts}); err != nil {
					return fmt.Errorf("%s: %w", m.Name, err)
				}
			}
		}
		return nil
	}
	return step.Add(p.Plan, "", def)
}

// restartKubeProxy marks its pods with their settings, as they read those only when they start.
func (p *planner) restartKubeProxy(ctx context.Context, kube survey.Kube) error {
	digest := op.Digest([]byte(p.via.settings[settings.ProxyMode] + p.via.settings[settings.ProxyConfig]))
	patch := fmt.Appendf(nil, `{"spec":{"template":{"metadata":{"annotations":{"slipway.dev/settings":%q}}}}}`, digest[:16])
	_, err := kube.Apps.DaemonSets(metav1.NamespaceSystem).Patch(ctx, kubeProxy, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: "slipway"})
	return err
}
