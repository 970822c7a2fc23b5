//go:build linux

package main

import (
	"context"
	"slices"
	"time"

	"slipway.dev/slipway/e2e/bootsim"
)

// storm ends with an error if any machine fails.
func storm(v *verdict) error {
	const rounds, machines = 3, 200
	var c cost
	for range rounds {
		if err := oneStorm(machines, &c); err != nil {
			return err
		}
	}
	c.print("until the service has inspected all")
	v.atMost("the memory, in MB,", slices.Max(c.megabytes), 200)
	return nil
}

func oneStorm(machines int, c *cost) error {
	site, err := bootsim.NewSite(machines)
	if err != nil {
		return err
	}
	defer site.Close()
	d, err := site.Serve(bin)
	if err != nil {
		return err
	}
	defer d.Stop()
	s, err := site.NewStorm(machines)
	if err != nil {
		return err
	}
	defer s.Close()
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	defer cancel()
	took, err := s.Run(ctx)
	if err != nil {
		return err
	}
	_, peak, err := d.Usage()
	c.seconds, c.megabytes = append(c.seconds, took.Seconds()), append(c.megabytes, float64(peak)/megabyte)
	return err
}
