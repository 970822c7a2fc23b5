package host

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"slipway.dev/slipway/internal/distro/step"
	"slipway.dev/slipway/internal/op"
	"slipway.dev/slipway/internal/plan"
	"slipway.dev/slipway/internal/spec"
	"slipway.dev/slipway/internal/survey"
)

// work is operations, and what the plan says of them.
type work struct {
	requests []op.Request
	changes  []string
}

// add drops an operation that changes nothing.
func (w *work) add(r op.Request, changes ...string) {
	if len(changes) > 0 {
		w.requests, w.changes = append(w.requests, r), append(w.changes, changes...)
	}
}

func (p *Planner) system(m *survey.Machine, files []op.File, after plan.ID) plan.ID {
	var w work
	// It is quick, and other machines may be waiting to get through.
	w.firewall(p.Cluster, m)
	if names := missingPackages(p.Cluster, m); len(names) > 0 {
		w.add(op.Packages{Names: names, Env: p.Env, Timeout: time.Duration(p.Cluster.Timeouts.Download)},
			fmt.Sprintf("install %s with %s", strings.Join(names, ", "), m.Facts.PackageManager))
	}
	has := m.Facts.System
	if zone := m.Host.Timezone; zone != "" && zone != has.Timezone {
		w.add(op.SetTimezone{Name: zone}, "set the time zone to "+zone)
	}
	if m.Host.SELinux == spec.SELinuxPermissive && (has.Enforcing || has.EnforcingAtBoot) {
		w.add(op.Permissive{}, "make SELinux permissive")
	}
	if has.LXC != nil {
		if _, unit, needed := UnitChange(m, op.LXCUnit, []op.File{Text(UnitPath(op.LXCUnit), lxcUnit)}); needed {
			w.add(unit, "provide /dev/kmsg and share the root mount, with "+op.LXCUnit)
		}
	}
	// Files go before modules, whose options they may hold.
	stale := Stale(m.Facts, files)
	w.add(op.Write{Files: stale}, Writes(stale)...)
	for _, path := range obsoleteFiles(m.Facts, files) {
		w.add(op.Remove{Paths: []string{path}}, "remove "+path)
	}
	kernel, changes := p.kernel(m)
	if len(w.changes)+len(changes) == 0 {
		return ""
	}
	// A package or a file may have changed a sysctl that the survey found right.
	return step.Add(p.Plan, m.Name, step.Def{
		Key: "system", Title: "prepare the system", Why: "it differs from what Kubernetes and the cluster file need",
		Changes: append(w.changes, changes...), Needs: []plan.ID{after}, Run: step.Tell(m, append(w.requests, kernel)...),
	})
}

const lxcUnit = `[Unit]
Description=Slipway: what the kubelet needs in an LXC container
Before=` + op.ContainerdUnit + " " + op.KubeletUnit + " " + op.K3sUnit + " " + op.K3sAgentUnit + `

[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=/bin/sh -c 'test -e /dev/kmsg || ln -s /dev/console /dev/kmsg'
ExecStart=/bin/mount --make-rshared /

[Install]
WantedBy=multi-user.target
`

// obsoleteFiles are only Slipway's own. A user's file that left the cluster file stays until a reset.
func obsoleteFiles(f op.Facts, wanted []op.File) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(f.Files)), func(path string) bool {
		own := strings.HasPrefix(path, RegistryDir+"/") || path == ProxyFile
		return !own || slices.ContainsFunc(wanted, func(w op.File) bool { return w.Path == path })
	})
}

func (p *Planner) kernel(m *survey.Machine) (op.Kernel, []string) {
	// A container's swap and modules are its host's.
	own := m.Facts.System.LXC == nil
	k := op.Kernel{Sysctls: sysctls(p.Cluster, m.Machine, m.Place.Interface), SwapOff: own && m.Facts.Swap && !KeepsSwap(m.Machine)}
	var changes []string
	for _, name := range modules(m.Machine) {
		if own && m.Facts.Modules[name] != op.Loaded {
			k.Modules = append(k.Modules, name)
			changes = append(changes, "load the module "+name)
		}
	}
	// The interface's own sysctl was not known when the survey asked, so only its file tells of a change.
	asked := sysctls(p.Cluster, m.Machine, op.Interface{})
	for _, name := range slices.Sorted(maps.Keys(asked)) {
		if !slices.Equal(strings.Fields(m.Facts.Sysctls[name]), strings.Fields(asked[name])) {
			changes = append(changes, fmt.Sprintf("set %s to %s", name, asked[name]))
		}
	}
	if k.SwapOff {
		changes = append(changes, "turn swap off")
	}
	return k, changes
}
