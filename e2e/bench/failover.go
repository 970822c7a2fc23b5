//go:build linux

package main

import (
	"errors"
	"slices"
	"strings"
	"time"

	"slipway.dev/slipway/e2e/labctl"
)

func failover(v *verdict) error {
	const rounds = 7
	var gaps sample
	err := onCluster(func(l *labctl.Lab) error {
		for range rounds {
			if err := cutHolder(l, &gaps); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	gaps.print("the gap", "s")
	v.atMost("the longest, in seconds,", slices.Max(gaps), 8)
	return nil
}

func cutHolder(l *labctl.Lab, gaps *sample) error {
	const patience = 3 * time.Minute
	var holders []string
	err := labctl.Until(patience, func() error {
		holders = l.Holders(labctl.APIAddress, controlPlanes...)
		if status := l.Slipway("status").Stdout; !strings.Contains(status, "is healthy") || len(holders) != 1 {
			return errors.New(status)
		}
		return nil
	})
	if err != nil {
		return err
	}
	err = gaps.time(func() error {
		if err := l.Control("power", holders[0], "off").Err(); err != nil {
			return err
		}
		return labctl.Until(patience, func() error {
			return l.Shell("w1", "curl -fsS --connect-timeout 0.2 --max-time 1 --cacert /etc/kubernetes/pki/ca.crt https://"+labctl.APIAddress+":6443/version").Err()
		})
	})
	return errors.Join(err, l.Control("power", holders[0], "on").Err())
}
