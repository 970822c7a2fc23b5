//go:build linux

package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"runtime/debug"
	"slices"
	"syscall"
	"time"
)

const megabyte = 1e6

// sample is the results of one measurement's runs.
type sample []float64

// time adds a run's seconds.
func (s *sample) time(run func() error) error {
	start := time.Now()
	err := run()
	*s = append(*s, time.Since(start).Seconds())
	return err
}

func (s sample) median() float64 { return slices.Sorted(slices.Values(s))[len(s)/2] }

func (s sample) print(what, unit string) {
	fmt.Printf("  %-40s median %s %s  (%s to %s, %d runs)\n", what, short(s.median()), unit, short(slices.Min(s)), short(slices.Max(s)), len(s))
}

func short(n float64) string {
	if n >= 100 {
		return fmt.Sprintf("%.0f", n)
	}
	return fmt.Sprintf("%.3g", n)
}

// verdict prints and counts figures beside their targets.
type verdict struct{ met, missed int }

func (v *verdict) atMost(what string, got, target float64) {
	v.note(got <= target, what, got, "at most", target)
}

func (v *verdict) atLeast(what string, got, target float64) {
	v.note(got >= target, what, got, "at least", target)
}

func (v *verdict) note(met bool, what string, got float64, bound string, target float64) {
	word, count := "MISSED", &v.missed
	if met {
		word, count = "met", &v.met
	}
	*count++
	fmt.Printf("  %s: %s is %s; the target is %s %s\n", word, what, short(got), bound, short(target))
}

// cost is what the runs of a command take.
type cost struct{ seconds, megabytes sample }

// run adds a run. start is how the command is started.
func (c *cost) run(cmd *exec.Cmd, start func(*exec.Cmd) error) error {
	var output bytes.Buffer
	if cmd.Stderr = &output; cmd.Stdout == nil {
		cmd.Stdout = &output
	}
	// A child's peak starts at that of this process.
	debug.FreeOSMemory()
	if err := os.WriteFile("/proc/self/clear_refs", []byte("5"), 0); err != nil {
		return err
	}
	err := c.seconds.time(func() error {
		if err := start(cmd); err != nil {
			return err
		}
		return cmd.Wait()
	})
	if err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, &output)
	}
	c.megabytes = append(c.megabytes, float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)*1024/megabyte)
	return nil
}

func (c cost) print(what string) {
	c.seconds.print(what, "s")
	c.megabytes.print("  its peak memory", "MB")
}

// run is for a command that is not measured.
func run(argv ...string) error {
	return new(cost).run(exec.Command(argv[0], argv[1:]...), (*exec.Cmd).Start)
}
