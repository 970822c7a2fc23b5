//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"slipway.dev/slipway/e2e/bootsim"
)

func file(v *verdict) error {
	const rounds, few, many = 3, 1_000, 10_000
	// In memory, or render would measure the disk.
	dir, err := os.MkdirTemp("/dev/shm", "slipway-file-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	path, out := filepath.Join(dir, "cluster.yaml"), filepath.Join(dir, "out")
	for _, args := range [][]string{{"validate"}, {"render", "--out", out}} {
		costs := map[int]*cost{few: {}, many: {}}
		for range rounds {
			for machines, c := range costs {
				if err := errors.Join(os.WriteFile(path, bootsim.ClusterFile(machines), 0o600), os.RemoveAll(out)); err != nil {
					return err
				}
				if err := c.run(exec.Command(filepath.Join(bin, "slipway"), append(args, "-f", path)...), (*exec.Cmd).Start); err != nil {
					return err
				}
			}
		}
		costs[few].print(fmt.Sprint(args[0], ", 1,000 servers"))
		costs[many].print(fmt.Sprint(args[0], ", 10,000 servers"))
		// Linear is 10, and a square would be 100. The rest is room for the caches and the garbage collector.
		v.atMost("the ratio", costs[many].seconds.median()/costs[few].seconds.median(), 12)
		if args[0] == "validate" {
			v.atMost("the time, in seconds,", costs[many].seconds.median(), 2)
		}
	}
	return nil
}
