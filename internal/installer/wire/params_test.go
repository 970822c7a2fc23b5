package wire

import (
	"net/netip"
	"reflect"
	"strings"
	"testing"

	"slipway.dev/slipway/internal/mac"
)

const least = "slipway.service=10.0.0.1:7443 slipway.ca=ab12 slipway.mac=02:00:00:00:00:01"

func TestParamsSurviveTheCommandLine(t *testing.T) {
	p := Params{Service: netip.MustParseAddrPort("10.0.0.1:7443"), CA: "ab12", MAC: mac.Addr{2, 5: 1}}
	if got := strings.Join(p.Args(), " "); got != least {
		t.Errorf("got %s", got)
	}
	p.Syslog, p.Address, p.Gateway = netip.MustParseAddrPort("10.0.0.1:514"), netip.MustParsePrefix("10.0.0.9/24"), netip.MustParseAddr("10.0.0.1")
	p.Nameservers, p.Bond = []netip.Addr{p.Gateway, netip.MustParseAddr("fd00::1")}, []mac.Addr{p.MAC, {2, 5: 2}}
	p.MTU, p.VLAN, p.BondMode, p.LACPRate, p.HashPolicy = 9000, 77, "802.3ad", "fast", "layer3+4"
	got, err := ParseParams("quiet slipway.later=1 " + strings.Join(p.Args(), " ") + "\n")
	if err != nil || !reflect.DeepEqual(got, p) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestBadParamsAreNamed(t *testing.T) {
	for line, want := range map[string]string{
		"quiet":                        "lack one of",
		least + " slipway.vlan=x":      "slipway.vlan",
		least + " slipway.bond=a,b":    "slipway.bond",
		least + " slipway.address=1.2": "slipway.address",
	} {
		if _, err := ParseParams(line); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", line, err, want)
		}
	}
}
