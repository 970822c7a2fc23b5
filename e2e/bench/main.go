//go:build linux

// Command bench measures Slipway, beside its peers where it has any. Run it with "make bench".
package main

import (
	"fmt"
	"log"
	"os"
	"runtime"
	"slices"
	"strings"
)

// bin is the folder that "make lab" fills.
const bin = "bin"

var benchmarks = []struct {
	name, work string
	run        func(*verdict) error
}{
	{"create", "3 control planes and a worker, from bare hosts", create},
	{"noop", "an apply with nothing to do, on 4 hosts", noop},
	{"node", "slipway-node, idle on a control plane", node},
	{"failover", "the holder's power cut to the API's next answer", failover},
	{"fleet", "a plan for bare SSH hosts", fleet},
	{"file", "validate and render", file},
	{"dhcp", "perfdhcp, with 10,000 reservations", dhcp},
	{"tftp", "a file of 12 MB", tftp},
	{"image", "a zstd image of 1.5 GiB, over HTTP to a block device", image},
	{"storm", "200 machines netboot at once", storm},
}

func main() {
	log.SetFlags(0)
	chosen := os.Args[1:]
	if len(chosen) > 0 && chosen[0] == writeImageCommand {
		if err := writeImage(chosen[1:]); err != nil {
			log.Fatal(err)
		}
		return
	}
	var names []string
	for _, b := range benchmarks {
		names = append(names, b.name)
	}
	for _, name := range chosen {
		if !slices.Contains(names, name) {
			log.Fatalf("there is no benchmark %q; there are %s", name, strings.Join(names, ", "))
		}
	}

	fmt.Printf("Servers, clients and hosts share %d cores.\n", runtime.NumCPU())
	var all verdict
	for _, b := range benchmarks {
		if len(chosen) > 0 && !slices.Contains(chosen, b.name) {
			continue
		}
		fmt.Printf("\n%s: %s\n", b.name, b.work)
		if err := b.run(&all); err != nil {
			log.Fatalf("%s: %v", b.name, err)
		}
	}
	fmt.Printf("\n%d targets were met, and %d missed.\n", all.met, all.missed)
}
