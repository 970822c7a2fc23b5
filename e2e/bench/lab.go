//go:build linux

package main

import (
	"errors"
	"strconv"

	"slipway.dev/slipway/e2e/labctl"
)

var controlPlanes = []string{"cp1", "cp2", "cp3"}

// onBareHosts gives each measurement the same start: new hosts and an empty download cache.
func onBareHosts(workers int, run func(*labctl.Lab) error) error {
	l, err := labctl.Up(bin, "--control-planes", "3", "--workers", strconv.Itoa(workers))
	if err != nil {
		return err
	}
	return errors.Join(run(l), l.Down())
}

func onCluster(run func(*labctl.Lab) error) error {
	return onBareHosts(1, func(l *labctl.Lab) error {
		if err := l.Slipway("apply", "--yes").Err(); err != nil {
			return err
		}
		if err := l.SaveKubeconfig(); err != nil {
			return err
		}
		return run(l)
	})
}
