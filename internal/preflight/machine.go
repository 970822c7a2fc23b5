package preflight

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"slipway.dev/slipway/internal/distro/host"
	"slipway.dev/slipway/internal/op"
	"slipway.dev/slipway/internal/pki"
	"slipway.dev/slipway/internal/plan"
	"slipway.dev/slipway/internal/survey"
)

// The least that a machine needs. A control plane's memory and CPUs are kubeadm's own limits.
const (
	controlPlaneMemory = 1700 << 20
	controlPlaneCPUs   = 2
	workerMemory       = 400 << 20
	controlPlaneDisk   = 4 << 30
	workerDisk         = 2 << 30
)

func (c *checker) capacity(m *survey.Machine) {
	memory, disk := uint64(workerMemory), uint64(workerDisk)
	if m.IsControlPlane() {
		memory, disk = controlPlaneMemory, controlPlaneDisk
		if m.Facts.CPUs < controlPlaneCPUs {
			c.add(plan.Warning, m.Name, "cpu", fmt.Sprintf("it has %d CPU, and a control plane should have %d", m.Facts.CPUs, controlPlaneCPUs), "")
		}
	}
	if m.Facts.Memory < memory {
		c.add(plan.Error, m.Name, "memory", fmt.Sprintf("it has %s of memory, and a %s needs %s", humanize.IBytes(m.Facts.Memory), m.Role, humanize.IBytes(memory)), "")
	}
	// The limit includes what Slipway installs, so it can't hold once that has begun.
	if m.Facts.FreeDisk < disk && m.Facts.Member.Cluster == "" {
		dir := "/var/lib/containerd"
		if c.isK3s() {
			dir = op.K3sDataDir
		}
		c.add(plan.Error, m.Name, "disk", fmt.Sprintf("it has %s free for %s, and a %s needs %s", humanize.IBytes(m.Facts.FreeDisk), dir, m.Role, humanize.IBytes(disk)), "")
	}
}

func (c *checker) cgroups(m *survey.Machine) {
	const firstWithoutV1 = 35
	groups := m.Facts.Cgroups
	needed := []string{"cpu", "cpuset", "memory", "pids"}
	switch groups.Version {
	case 0:
		c.add(plan.Error, m.Name, "cgroups", "it has no cgroups under /sys/fs/cgroup", "")
		return
	case 1:
		needed = append(needed, "cpuacct", "devices", "freezer")
		if c.cluster.Kubernetes.Version.Minor >= firstWithoutV1 && string(m.Kubelet.Config["failCgroupV1"]) != "false" {
			c.add(plan.Error, m.Name, "cgroups", fmt.Sprintf("it uses cgroup v1, which the kubelet refuses from 1.%d on", firstWithoutV1),
				"Boot it with systemd.unified_cgroup_hierarchy=1, or set kubelet.config.failCgroupV1 to false.")
		}
	}
	missing := slices.DeleteFunc(needed, func(name string) bool {
		return slices.Contains(groups.Controllers, name) || host.MendsCgroups(m) && (name == "memory" || name == "cpuset")
	})
	if len(missing) == 0 {
		return
	}
	fix := fmt.Sprintf("Add cgroup_enable=%s to its kernel command line, and reboot.", strings.Join(missing, " cgroup_enable="))
	if pi := m.Facts.System.Pi; pi != nil && pi.Tried {
		fix = "It has been restarted for them already. " + host.PiFix
	} else if pi != nil && pi.Cmdline == "" {
		fix += " Slipway would, but finds no cmdline.txt in /boot/firmware or /boot; is that partition mounted?"
	}
	c.add(plan.Error, m.Name, "cgroups", fmt.Sprintf("its cgroup v%d lacks the controllers %s", groups.Version, strings.Join(missing, ", ")), fix)
}

// software finds what apply could not install or set.
func (c *checker) software(m *survey.Machine) {
	c.system(m)
	f := m.Facts
	if !f.Systemd {
		c.add(plan.Error, m.Name, "systemd", fmt.Sprintf("it does not run systemd (%s)", f.OS), "")
	}
	if missing := slices.Concat(f.MissingTools, f.MissingPackages); len(missing) > 0 && f.PackageManager == "" {
		c.add(plan.Error, m.Name, "tools", fmt.Sprintf("it lacks %s, and has none of apt-get, dnf, yum and zypper", strings.Join(missing, ", ")),
			"Install the tools yourself, and take the packages out of host.packages.")
	}

	// A package may bring a module, and a module may bring a sysctl.
	absence := plan.Error
	if len(f.MissingPackages) > 0 {
		absence = plan.Warning
	}
	switch lacked := host.LackedModules(c.cluster, m); {
	case len(lacked) == 0 || len(host.ModulePackages(c.cluster, m)) > 0 || host.NeedsProxmox(c.cluster, m):
	case f.System.LXC != nil:
		c.add(plan.Error, m.Name, "modules", "it is an LXC container, and can't load "+strings.Join(lacked, ", "),
			fmt.Sprintf("On its host, run modprobe -a %s and list them in /etc/modules-load.d. Or name the host in host.proxmox.hosts.", strings.Join(lacked, " ")))
	default:
		c.add(absence, m.Name, "modules", fmt.Sprintf("its kernel %s has no module %s", f.Kernel, strings.Join(lacked, ", ")),
			fmt.Sprintf("Install kernel-modules-extra-%[1]s (RHEL) or linux-modules-extra-%[1]s (Ubuntu), or reboot if the kernel was upgraded.", f.Kernel))
	}
	allLoaded := !slices.ContainsFunc(slices.Collect(maps.Values(f.Modules)), func(state op.ModuleState) bool { return state != op.Loaded })
	for _, name := range slices.Sorted(maps.Keys(m.Host.Sysctls)) {
		if _, ok := f.Sysctls[name]; !ok && allLoaded {
			c.add(absence, m.Name, "sysctls", "its kernel has no sysctl "+name, "Check the name, or add the module that has it to host.modules.")
		}
	}
	// Any kernel can forward IPv4, so its sysctl shows that the survey could read them.
	_, hasIPv4 := f.Sysctls["net.ipv4.ip_forward"]
	if _, ok := f.Sysctls[host.IPv6Forwarding]; !ok && hasIPv4 && m.Host.IPv6Forwarding != nil && *m.Host.IPv6Forwarding {
		c.add(plan.Error, m.Name, "sysctls", "its kernel has no IPv6 to forward", "Boot it without ipv6.disable=1, or leave host.ipv6Forwarding out.")
	}
}

// etcd complains from one second on. Tokens and fresh certificates fail from about a minute.
const (
	skewWarning = time.Second
	skewLimit   = 10 * time.Second
)

// clocks measures against the median machine, since the workstation's own clock matters far less.
func (c *checker) clocks() {
	machines := c.survey.Reached()
	if len(machines) == 0 {
		return
	}
	const fix = "Turn on time synchronisation: timedatectl set-ntp true"
	severity := plan.Warning
	if c.survey.First((*survey.Machine).Fresh) != nil {
		severity = plan.Error
	}
	sorted := slices.SortedStableFunc(slices.Values(machines), func(a, b *survey.Machine) int { return cmp.Compare(a.Clock.Offset, b.Clock.Offset) })
	median := sorted[(len(sorted)-1)/2]
	for _, m := range machines {
		skew := m.Clock.Offset - median.Clock.Offset
		message := fmt.Sprintf("its clock is %s that of %s", describeSkew(skew), median.Name)
		switch certain := skew.Abs() - m.Clock.Error - median.Clock.Error; {
		case certain > skewLimit:
			c.add(severity, m.Name, "clock", message, fix)
		case certain > skewWarning:
			c.add(plan.Warning, m.Name, "clock", message, fix)
		}
	}
	if median.Clock.Offset.Abs() > pki.Backdate/2 {
		c.add(severity, "", "clock", fmt.Sprintf("the machines' clocks are %s this workstation's, which dates their certificates", describeSkew(median.Clock.Offset)), fix)
	}
}

func describeSkew(d time.Duration) string {
	if d = d.Round(100 * time.Millisecond); d < 0 {
		return fmt.Sprintf("%s behind", -d)
	}
	return fmt.Sprintf("%s ahead of", d)
}
