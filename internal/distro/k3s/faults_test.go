package k3s

import (
	"testing"

	"slipway.dev/slipway/internal/distro/distrotest"
)

func TestFaults(t *testing.T) {
	distrotest.Faults{
		Old: k3s, New: next, Restored: thisRestore,
		Decide: decide, DecideRestore: decideRestore, Performer: performer, Begin: begin,
	}.Endure(t, 1000)
}
