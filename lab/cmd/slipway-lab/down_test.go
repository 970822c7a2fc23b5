//go:build e2e

package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"slipway.dev/slipway/lab/internal/cgroup"
	"slipway.dev/slipway/lab/internal/cli"
	"slipway.dev/slipway/lab/internal/lab"
)

// TestMain lets the test binary stand in for slipway-lab, which starts itself again for each host.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && !strings.HasPrefix(os.Args[1], "-test.") {
		os.Exit(cli.Main())
	}
	os.Exit(m.Run())
}

func run(t *testing.T, args ...string) string {
	t.Helper()
	out, err := exec.Command(os.Args[0], args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %v\n%s", args, err, out)
	}
	return string(out)
}

func TestDownLeavesNothing(t *testing.T) {
	t.Run("of a busy lab", func(t *testing.T) {
		dir := newDir(t)
		run(t, "up", dir, "--control-planes", "1", "--workers", "1")
		run(t, "ssh", dir, "w1", "--", "mount -t tmpfs tmpfs /mnt && systemd-run --property PrivateNetwork=yes sleep 600")
		run(t, "freeze", dir, "cp1", "on")

		straggler := exec.Command(os.Args[0], "exec", dir, "--", "sh", "-c", "echo started; exec sleep 600")
		out, err := straggler.StdoutPipe()
		if err != nil {
			t.Fatal(err)
		}
		if err := straggler.Start(); err != nil {
			t.Fatal(err)
		}
		if _, err := bufio.NewReader(out).ReadString('\n'); err != nil {
			t.Fatal(err)
		}
		checkDown(t, dir)
		if err := straggler.Wait(); fmt.Sprint(err) != "signal: killed" {
			t.Errorf("a command in the lab ended with %v", err)
		}
	})

	t.Run("of a lab whose up was killed", func(t *testing.T) {
		dir := newDir(t)
		up := exec.Command(os.Args[0], "up", dir)
		if err := up.Start(); err != nil {
			t.Fatal(err)
		}
		for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
			if _, err := os.Stat(filepath.Join(dir, "hosts/cp2.log")); err == nil {
				break
			}
		}
		if err := up.Process.Kill(); err != nil {
			t.Fatal(err)
		}
		if err := up.Wait(); err == nil {
			t.Fatal("up finished before it could be killed")
		}
		checkDown(t, dir)
	})
}

func newDir(t *testing.T) string {
	dir := filepath.Join(t.TempDir(), "lab")
	t.Cleanup(func() { run(t, "down", dir) })
	return dir
}

// checkDown takes a lab down, and fails if any trace of it remains.
func checkDown(t *testing.T, dir string) {
	t.Helper()
	var state lab.Lab
	data, err := os.ReadFile(filepath.Join(dir, "lab.json"))
	if err == nil {
		err = json.Unmarshal(data, &state)
	}
	if err != nil {
		t.Fatal(err)
	}
	// An open namespace keeps its number from being given to someone else's while the test looks for it.
	namespaces := map[string]bool{}
	for _, pid := range state.PIDs {
		for _, kind := range []string{"net", "mnt", "pid"} {
			f, err := os.Open(fmt.Sprintf("/proc/%d/ns/%s", pid, kind))
			if err != nil {
				continue // a host that was never told to boot has exited
			}
			t.Cleanup(func() { _ = f.Close() })
			id, _ := os.Readlink(fmt.Sprintf("/proc/self/fd/%d", f.Fd()))
			if own, _ := os.Readlink("/proc/self/ns/" + kind); id != own {
				namespaces[id] = true
			}
		}
	}
	before := traces(dir, state.ID, namespaces)
	if len(before["process"]) == 0 || len(before["cgroup"]) == 0 {
		t.Fatalf("the search finds too little of a running lab: %v", before)
	}
	run(t, "down", dir)
	for kind, found := range traces(dir, state.ID, namespaces) {
		t.Errorf("%s left: %v", kind, found)
	}
}

// traces finds what a lab has on the machine. Only a process or a mount can keep its namespaces alive.
func traces(dir, id string, namespaces map[string]bool) map[string][]string {
	found := map[string][]string{}
	links, _ := filepath.Glob("/proc/[0-9]*/ns/*")
	for _, link := range links {
		// A zombie has lost all namespaces but one, and is its parent's to clear up.
		if _, err := os.Stat(filepath.Join(filepath.Dir(link), "net")); err != nil {
			continue
		}
		if target, _ := os.Readlink(link); namespaces[target] {
			found["process"] = append(found["process"], link)
		}
	}
	mounts, _ := os.ReadFile("/proc/self/mountinfo")
	for line := range strings.Lines(string(mounts)) {
		if strings.Contains(line, dir) || namespaces[strings.Fields(line)[3]] {
			found["mount"] = append(found["mount"], line)
		}
	}
	_ = filepath.WalkDir(cgroup.Root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && strings.HasPrefix(entry.Name(), id) {
			found["cgroup"] = append(found["cgroup"], path)
		}
		return nil
	})
	if loops := loopDevices(dir); loops != nil {
		found["loop device"] = loops
	}
	if _, err := os.Stat(dir); err == nil {
		found["folder"] = []string{dir}
	}
	return found
}
