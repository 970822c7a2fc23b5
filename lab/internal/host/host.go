// Package host makes a test host's disk, and boots systemd on it in a container.
package host

import (
	"fmt"
	"regexp"
	"strconv"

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

var namePattern = regexp.MustCompile(`^(?:cp([1-9])|w([1-9][0-9]?))$`)

// New describes the host called name, the nth of its lab. Suites and interface names are dealt in turn,
// so that nothing can get away with assuming eth0.
func New(name string, n int, suites []string) (Host, error) {
	match := namePattern.FindStringSubmatch(name)
	if match == nil {
		return Host{}, fmt.Errorf("%q cannot be a host's name; use cp1 to cp9 or w1 to w99", name)
	}
	interfaces := []string{"eth0", "enp1s0", "ens3", "eno1"}
	h := Host{Name: name, ControlPlane: match[1] != "", Suite: suites[n%len(suites)], Interface: interfaces[n%len(interfaces)]}
	number, _ := strconv.Atoi(match[1] + match[2])
	switch h.Station = network.Station(number); {
	case h.ControlPlane:
		h.Station += 10
	case h.Station+20 < network.API:
		h.Station += 20
	default:
		h.Station += 50 // past the API address and the BMCs
	}
	return h, nil
}
