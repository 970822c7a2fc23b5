package server

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"

	"slipway.dev/slipway/internal/bmc/redfishsim"
)

// puppet is a machine whose disk boots, and whose boots end as the test says.
type puppet struct {
	ends  chan ending // closed for a machine that fails
	boots []string
}

func (*puppet) choose(_ context.Context, once Device, _ string) (Device, error) {
	return cmp.Or(once, Disk), nil
}

func (m *puppet) boot(ctx context.Context, from Device, _ watcher) (ending, error) {
	m.boots = append(m.boots, string(from))
	select {
	case end, ok := <-m.ends:
		if ok {
			return end, nil
		}
		return 0, errors.New("no root")
	case <-ctx.Done():
		return 0, ctx.Err()
	}
}

func TestPower(t *testing.T) {
	for _, test := range []struct {
		name, steps, events, boots string
		on                         bool
	}{
		{"a choice counts once", "pxe on reboots", "power on,boot network,reset,boot disk", "network disk", true},
		{"a choice waits for a reset", "on pxe reboots", "power on,boot disk,reset,boot network", "disk network", true},
		{"a power cut uses none up", "on pxe off on", "power on,boot disk,power off,power on,boot network", "disk network", true},
		{"repeats do nothing", "off on on off off reset", "power on,boot disk,power off", "disk", false},
		{"the system powers off", "on halts off", "power on,boot disk,power off", "disk", false},
		{"the reset button", "on pxe reset", "power on,boot disk,reset,boot network", "disk network", true},
		{"the firmware goes on", "pxe on skips halts", "power on,boot network,power off", "network disk", false},
		{"a failed boot stays on", "on fails on", "power on,boot disk", "disk", true},
		{"Redfish chooses at power-on", "cd cd reboots", "power on,boot cd,reset,boot disk", "cd disk", true},
	} {
		synctest.Test(t, func(t *testing.T) {
			var events, console strings.Builder
			m := &puppet{ends: make(chan ending)}
			p := &power{machine: m, console: &console, events: &events}
			defer p.set(false)
			for step := range strings.FieldsSeq(test.steps) {
				map[string]func(){
					"on": func() { p.set(true) }, "off": func() { p.set(false) }, "reset": p.reset,
					"pxe":     func() { p.setOnce(Network, "") },
					"cd":      func() { _ = redfishMachine{p}.SetPower(true, redfishsim.Boot{Target: "Cd"}) },
					"reboots": func() { m.ends <- wasReset },
					"halts":   func() { m.ends <- poweredOff },
					"skips":   func() { m.ends <- reachedDisk },
					"fails":   func() { close(m.ends) },
				}[step]()
				synctest.Wait()
			}
			got := strings.ReplaceAll(strings.TrimSpace(events.String()), "\n", ",")
			if boots := strings.Join(m.boots, " "); got != test.events || boots != test.boots || p.status().On != test.on {
				t.Errorf("%s: got the events %q, the boots %q and %+v", test.name, got, boots, p.status())
			}
			if strings.Contains(console.String(), "no root") != strings.Contains(test.steps, "fails") {
				t.Errorf("%s: the console shows %q", test.name, console.String())
			}
		})
	}
}
