package spec

import (
	"cmp"
	"maps"
	"slices"
)

// inherit gives each machine its full settings, and reports whether that stays within the limits.
// Groups and the top level stay as they were written.
func inherit(r *report, c *Cluster) bool {
	top := c.top()
	shared, total := top.count(), 0
	for i := range c.Machines {
		total += shared + c.Groups[c.Machines[i].Group].count()
	}
	if total > MaxValues {
		r.complain("machines", "inherit %d settings in all, which is more than the limit of %d", total, MaxValues)
		return false
	}
	bases := map[string]Settings{}
	for i := range c.Machines {
		m := &c.Machines[i]
		base, ok := bases[m.Group]
		if !ok {
			base = top.overlayAt(r, field("groups").key(m.Group), c.Groups[m.Group])
			bases[m.Group] = base
		}
		m.Settings = base.overlayAt(r, machineAt(i), m.Settings)
	}
	return true
}

// count gives how many items a machine copies when it inherits s.
func (s Settings) count() int {
	n := len(s.Labels) + len(s.Taints) + len(s.Kubelet.Config) + len(s.K3s.UnknownFlags) + len(s.K3s.Links) +
		len(s.Host.RebootCommand) + len(s.Host.Proxmox.Hosts) +
		len(s.Host.Packages) + len(s.Host.Files) + len(s.Host.Sysctls) + len(s.Host.Modules) + s.countMetal()
	for _, args := range []Args{s.Kubelet.Args, s.K3s.ServerArgs, s.K3s.AgentArgs} {
		for _, values := range args {
			n += 1 + len(values)
		}
	}
	return n
}

// overlay gives s with over laid on it. The result has maps and lists of its own.
func (s Settings) overlay(over Settings) Settings {
	return Settings{
		Role: cmp.Or(over.Role, s.Role),
		SSH: SSH{
			Host:         over.SSH.Host,
			HostKey:      over.SSH.HostKey,
			User:         cmp.Or(over.SSH.User, s.SSH.User),
			Port:         cmp.Or(over.SSH.Port, s.SSH.Port),
			Key:          cmp.Or(over.SSH.Key, s.SSH.Key),
			Passphrase:   cmp.Or(over.SSH.Passphrase, s.SSH.Passphrase),
			Password:     cmp.Or(over.SSH.Password, s.SSH.Password),
			SudoPassword: cmp.Or(over.SSH.SudoPassword, s.SSH.SudoPassword),
			Jump:         cmp.Or(over.SSH.Jump, s.SSH.Jump),
			Config:       cmp.Or(over.SSH.Config, s.SSH.Config),
			KnownHosts:   cmp.Or(over.SSH.KnownHosts, s.SSH.KnownHosts),
		},
		Labels:     mergeMaps(s.Labels, over.Labels),
		Taints:     replaceList(s.Taints, over.Taints),
		Host:       s.Host.overlay(over.Host),
		K3s:        s.K3s.overlay(over.K3s),
		Kubelet:    Kubelet{Args: mergeArgs(s.Kubelet.Args, over.Kubelet.Args), Config: mergeFragments(s.Kubelet.Config, over.Kubelet.Config)},
		Containerd: Containerd{Config: cmp.Or(over.Containerd.Config, s.Containerd.Config)},

		Provision: cmp.Or(over.Provision, s.Provision),
		Arch:      cmp.Or(over.Arch, s.Arch),
		Image:     cmp.Or(over.Image, s.Image),
		Disk:      cmp.Or(over.Disk, s.Disk),
		BMC:       s.BMC.overlay(over.BMC),
		Boot:      s.Boot.overlay(over.Boot),
		Network:   s.Network.overlay(over.Network),
		Install:   s.Install.overlay(over.Install),
	}
}

func (h HostSettings) overlay(over HostSettings) HostSettings {
	return HostSettings{
		Packages:       mergeNames(h.Packages, over.Packages),
		Files:          mergeLists(h.Files, over.Files, func(f File) string { return f.Path }),
		Sysctls:        mergeMaps(h.Sysctls, over.Sysctls),
		Modules:        mergeNames(h.Modules, over.Modules),
		Timezone:       cmp.Or(over.Timezone, h.Timezone),
		IPv6Forwarding: cmp.Or(over.IPv6Forwarding, h.IPv6Forwarding),
		Swap:           cmp.Or(over.Swap, h.Swap),
		SELinux:        cmp.Or(over.SELinux, h.SELinux),
		Firewall:       cmp.Or(over.Firewall, h.Firewall),
		RebootCommand:  replaceList(h.RebootCommand, over.RebootCommand),
		Proxmox:        Proxmox{Hosts: replaceList(h.Proxmox.Hosts, over.Proxmox.Hosts), ID: over.Proxmox.ID},
	}
}

func (k MachineK3s) overlay(over MachineK3s) MachineK3s {
	return MachineK3s{
		ServerArgs:   mergeArgs(k.ServerArgs, over.ServerArgs),
		AgentArgs:    mergeArgs(k.AgentArgs, over.AgentArgs),
		UnknownFlags: mergeNames(k.UnknownFlags, over.UnknownFlags),
		UnitDir:      cmp.Or(over.UnitDir, k.UnitDir),
		Links:        replaceList(k.Links, over.Links),
	}
}

// mergeArgs is mergeMaps in which an empty list takes a flag back.
func mergeArgs(base, over Args) Args {
	args := mergeMaps(base, over)
	for name, values := range args {
		args[name] = slices.Clone(values)
		if len(values) == 0 {
			delete(args, name)
		}
	}
	return args
}

func mergeNames(base, over []string) []string {
	return mergeLists(base, over, func(name string) string { return name })
}

func mergeMaps[M ~map[string]V, V any](base, over M) M {
	if len(base)+len(over) == 0 {
		return nil
	}
	out := make(M, len(base)+len(over))
	maps.Copy(out, base)
	maps.Copy(out, over)
	return out
}

// mergeLists joins two lists. A later item takes the place of an earlier one with the same key.
func mergeLists[T any](base, over []T, key func(T) string) []T {
	var out []T
	places := map[string]int{}
	for _, item := range slices.Concat(base, over) {
		if i, ok := places[key(item)]; ok {
			out[i] = item
			continue
		}
		places[key(item)] = len(out)
		out = append(out, item)
	}
	return out
}
