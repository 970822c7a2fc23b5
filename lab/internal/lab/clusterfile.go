package lab

import (
	"fmt"

	"slipway.dev/slipway/lab/internal/host"
	"slipway.dev/slipway/lab/internal/network"
	"slipway.dev/slipway/lab/internal/parts"
	"slipway.dev/slipway/lab/internal/serve"
)

// clusterFormat ends with "machines:" so that hosts can be appended.
const clusterFormat = `apiVersion: slipway.dev/v1
kind: Cluster
name: lab
kubernetes:
  version: %[1]q
  kubeProxy:
    # The size of the conntrack table is global, and a lab host may not set it.
    config: {conntrack: {maxPerCore: 0}}
endpoint: {address: %[2]s}
# The lab has no way out. These are the versions that its mirror holds.
components: {containerd: %[3]q, runc: %[4]q, cniPlugins: %[5]q}
downloads: {mirror: "http://%[6]s"}
registries:
  registry.k8s.io: {mirrors: ["http://%[7]s"]}
  lab.test: {mirrors: ["http://%[7]s"]}
ssh: {user: lab, key: %[8]s, knownHosts: %[9]s, config: none}
kubelet:
  # Hosts see the whole machine's disk and memory. Evicting their pods would not relieve those.
  config:
    imageGCHighThresholdPercent: 100
    evictionHard: {memory.available: "0%%", nodefs.available: "0%%", nodefs.inodesFree: "0%%", imagefs.available: "0%%", imagefs.inodesFree: "0%%"}
containerd:
  # Where root lacks CAP_SYS_RESOURCE, a container's OOM score cannot be lowered.
  config: |
    [plugins."io.containerd.cri.v1.runtime"]
    restrict_oom_score_adj = true
machines:
`

func clusterHead(kubernetes string) string {
	return fmt.Sprintf(clusterFormat, kubernetes, network.API.IPv4(),
		parts.ContainerdVersion, parts.RuncVersion, parts.CNIPluginsVersion,
		network.Gateway.Port(serve.MirrorPort), network.Gateway.Port(serve.RegistryPort), keyFile, knownHostsFile)
}

func machineLine(h host.Host) string {
	role := "worker"
	if h.ControlPlane {
		role = "control-plane"
	}
	return fmt.Sprintf("  - {name: %s, role: %s, address: %s}\n", h.Name, role, h.Station.IPv4())
}
