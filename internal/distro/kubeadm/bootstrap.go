package kubeadm

import (
	"context"
	"errors"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"slipway.dev/slipway/internal/distro/nodes"
	"slipway.dev/slipway/internal/distro/step"
	"slipway.dev/slipway/internal/op"
	"slipway.dev/slipway/internal/pki"
	"slipway.dev/slipway/internal/plan"
	"slipway.dev/slipway/internal/spec"
	"slipway.dev/slipway/internal/survey"
)

// milestones are the cluster's own steps, which are empty in an established cluster.
type milestones struct {
	// endpoint has passed when the API answers at its address.
	endpoint plan.ID
	// configured has passed when kubeadm's objects and kube-proxy are in the cluster.
	configured plan.ID
}

// bootstrap plans what a new cluster needs once, through its first control plane.
func (p *planner) bootstrap() milestones {
	if p.state.established {
		return milestones{}
	}
	const why = "the cluster is new"
	var done milestones
	done.endpoint = step.Add(p.plan, "", step.Def{
		Key: "endpoint", Title: "bring up the API address", Why: why, Needs: []plan.ID{p.via.api, p.via.service},
		Changes: []string{"let slipway-node read Nodes and hold one Lease"}, Fix: p.endpointFix(),
		Run: func(ctx context.Context, r plan.Reporter) error {
			err := p.controlPlaneWait(p.via, "the API server of "+p.via.Name, "kube-apiserver-").Until(ctx, r, func(ctx context.Context) error {
				if p.Cluster.Endpoint.VIP.Provider == spec.VIPBuiltin {
					if err := nodes.CreateLease(ctx, p.via.Kube()); err != nil {
						return err
					}
				}
				return nodes.NewAccess().Apply(ctx, p.via.Kube())
			})
			if err != nil {
				return err
			}
			return p.awaitEndpoint(ctx, r, p.via)
		},
	})

	changes := []string{"store kubeadm's configuration and RBAC rules"}
	var phases []op.Request
	if mode := p.Cluster.Kubernetes.KubeProxy.Mode; mode != spec.ProxyNone {
		changes = append(changes, fmt.Sprintf("install kube-proxy in %s mode", mode))
		phases = append(phases, phase(configFile, "addon", "kube-proxy"))
	}
	phases = append(phases, phase(configFile, "upload-config", "all"), phase(configFile, "bootstrap-token", "--skip-token-print"))
	done.configured = step.Add(p.plan, "", step.Def{
		Key: "configure", Title: "configure the cluster", Why: why, Changes: changes,
		Needs: []plan.ID{done.endpoint, p.via.programs}, Run: step.Tell(p.via.Machine, phases...),
	})
	return done
}

func (p *planner) endpointFix() string {
	if p.Cluster.Endpoint.VIP.Provider == spec.VIPBuiltin {
		return "Check that the machine can resolve and reach the endpoint, and that the network lets an address move between machines; clouds don't."
	}
	return fmt.Sprintf("Make %s lead to TCP %d of the control planes, then apply again.", survey.HostPort(p.Cluster.Endpoint), op.APIPort)
}

func (p *planner) awaitEndpoint(ctx context.Context, r plan.Reporter, from *node) error {
	keys, err := p.secrets.keys(ctx)
	if err != nil {
		return err
	}
	greet := op.Greet{Address: survey.HostPort(p.Cluster.Endpoint), CA: []byte(keys[pki.ClusterCA+".crt"])}
	wait := step.Wait{
		For: "the API at " + greet.Address, Timeout: time.Duration(p.Cluster.Timeouts.ControlPlane),
		On: from.Machine, Logs: []op.Logs{{Unit: op.NodeUnit}},
	}
	return wait.Until(ctx, r, func(ctx context.Context) error {
		switch greeting, err := op.Ask(ctx, from.Link, greet); {
		case err != nil:
			return err
		case greeting.Problem != "":
			return errors.New(greeting.Problem)
		case !greeting.Ours:
			return errors.New("what answers there is not this cluster's API server")
		}
		return nil
	})
}

// clusterDNS waits for the first machines, so that CoreDNS's two pods are not both put on the earliest.
func (p *planner) clusterDNS(done milestones) plan.ID {
	if p.state.established {
		return ""
	}
	return step.Add(p.plan, "", step.Def{
		Key: "dns", Title: "start cluster DNS", Why: "the cluster is new", Changes: []string{"install CoreDNS"},
		Needs: append(p.collect(p.isFounder, func(n *node) []plan.ID { return []plan.ID{n.ready} }), done.configured),
		Fix:   "See: kubectl --namespace kube-system describe pods --selector k8s-app=kube-dns",
		Run: func(ctx context.Context, r plan.Reporter) error {
			err := op.Tell(ctx, p.via.Link, phase(configFile, "addon", "coredns"))
			if err != nil || p.Cluster.Network.CNI.Provider == spec.CNINone {
				return err
			}
			wait := step.Wait{For: "CoreDNS", Timeout: time.Duration(p.Cluster.Timeouts.Node), On: p.via.Machine, Logs: []op.Logs{{Pod: "coredns-"}}}
			kube := p.via.Kube()
			return wait.Until(ctx, r, func(ctx context.Context) error {
				return podsReady(ctx, kube, metav1.ListOptions{LabelSelector: "k8s-app=kube-dns"})
			})
		},
	})
}
