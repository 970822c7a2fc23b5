// Package host makes a test host's disk, and boots systemd on it in a container.
package host

import (
	"fmt"
	"regexp"

	"slipway.dev/slipway/lab/internal/network"
)

// Host describes one test host.
type Host struct {
	Name         string
	ControlPlane bool
	Station      network.Station
	Suite        string
	Interface    string
}

var namePattern = regexp.MustCompile(`^(cp|w)([1-9])$`)

// New describes the host called name, the nth of its lab. Suites and interface names are dealt in turn,
// so that nothing can get away with assuming eth0.
func New(name string, n int, suites []string) (Host, error) {
	match := namePattern.FindStringSubmatch(name)
	if match == nil {
		return Host{}, fmt.Errorf("%q cannot be a host's name; use cp1 to cp9 or w1 to w9", name)
	}
	interfaces := []string{"eth0", "enp1s0", "ens3", "eno1"}
	h := Host{
		Name: name, ControlPlane: match[1] == "cp", Station: 10 + network.Station(match[2][0]-'0'),
		Suite: suites[n%len(suites)], Interface: interfaces[n%len(interfaces)],
	}
	if !h.ControlPlane {
		h.Station += 10
	}
	return h, nil
}
