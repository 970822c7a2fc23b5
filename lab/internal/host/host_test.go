package host

import (
	"fmt"
	"testing"
)

func TestNew(t *testing.T) {
	for n, test := range []struct{ name, want string }{
		{"cp1", "true 10.77.0.11 fd77::11 trixie eth0"},
		{"cp9", "true 10.77.0.19 fd77::19 bookworm enp1s0"},
		{"w2", "false 10.77.0.22 fd77::22 trixie ens3"},
		{"w79", "false 10.77.0.99 fd77::99 bookworm eno1"},
		{"w80", "false 10.77.0.130 fd77::130 trixie eth0"},
	} {
		h, err := New(test.name, n, []string{"trixie", "bookworm"})
		got := fmt.Sprintf("%t %s %s %s %s", h.ControlPlane, h.Station.IPv4(), h.Station.IPv6(), h.Suite, h.Interface)
		if err != nil || got != test.want {
			t.Errorf("%s is %q, %v; want %q", test.name, got, err, test.want)
		}
	}
}

func TestNewRejectsNamesWithoutAnAddress(t *testing.T) {
	for _, name := range []string{"", "cp", "cp0", "cp10", "w100", "node1", "../w1", "services"} {
		if h, err := New(name, 0, []string{"trixie"}); err == nil {
			t.Errorf("%q became %+v", name, h)
		}
	}
}
