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
	n := len(s.Labels) + len(s.Taints) + len(s.Kubelet.Args) + len(s.Kubelet.Config) +
		len(s.Host.Packages) + len(s.Host.Files) + len(s.Host.Sysctls) + len(s.Host.Modules) + s.countMetal()
	for _, values := range s.Kubelet.Args {
		n += len(values)
	}
	return n
}

// overlay gives s with over laid on it. The result has maps and lists of its own.
func (s Settings) overlay(over Settings) Settings {
	args := mergeMaps(s.Kubelet.Args, over.Kubelet.Args)
	for name, values := range args {
		args[name] = slices.Clone(values)
		if len(values) == 0 {
			delete(args, name)
		}
	}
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
		Labels: mergeMaps(s.Labels, over.Labels),
		Taints: replaceList(s.Taints, over.Taints),
		Host: HostSettings{
			Packages: mergeLists(s.Host.Packages, over.Host.Packages, func(name string) string { return name }),
			Files:    mergeLists(s.Host.Files, over.Host.Files, func(f File) string { return f.Path }),
			Sysctls:  mergeMaps(s.Host.Sysctls, over.Host.Sysctls),
			Modules:  mergeLists(s.Host.Modules, over.Host.Modules, func(name string) string { return name }),
		},
		Kubelet:    Kubelet{Args: args, Config: mergeFragments(s.Kubelet.Config, over.Kubelet.Config)},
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
