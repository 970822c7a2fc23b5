// Package settings reads and sets what a machine's system has besides files, sysctls and packages.
package settings

import (
	"path/filepath"
	"strconv"
	"strings"

	"slipway.dev/slipway/internal/node/ledger"
	"slipway.dev/slipway/internal/node/system"
	"slipway.dev/slipway/internal/op"
)

// Machine is the system under Root, which is / but in tests.
type Machine struct {
	Root   string
	Ledger *ledger.Ledger
}

func (m Machine) path(name string) string { return filepath.Join(m.Root, name) }
func (m Machine) read(name string) string { return system.ReadText(m.path(name)) }

// Look surveys the settings. zone is the time zone that the machine should have, if any.
func (m Machine) Look(e ledger.Entries, zone string) op.System {
	release := m.read("/etc/os-release")
	s := op.System{
		Boot:            m.boot(),
		Family:          strings.Fields(strings.NewReplacer(`"`, "", "'", "").Replace(system.Field(release, "ID=") + " " + system.Field(release, "ID_LIKE="))),
		Timezone:        m.timezone(),
		HasZones:        m.knowsZone("Europe/London"),
		KnowsZone:       m.knowsZone(zone),
		Enforcing:       m.enforcing(),
		EnforcingAtBoot: enforcingLine.MatchString(m.read(selinuxConfig)),
		LXC:             m.lxc(),
	}
	// A container sees its host's hardware, but not its boot files.
	if s.LXC == nil {
		s.Pi = m.pi(e)
	}
	return s
}

// The files that BootOf takes.
const (
	BootIDFile = "/proc/sys/kernel/random/boot_id"
	InitFile   = "/proc/1/stat"
)

func (m Machine) boot() string { return BootOf(m.read(BootIDFile), m.read(InitFile)) }

// BootOf adds the start time of init to the kernel's boot ID, which a container may share with its host.
func BootOf(bootID, initStat string) string {
	// It is field 22 in proc_pid_stat(5), where the second is a name that may hold anything.
	const startTime = 22 - 3
	fields := strings.Fields(initStat[strings.LastIndexByte(initStat, ')')+1:])
	if len(fields) <= startTime {
		return bootID
	}
	return bootID + "/" + fields[startTime]
}

func (m Machine) lxc() *op.LXC {
	if m.read("/run/systemd/container") != "lxc" {
		return nil
	}
	ids := strings.Fields(m.read("/proc/1/uid_map"))
	c := &op.LXC{Unprivileged: len(ids) > 1 && ids[1] != "0"}

	readOnly := map[string]bool{}
	for line := range strings.Lines(m.read("/proc/1/mounts")) {
		if fields := strings.Fields(line); len(fields) > 3 {
			readOnly[fields[1]] = strings.HasPrefix(fields[3]+",", "ro,")
		}
	}
	if readOnly["/proc/sys"] || readOnly["/sys"] {
		c.Limits = append(c.Limits, op.ReadOnlyKernel)
	}
	if strings.Contains(m.read("/proc/1/attr/current"), "(enforce)") {
		c.Limits = append(c.Limits, op.AppArmor)
	}
	// LXC's defaults drop this one among others.
	const sysModule = 1 << 16
	if caps, err := strconv.ParseUint(system.Field(m.read("/proc/1/status"), "CapBnd:"), 16, 64); err == nil && caps&sysModule == 0 {
		c.Limits = append(c.Limits, op.FewerRights)
	}
	return c
}
