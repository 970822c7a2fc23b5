package kubeadm

import (
	"testing"

	"slipway.dev/slipway/internal/distro/distrotest"
)

func TestFaults(t *testing.T) {
	distrotest.Faults{
		Old: release("1.33.4"), New: release("1.34.3"), Restored: thisRestore,
		Decide: decide, DecideRestore: decideRestore, Performer: performer, Begin: begin,
	}.Endure(t, 1000)
}
