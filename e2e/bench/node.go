//go:build linux

package main

import (
	"fmt"
	"slices"
	"time"

	"slipway.dev/slipway/e2e/labctl"
)

// nodeUsage prints the service's nanoseconds on a processor, and its peak memory in KiB.
const nodeUsage = `cd /proc/$(systemctl show --value --property MainPID slipway-node) &&
	awk '{ sum += $1 } END { printf "%.0f ", sum }' task/*/schedstat && awk '/^VmHWM/ { print $2 }' status`

// node takes the busiest control plane of each period, which is the holder of the API address.
func node(v *verdict) error {
	const rounds, period = 3, 15 * time.Second
	var percent, megabytes sample
	err := onCluster(func(l *labctl.Lab) error {
		before := map[string]time.Duration{}
		for round := range rounds + 1 {
			var busy, held sample
			for _, host := range controlPlanes {
				var cpu time.Duration
				var kib float64
				r := l.Shell(host, nodeUsage)
				if _, err := fmt.Sscan(r.Stdout, &cpu, &kib); err != nil {
					return fmt.Errorf("%w: %w", err, r.Err())
				}
				busy, held = append(busy, 100*float64(cpu-before[host])/float64(period)), append(held, kib*1024/megabyte)
				before[host] = cpu
			}
			if round > 0 {
				percent, megabytes = append(percent, slices.Max(busy)), append(megabytes, slices.Max(held))
			}
			if round < rounds {
				time.Sleep(period)
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	percent.print("processor", "% of a core")
	megabytes.print("peak memory", "MB")
	v.atMost("the share of a core, in %,", percent.median(), 1)
	v.atMost("the memory, in MB,", slices.Max(megabytes), 30)
	return nil
}
