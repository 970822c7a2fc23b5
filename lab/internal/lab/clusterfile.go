package lab

import (
	"fmt"
	"strings"

	"slipway.dev/slipway/lab/internal/host"
	"slipway.dev/slipway/lab/internal/network"
	"slipway.dev/slipway/lab/internal/parts"
	"slipway.dev/slipway/lab/internal/serve"
	"slipway.dev/slipway/lab/internal/server"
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
%[11]sssh: {user: lab, key: %[8]s, knownHosts: %[9]s, config: none}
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
%[10]smachines:
`

const metalFormat = `boot: {address: %[1]s}
groups:
  metal:
    provision: install
    image: %[2]s
    network: {gateway: %[1]s, nameservers: [%[1]s]}
    # The serial console, and less work for an emulated CPU.
    boot: {kernelArgs: ["%[3]s"]}
`

func (l *Lab) clusterHead() string {
	api, metal := network.API, ""
	if len(l.Servers) > 0 {
		api = l.Hosts[0].Station.Beside(api)
		metal = fmt.Sprintf(metalFormat, network.Gateway.IPv4(), download(l.Parts.Metal.Raw), strings.Join(server.KernelArgs, `", "`))
	}
	var quay string
	if l.Request.Addons {
		quay = fmt.Sprintf("  quay.io: {mirrors: [\"http://%s\"]}\n", network.Gateway.Port(serve.RegistryPort))
	}
	return fmt.Sprintf(clusterFormat, l.Request.Kubernetes, api.IPv4(),
		parts.ContainerdVersion, parts.RuncVersion, parts.CNIPluginsVersion,
		network.Gateway.Port(serve.MirrorPort), network.Gateway.Port(serve.RegistryPort), keyFile, knownHostsFile, metal, quay)
}

func download(f parts.File) string { return fmt.Sprintf("{url: %q, sha256: %q}", f.URL(), f.SHA256) }

func roleOf(h host.Host) string {
	if h.ControlPlane {
		return "control-plane"
	}
	return "worker"
}

func machineLine(h host.Host) string {
	return fmt.Sprintf("  - {name: %s, role: %s, address: %s}\n", h.Name, roleOf(h), h.Station.IPv4())
}

// serverLine takes the fingerprint of a Redfish BMC.
func serverLine(s server.Server, fingerprint string, metal *parts.Metal) string {
	line := fmt.Sprintf(`  - {name: %s, role: %s, address: %s, group: metal, mac: "%s", disk: {serial: %s}`,
		s.Name, roleOf(s.Host), s.Station.Prefix(), s.Station.MAC(), s.Serial(0))
	bmc := fmt.Sprintf(`, bmc: {url: "%s://%s", username: %s, password: {file: %s}`, s.BMC, s.Station.BMC().IPv4(), server.Username, bmcPasswordFile)
	switch s.BMC {
	case server.IPMI:
		line += bmc + "}"
	case server.Redfish:
		line += bmc + fmt.Sprintf(", fingerprint: %q}", fingerprint)
	}
	switch s.Mode {
	case server.Proxy, server.ISO:
		line += fmt.Sprintf(", boot: {mode: %s}", s.Mode)
	case server.Relay:
		line += fmt.Sprintf(", network: {gateway: %s}", s.Station.Beside(network.Gateway).IPv4())
	}
	if s.Bond {
		line += fmt.Sprintf(`, network: {bond: {members: ["%s", "%s"], mode: 802.3ad, lacpRate: fast}, vlan: %d}`,
			s.Station.MAC(), s.Station.SecondMAC(), network.VLAN)
	}
	if s.QCOW2 {
		line += ", image: " + download(metal.QCOW2)
	}
	return line + "}\n"
}
