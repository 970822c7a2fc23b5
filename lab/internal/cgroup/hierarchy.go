// Package cgroup makes, freezes and removes control groups, on cgroup v1, v2 and their hybrid.
package cgroup

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/moby/sys/mountinfo"
)

// Root is where the hierarchies are mounted.
const Root = "/sys/fs/cgroup"

// Hierarchy is one mounted tree of control groups.
type Hierarchy struct {
	Mountpoint  string
	Controllers []string // as /proc/self/cgroup lists them; none for v2
	Parent      string   // the folder in which groups are made
}

// Hierarchies are all that a machine has.
type Hierarchies []Hierarchy

// Discover returns this machine's hierarchies.
func Discover() (Hierarchies, error) {
	mounts, err := mountinfo.GetMounts(mountinfo.PrefixFilter(Root))
	if err != nil {
		return nil, err
	}
	membership, err := os.ReadFile("/proc/self/cgroup")
	if err != nil {
		return nil, err
	}
	found := locate(string(membership), mounts)
	if len(found) == 0 {
		return nil, fmt.Errorf("no cgroup file system is mounted in %s", Root)
	}
	return found, nil
}

// locate matches the lines of /proc/self/cgroup to mounts.
func locate(membership string, mounts []*mountinfo.Info) Hierarchies {
	var found Hierarchies
	for line := range strings.Lines(membership) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(fields) != 3 {
			continue
		}
		var h Hierarchy
		if fields[1] != "" {
			h.Controllers = strings.Split(fields[1], ",")
		}
		i := slices.IndexFunc(mounts, func(m *mountinfo.Info) bool {
			if h.V2() {
				return m.FSType == "cgroup2"
			}
			return m.FSType == "cgroup" && slices.Contains(strings.Split(m.VFSOptions, ","), h.Controllers[0])
		})
		if i < 0 {
			continue
		}
		h.Mountpoint, h.Parent = mounts[i].Mountpoint, mounts[i].Mountpoint
		// Groups go below the caller's, so that its limits hold. Pure v2 forbids that: a group with
		// processes cannot hand controllers down.
		if own, err := filepath.Rel(mounts[i].Root, fields[2]); err == nil && h.Mountpoint != Root && filepath.IsLocal(own) {
			h.Parent = filepath.Join(h.Mountpoint, own)
		}
		found = append(found, h)
	}
	return found
}

// V2 reports whether this is the unified hierarchy.
func (h Hierarchy) V2() bool { return len(h.Controllers) == 0 }

// freezer returns the hierarchy that can freeze a group: v1's freezer if there is one, else v2.
func (hs Hierarchies) freezer() (Hierarchy, error) {
	i := slices.IndexFunc(hs, func(h Hierarchy) bool { return slices.Contains(h.Controllers, "freezer") })
	if i < 0 {
		i = slices.IndexFunc(hs, Hierarchy.V2)
	}
	if i < 0 {
		return Hierarchy{}, errors.New("neither the freezer cgroup nor cgroup v2 is mounted")
	}
	return hs[i], nil
}

// makeGroup creates a group that is ready to take processes.
func (h Hierarchy) makeGroup(name string) error {
	dir := filepath.Join(h.Parent, name)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	if slices.Contains(h.Controllers, "cpuset") {
		// A new v1 cpuset is empty, and refuses processes.
		for _, file := range []string{"cpuset.cpus", "cpuset.mems"} {
			value, err := os.ReadFile(filepath.Join(h.Parent, file))
			if err != nil {
				return err
			}
			if err := write(dir, file, string(value)); err != nil {
				return err
			}
		}
	}
	if h.Mountpoint == Root && h.V2() {
		// kubelet needs controllers, such as cpuset, that systemd hands down only on demand.
		available, err := os.ReadFile(filepath.Join(h.Parent, "cgroup.controllers"))
		if err != nil {
			return err
		}
		for controller := range strings.FieldsSeq(string(available)) {
			if err := write(h.Parent, "cgroup.subtree_control", "+"+controller); err != nil {
				return err
			}
		}
	}
	return nil
}

func write(dir, file, value string) error {
	f, err := os.OpenFile(filepath.Join(dir, file), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = f.WriteString(value)
	return errors.Join(err, f.Close())
}
