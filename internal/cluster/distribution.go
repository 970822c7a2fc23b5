package cluster

import (
	"slipway.dev/slipway/internal/distro"
	"slipway.dev/slipway/internal/distro/kubeadm"
	"slipway.dev/slipway/internal/spec"
)

func distribution(*spec.Cluster) distro.Distribution { return kubeadm.Distribution{} }
