package spec

import (
	"cmp"
	"net/netip"
	"slices"
	"time"
)

// APIPort is the port of each control plane's own API server.
const APIPort = 6443

// ControlPlaneTaint is the default taint of the control planes of a cluster that has workers.
var ControlPlaneTaint = Taint{Key: "node-role.kubernetes.io/control-plane", Effect: "NoSchedule"}

func fillDefaults(c *Cluster) {
	k := &c.Kubernetes
	k.Distribution = cmp.Or(k.Distribution, Kubeadm)
	k.ImageRepository = cmp.Or(k.ImageRepository, "registry.k8s.io")
	k.KubeProxy.Mode = cmp.Or(k.KubeProxy.Mode, ProxyIPTables)
	fillModes(k.APIServer.Files, 0o600)

	n := &c.Network
	n.CNI.Provider = cmp.Or(n.CNI.Provider, CNIDirect)
	n.Domain = cmp.Or(n.Domain, "cluster.local")
	if len(n.Pods) == 0 {
		n.Pods = []netip.Prefix{netip.MustParsePrefix("10.244.0.0/16")}
	}
	if len(n.Services) == 0 {
		n.Services = []netip.Prefix{netip.MustParsePrefix("10.96.0.0/12")}
	}

	t := &c.Timeouts
	t.SSH = cmp.Or(t.SSH, Duration(15*time.Second))
	t.Download = cmp.Or(t.Download, Duration(15*time.Minute))
	t.ControlPlane = cmp.Or(t.ControlPlane, Duration(4*time.Minute))
	t.Node = cmp.Or(t.Node, Duration(4*time.Minute))
	t.BMC = cmp.Or(t.BMC, Duration(time.Minute))
	t.Boot = cmp.Or(t.Boot, Duration(20*time.Minute))
	t.Install = cmp.Or(t.Install, Duration(time.Hour))
	fillPorts(&c.Boot.Ports)

	hasWorkers := slices.ContainsFunc(c.Machines, func(m Machine) bool { return m.Role == Worker })
	for i := range c.Machines {
		m := &c.Machines[i]
		m.SSH.Host = cmp.Or(m.SSH.Host, m.Address.String())
		if ip, ok := m.Address.IP(); ok && len(m.NodeIPs) == 0 {
			m.NodeIPs = []netip.Addr{ip}
		}
		if m.Taints == nil && m.Role == ControlPlane && hasWorkers {
			m.Taints = []Taint{ControlPlaneTaint}
		}
		fillModes(m.Host.Files, 0o644)
		fillMetal(m)
	}
	fillEndpoint(&c.Endpoint, c.ControlPlanes())
}

func fillModes(files []File, mode Mode) {
	for i := range files {
		files[i].Mode = cmp.Or(files[i].Mode, mode)
	}
}

func fillEndpoint(e *Endpoint, controlPlanes []Machine) {
	e.Port = cmp.Or(e.Port, APIPort)
	if e.Address.IsZero() {
		e.VIP.Provider = cmp.Or(e.VIP.Provider, VIPNone)
		if len(controlPlanes) == 1 {
			e.Address = ownAddress(controlPlanes[0])
		}
		return
	}
	e.VIP.Provider = cmp.Or(e.VIP.Provider, VIPBuiltin)
	if e.VIP.Provider == VIPBuiltin {
		e.VIP.Address = cmp.Or(e.VIP.Address, e.Address.ip)
	}
}

// ownAddress gives where other machines reach m. Its address won't do if that is, say, a
// forwarded port on the workstation's loopback.
func ownAddress(m Machine) Host {
	switch ip, ok := m.Address.IP(); {
	case ok && unusable(ip) == "":
		return Host{ip: ip}
	case !ok && !m.Address.IsZero() && m.Address.name != "localhost":
		return m.Address
	case len(m.NodeIPs) > 0:
		return Host{ip: m.NodeIPs[0]}
	}
	return Host{}
}
