package cgroup

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// patience bounds the wait for processes to freeze or to die.
const patience = time.Minute

// Group is a control group of one name in every hierarchy.
type Group struct {
	Hierarchies Hierarchies
	Name        string
}

// Add moves a process into the group, and creates the group if need be.
func (g Group) Add(pid int) error {
	for _, h := range g.Hierarchies {
		if err := h.makeGroup(g.Name); err != nil {
			return err
		}
		if err := write(filepath.Join(h.Parent, g.Name), "cgroup.procs", strconv.Itoa(pid)); err != nil {
			return err
		}
	}
	return nil
}

// Contains reports whether pid is a live process in the group or below it. This is what tells a
// recorded process ID from one that has been reused.
func (g Group) Contains(pid int) bool {
	// A zombie still lists its groups, but has no namespaces.
	if _, err := os.Stat(fmt.Sprintf("/proc/%d/ns/net", pid)); err != nil {
		return false
	}
	membership, err := os.ReadFile(fmt.Sprintf("/proc/%d/cgroup", pid))
	return err == nil && strings.Contains(strings.ReplaceAll(string(membership), "\n", "/"), "/"+g.Name+"/")
}

// Freeze stops or resumes every process in the group, and returns once that has happened.
func (g Group) Freeze(frozen bool) error {
	h, err := g.Hierarchies.freezer()
	if err != nil {
		return err
	}
	control, value, status, want := "freezer.state", "THAWED", "freezer.state", "THAWED"
	switch {
	case h.V2() && frozen:
		control, value, status, want = "cgroup.freeze", "1", "cgroup.events", "frozen 1"
	case h.V2():
		control, value, status, want = "cgroup.freeze", "0", "cgroup.events", "frozen 0"
	case frozen:
		value, want = "FROZEN", "FROZEN"
	}
	dir := filepath.Join(h.Parent, g.Name)
	return retry(func() error {
		if err := write(dir, control, value); err != nil {
			return err
		}
		state, err := os.ReadFile(filepath.Join(dir, status))
		if err == nil && !strings.Contains(string(state), want) {
			err = fmt.Errorf("%s reads %q, not %q", filepath.Join(dir, status), state, want)
		}
		return err
	})
}

// Remove kills every process in the group and deletes it, with all groups below. It may be gone already.
func (g Group) Remove() error {
	return retry(func() error {
		var dirs []string
		for _, h := range g.Hierarchies {
			// Groups vanish during the walk. One that is missed makes its parent's removal fail, and so a retry.
			_ = filepath.WalkDir(filepath.Join(h.Parent, g.Name), func(path string, entry fs.DirEntry, err error) error {
				if err == nil && entry.IsDir() {
					dirs = append(dirs, path)
				}
				return nil
			})
		}
		for _, dir := range dirs {
			killMembers(dir)
		}
		var failure error
		for _, dir := range slices.Backward(dirs) {
			// Under v1 a frozen process dies only when thawed. Other hierarchies lack the file.
			_ = write(dir, "freezer.state", "THAWED")
			if err := syscall.Rmdir(dir); err != nil && !errors.Is(err, fs.ErrNotExist) {
				failure = fmt.Errorf("remove %s: %w", dir, err)
			}
		}
		return failure
	})
}

// killMembers ignores errors: they mean that the group or the process has gone.
func killMembers(dir string) {
	members, _ := os.ReadFile(filepath.Join(dir, "cgroup.procs"))
	for member := range strings.FieldsSeq(string(members)) {
		// A process of another PID namespace is listed as 0, which kill takes for the caller's group.
		if pid, err := strconv.Atoi(member); err == nil && pid > 0 {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
	}
}

func retry(attempt func() error) error {
	for deadline := time.Now().Add(patience); ; time.Sleep(20 * time.Millisecond) {
		if err := attempt(); err == nil || time.Now().After(deadline) {
			return err
		}
	}
}
