package preflight

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"slipway.dev/slipway/internal/distro/host"
	"slipway.dev/slipway/internal/op"
	"slipway.dev/slipway/internal/plan"
	"slipway.dev/slipway/internal/spec"
	"slipway.dev/slipway/internal/survey"
)

func (c *checker) isK3s() bool { return c.cluster.Kubernetes.Distribution == spec.DistributionK3s }

// system checks the settings under host, and what they would be needed for.
func (c *checker) system(m *survey.Machine) {
	member, has := m.Facts.Member, m.Facts.System
	if was, now := member.Distribution, string(c.cluster.Kubernetes.Distribution); was != "" && was != now {
		c.add(plan.Error, m.Name, "distribution", fmt.Sprintf("it was set up for %s, and the file says %s", was, now),
			"Put kubernetes.distribution back, or reset the cluster first.")
	}
	// Without a zone database, apply installs one and then looks.
	if zone := m.Host.Timezone; zone != "" && !has.KnowsZone && (has.HasZones || m.Facts.PackageManager == "") {
		c.add(plan.Error, m.Name, "timezone", "it has no time zone "+zone, "Set host.timezone to one that timedatectl list-timezones shows there.")
	}
	if m.Fresh() && has.Enforcing && m.Host.SELinux != spec.SELinuxPermissive {
		fix := "Set host.selinux to permissive, or install container-selinux and label Kubernetes' programs and folders for it."
		if c.isK3s() {
			fix = "Set host.selinux to permissive, or install container-selinux and k3s-selinux and set selinux: true in k3s.serverArgs and k3s.agentArgs."
		}
		c.add(plan.Warning, m.Name, "selinux", "SELinux enforces, and Slipway installs no policy for Kubernetes", fix)
	}
	c.container(m)
	c.firewallSources(m)
}

func (c *checker) container(m *survey.Machine) {
	lxc := m.Facts.System.LXC
	if lxc == nil {
		if m.Host.Proxmox.ID != 0 {
			c.add(plan.Error, m.Name, "lxc", "it has host.proxmox.id, and is no LXC container", "Check its address. A virtual machine needs no host.proxmox.")
		}
		return
	}
	if !m.Fresh() {
		return
	}
	if lxc.Unprivileged {
		c.add(plan.Warning, m.Name, "lxc", "it is an unprivileged container, in which the kubelet can't set the kernel up",
			"Use a privileged one, or turn the feature gate KubeletInUserNamespace on.")
	}
	if host.Confined(m) && !host.NeedsProxmox(c.cluster, m) {
		severity := plan.Warning
		if slices.Contains(lxc.Limits, op.ReadOnlyKernel) {
			severity = plan.Error
		}
		c.add(severity, m.Name, "lxc", "it is an LXC container with "+host.Limits(m.Facts),
			"Name its host in host.proxmox.hosts. Or give it lxc.apparmor.profile unconfined, lxc.cgroup2.devices.allow a, an empty lxc.cap.drop and lxc.mount.auto proc:rw sys:rw, and restart it.")
	}
	if proxy := c.cluster.Kubernetes.KubeProxy; !c.isK3s() && proxy.Mode != spec.ProxyNone && proxy.Config["conntrack"] == nil {
		c.add(plan.Warning, m.Name, "kube-proxy", "it is an LXC container, in which kube-proxy stops if it wants a larger conntrack table than the host has",
			"Set kubernetes.kubeProxy.config.conntrack.maxPerCore to 0.")
	}
	if m.Facts.Swap && !host.KeepsSwap(m.Machine) && !c.isK3s() {
		c.add(plan.Error, m.Name, "swap", "it has swap, which a container can't turn off", "Set the container's swap to 0 on its host, or host.swap to keep.")
	}
}

// firewall only warns: no probe can test forwarding before there are pods, and the rules may be right.
func (c *checker) firewall(m *survey.Machine) {
	if m.Facts.Firewall != "" && !host.OpensFirewall(m) {
		c.add(plan.Warning, m.Name, "firewall", m.Facts.Firewall+" is on, and by default it drops the traffic of pods",
			"Unless you have let the cluster through yourself, set host.firewall to open or disable.")
	}
}

// firewallSources finds a machine that the rules would leave out.
func (c *checker) firewallSources(m *survey.Machine) {
	if !host.OpensFirewall(m) || m.Host.Firewall != spec.FirewallOpen || m.Place.Problem != "" {
		return
	}
	for _, peer := range c.survey.Reached() {
		sources := host.Sources(m, peer.Machine)
		var left []string
		for _, ip := range peer.Place.NodeIPs {
			if peer != m && !slices.ContainsFunc(sources, func(p netip.Prefix) bool { return p.Contains(ip) }) {
				left = append(left, ip.String())
			}
		}
		if len(left) > 0 {
			c.add(plan.Error, m.Name, "firewall", fmt.Sprintf("its firewall would not be opened for %s at %s, which is on another network and not in the file", peer.Name, strings.Join(left, ", ")),
				fmt.Sprintf("Set the nodeIPs of %s.", peer.Name))
		}
	}
}
