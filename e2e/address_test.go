//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"time"

	"slipway.dev/slipway/e2e/labctl"
)

// holder returns the control plane that has the API address, and the others.
func (l lab) holder(address string) (string, []string) {
	l.t.Helper()
	var holders []string
	l.eventually(func() error {
		if holders = l.Holders(address, controlPlanes...); len(holders) != 1 {
			return fmt.Errorf("the API address is on %v", holders)
		}
		return nil
	})
	return holders[0], slices.DeleteFunc(slices.Clone(controlPlanes), func(name string) bool { return name == holders[0] })
}

// takesWrites needs the address, an API server and etcd's quorum.
func (l lab) takesWrites() error {
	return l.Exec("kubectl", "annotate", "namespace", "default", "--overwrite", "--request-timeout", "1s", fmt.Sprint("test=", time.Now().UnixNano())).Err()
}

func powerCut(l lab) {
	holder, others := l.holder(labctl.APIAddress)
	l.ok(l.Control("power", holder, "off"))
	l.eventually(l.takesWrites)
	if now := l.Holders(labctl.APIAddress, others...); len(now) != 1 {
		l.t.Errorf("the API address is on %v", now)
	}
	l.refused(l.Slipway("apply", "--yes"), holder+" could not be reached")

	l.ok(l.Control("power", holder, "on"))
	l.healthy(3)
	l.fetches("web-w1", "http://web-cp1.default.svc.cluster.local:8080", "web-cp1")
	l.nothingToDo()
}

// atMostOne looks twice, to tell an overlap from a move that fell between two hosts' answers.
func (l lab) atMostOne() []string {
	first, second := l.Holders(labctl.APIAddress, controlPlanes...), l.Holders(labctl.APIAddress, controlPlanes...)
	both := slices.DeleteFunc(first, func(name string) bool { return !slices.Contains(second, name) })
	if len(both) > 1 {
		l.t.Fatalf("%v have the API address at once", both)
	}
	return both
}

// settles watches for longer than a Lease lasts.
func (l lab) settles() {
	for end := time.Now().Add(8 * time.Second); time.Now().Before(end); {
		l.atMostOne()
	}
	l.healthy(3)
}

func leaseDeleted(l lab) {
	l.kubectl("delete", "lease", "slipway-api-address", "--namespace", "kube-system", "--wait=false")
	l.settles()
}

// neverTwo watches all control planes from the start of the fault until after its end.
func neverTwo(l lab, fault string) {
	holder, _ := l.holder(labctl.APIAddress)
	l.ok(l.Control(fault, holder, "on"))
	l.eventually(func() error {
		if now := l.atMostOne(); len(now) == 0 || now[0] == holder {
			return fmt.Errorf("the API address is on %v", now)
		}
		return nil
	})
	l.eventually(func() error { l.atMostOne(); return l.takesWrites() })

	l.ok(l.Control(fault, holder, "off"))
	l.settles()
}
