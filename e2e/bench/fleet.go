//go:build linux

package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"

	"slipway.dev/slipway/e2e/labctl"
	"slipway.dev/slipway/internal/plan"
)

// fleet plans for bare hosts, which is the most work: each gets slipway-node, and its ports are tested.
func fleet(v *verdict) error {
	const rounds, few, many = 3, 10, 100
	var small, large cost
	err := onBareHosts(many-len(controlPlanes), func(l *labctl.Lab) error {
		text, err := os.ReadFile(l.Path("cluster.yaml"))
		if err != nil {
			return err
		}
		lines := slices.Collect(bytes.Lines(text))
		if err := os.WriteFile(l.Path("few.yaml"), slices.Concat(lines[:len(lines)-many+few]...), 0o600); err != nil {
			return err
		}
		for range rounds {
			if err := errors.Join(planFor(l, "few.yaml", few, &small), planFor(l, "cluster.yaml", many, &large)); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	small.print("10 hosts")
	large.print("100 hosts")
	v.atMost("the ratio", large.seconds.median()/small.seconds.median(), 10)
	v.atMost("the memory, in MB,", slices.Max(large.megabytes), 200)
	return nil
}

func planFor(l *labctl.Lab, file string, hosts int, c *cost) error {
	var out bytes.Buffer
	cmd := l.Command(context.Background(), "slipway", "plan", "-f", file, "-o", "json")
	cmd.Stdout = &out
	if err := c.run(cmd, (*exec.Cmd).Start); err != nil {
		return fmt.Errorf("%w%s", err, &out)
	}
	var p plan.Plan
	err := json.Unmarshal(out.Bytes(), &p)
	planned := map[string]bool{}
	for _, s := range p.Steps {
		planned[s.Machine] = true
	}
	if delete(planned, ""); err == nil && len(planned) != hosts {
		err = fmt.Errorf("the plan is for %d of %d hosts: %+v", len(planned), hosts, p.Findings)
	}
	return err
}
