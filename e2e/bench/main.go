// Command bench measures Slipway in the lab, beside its peer where it has one. Run it with "make bench".
package main

import (
	"errors"
	"fmt"
	"log"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"

	"slipway.dev/slipway/e2e/labctl"
)

var benchmarks = []struct {
	name string
	run  func() (met bool, err error)
}{
	{"create", create},
	{"noop", noop},
	{"failover", failover},
}

func main() {
	log.SetFlags(0)
	var names []string
	for _, b := range benchmarks {
		names = append(names, b.name)
	}
	chosen := os.Args[1:]
	for _, name := range chosen {
		if !slices.Contains(names, name) {
			log.Fatalf("there is no benchmark %q; there are %s", name, strings.Join(names, ", "))
		}
	}

	fmt.Printf("3 control planes and a worker, sharing %d cores\n", runtime.NumCPU())
	for _, b := range benchmarks {
		if len(chosen) > 0 && !slices.Contains(chosen, b.name) {
			continue
		}
		fmt.Printf("\n%s\n", b.name)
		switch met, err := b.run(); {
		case err != nil:
			log.Fatalf("%s: %v", b.name, err)
		case met:
			fmt.Println("  the target is met")
		default:
			fmt.Println("  THE TARGET IS MISSED")
		}
	}
}

// onBareHosts gives each measurement the same start: new hosts and an empty download cache.
func onBareHosts(run func(*labctl.Lab) error) error {
	l, err := labctl.Up("bin", "--control-planes", "3", "--workers", "1")
	if err != nil {
		return err
	}
	return errors.Join(run(l), l.Down())
}

func onCluster(run func(*labctl.Lab) error) error {
	return onBareHosts(func(l *labctl.Lab) error {
		if err := l.Slipway("apply", "--yes").Err(); err != nil {
			return err
		}
		if err := l.SaveKubeconfig(); err != nil {
			return err
		}
		return run(l)
	})
}

// sample is the times of one measurement's runs.
type sample []time.Duration

func (s *sample) time(run func() error) error {
	start := time.Now()
	err := run()
	*s = append(*s, time.Since(start))
	return err
}

func (s sample) median() time.Duration { return slices.Sorted(slices.Values(s))[len(s)/2] }

func (s sample) print(what string) {
	fmt.Printf("  %-22s median %6.2f s  (%.2f to %.2f, %d runs)\n", what, s.median().Seconds(), slices.Min(s).Seconds(), slices.Max(s).Seconds(), len(s))
}
