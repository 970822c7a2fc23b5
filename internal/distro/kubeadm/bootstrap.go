package kubeadm

import (
	"context"
	"errors"
	"fmt"
	"slices"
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

// milestones are the cluster's own steps. In an established cluster they are only those of add-ons.
type milestones struct {
	// endpoint has passed when the API answers at its address.
	endpoint []plan.ID
	// configured has passed when kubeadm's objects and kube-proxy are in the cluster.
	configured plan.ID
	// network has passed when the CNI is in the cluster, though its pods may not run yet.
	network []plan.ID
}

// bootstrap plans what the nodes need of the cluster, through one control plane.
func (p *planner) bootstrap() (done milestones) {
	if !p.canServe() {
		return done
	}
	done.endpoint = p.Addons.Endpoint(p.plan, p.via.Machine, p.via.api)
	if !p.state.established {
		done.endpoint = []plan.ID{p.bringUpEndpoint(done.endpoint)}
		done.configured = p.configureCluster(done.endpoint)
	}
	done.network = p.Addons.Network(p.plan, p.via.Machine, slices.Concat(done.endpoint, []plan.ID{p.via.api, done.configured})...)
	return done
}

// canServe reports whether an API server is up, or will be in this run.
func (p *planner) canServe() bool { return !p.state.established || p.Survey.API != nil }

// finishAddons comes after all that the add-ons' pods need of the machines, such as a registry's login.
func (p *planner) finishAddons(done milestones, dns plan.ID) {
	if !p.canServe() {
		return
	}
	needs := append([]plan.ID{p.via.api, dns}, done.network...)
	for _, n := range p.nodes {
		needs = append(needs, n.prepared.System, n.prepared.Containerd, n.run, n.ready)
	}
	p.Addons.Finish(p.plan, p.via.Machine, needs...)
}

const whyNew = "the cluster is new"

// bringUpEndpoint needs nothing that needs the endpoint: on a control plane, the kubelet, the controller
// manager and the scheduler all use its own API server.
func (p *planner) bringUpEndpoint(holder []plan.ID) plan.ID {
	provider := p.Cluster.Endpoint.VIP.Provider
	return step.Add(p.plan, "", step.Def{
		Key: "endpoint", Title: "bring up the API address", Why: whyNew, Needs: append([]plan.ID{p.via.api, p.via.service}, holder...),
		Changes: []string{"let slipway-node read Nodes and hold one Lease"}, Fix: p.endpointFix(),
		Run: func(ctx context.Context, r plan.Reporter) error {
			kube := p.via.Kube()
			err := p.controlPlaneWait(p.via, "the API server of "+p.via.Name, "kube-apiserver-").Until(ctx, r, func(ctx context.Context) error {
				if provider == spec.VIPBuiltin {
					if err := nodes.CreateLease(ctx, kube); err != nil {
						return err
					}
				}
				return nodes.NewAccess().Apply(ctx, kube)
			})
			if err == nil && provider == spec.VIPKubeVIP {
				// Its pods go by the role's label, which a kubelet may not give its own Node.
				err = p.updateNode(ctx, r, p.via)
			}
			if err != nil {
				return err
			}
			return p.awaitEndpoint(ctx, r, p.via)
		},
	})
}

func (p *planner) configureCluster(endpoint []plan.ID) plan.ID {
	changes := []string{"store kubeadm's configuration and RBAC rules"}
	var phases []op.Request
	if mode := p.Cluster.Kubernetes.KubeProxy.Mode; mode != spec.ProxyNone {
		changes = append(changes, fmt.Sprintf("install kube-proxy in %s mode", mode))
		phases = append(phases, phase(configFile, "addon", "kube-proxy"))
	}
	phases = append(phases, phase(configFile, "upload-config", "all"), phase(configFile, "bootstrap-token", "--skip-token-print"))
	return step.Add(p.plan, "", step.Def{
		Key: "configure", Title: "configure the cluster", Why: whyNew, Changes: changes,
		Needs: append([]plan.ID{p.via.programs}, endpoint...), Run: step.Tell(p.via.Machine, phases...),
	})
}

func (p *planner) endpointFix() string {
	switch vip := p.Cluster.Endpoint.VIP; {
	case vip.Provider == spec.VIPKubeVIP && !vip.BGP.IsZero():
		return "Check that the control planes can pull kube-vip's image, that the routers accept its BGP sessions, and that the machine's route to the endpoint leads to them."
	case vip.Provider == spec.VIPKubeVIP:
		return "Check that the control planes can pull kube-vip's image, endpoint.vip.interface, and that the network lets an address move between machines; clouds don't."
	case vip.Provider == spec.VIPBuiltin:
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
	if p.Cluster.Endpoint.VIP.Provider == spec.VIPKubeVIP {
		// Its image is still to be pulled. The kubelet's log tells if that fails.
		wait.Timeout = max(wait.Timeout, time.Duration(p.Cluster.Timeouts.Addon))
		wait.Logs = []op.Logs{{Pod: "kube-vip-"}, {Unit: op.KubeletUnit}}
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
		Key: "dns", Title: "start cluster DNS", Why: whyNew, Changes: []string{"install CoreDNS"},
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
