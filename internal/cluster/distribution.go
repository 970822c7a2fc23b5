package cluster

import (
	"slipway.dev/slipway/internal/distro"
	"slipway.dev/slipway/internal/distro/k3s"
	"slipway.dev/slipway/internal/distro/kubeadm"
	"slipway.dev/slipway/internal/spec"
)

func distribution(c *spec.Cluster) distro.Distribution {
	if c.Kubernetes.Distribution == spec.DistributionK3s {
		return k3s.Distribution{}
	}
	return kubeadm.Distribution{}
}
