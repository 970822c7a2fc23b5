//go:build linux

package teardown

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"slipway.dev/slipway/internal/node/system"
	"slipway.dev/slipway/internal/op"
)

// podGrace is how long containers get between SIGTERM and SIGKILL.
const podGrace = 2 * time.Second

// stopAll ends the services, then the pods, which outlive them by design. It asks nothing of the
// kubelet or containerd, either of which may be broken or stuck on a dead mount.
func stopAll(ctx context.Context, units []string) error {
	for _, unit := range []string{op.NodeUnit, op.KubeletUnit, op.ContainerdUnit} {
		if !slices.Contains(units, unit) {
			continue
		}
		// These fail for a unit whose file an earlier reset has removed. What counts is checked below.
		_ = system.Run(ctx, "systemctl", "disable", "--no-reload", "--quiet", unit)
		if _, err := (system.Command{Argv: []string{"systemctl", "stop", unit}, Timeout: 5 * time.Second}).Output(ctx); err != nil {
			_ = system.Run(ctx, "systemctl", "kill", "--signal=SIGKILL", unit)
		}
	}
	if !slices.Contains(units, op.ContainerdUnit) {
		return nil
	}

	signalAndWait(syscall.SIGTERM, podGrace, "/kubepods")
	// The shims are in containerd's cgroup. A process in the kernel's hands may not die; it is left.
	signalAndWait(syscall.SIGKILL, 5*time.Second, "/kubepods", "/"+op.ContainerdUnit, "/"+op.KubeletUnit)
	_, _ = system.Command{Argv: []string{"systemctl", "stop", "kubepods.slice"}, Timeout: 10 * time.Second}.Output(ctx)
	_, _ = system.Query(ctx, append([]string{"systemctl", "reset-failed"}, units...)...)

	if _, err := system.Query(ctx, append([]string{"systemctl", "is-active"}, units...)...); err == nil {
		return errors.New("one of " + strings.Join(units, ", ") + " is still running")
	}
	return nil
}

func signalAndWait(signal syscall.Signal, limit time.Duration, cgroups ...string) {
	sent := map[int]bool{}
	for end := time.Now().Add(limit); time.Now().Before(end); time.Sleep(50 * time.Millisecond) {
		pids := processesIn(cgroups)
		if len(pids) == 0 {
			return
		}
		for _, pid := range pids {
			if !sent[pid] {
				sent[pid] = true
				_ = syscall.Kill(pid, signal)
			}
		}
	}
}

func processesIn(cgroups []string) []int {
	var pids []int
	files, _ := filepath.Glob("/proc/[0-9]*/cgroup")
	for _, file := range files {
		pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(file)))
		if pid != os.Getpid() && inCgroup(system.ReadText(file), cgroups) {
			pids = append(pids, pid)
		}
	}
	return pids
}

// inCgroup matches from the root only, so the pods of a cluster in a container or VM on this
// machine are not taken for its own.
func inCgroup(procFile string, cgroups []string) bool {
	for line := range strings.Lines(procFile) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		path := strings.TrimPrefix(fields[len(fields)-1], "/system.slice")
		if slices.ContainsFunc(cgroups, func(c string) bool { return system.Within(path, c) || system.Within(path, c+".slice") }) {
			return true
		}
	}
	return false
}
