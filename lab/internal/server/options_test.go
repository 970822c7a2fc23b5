package server

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var hosts = []string{"cp1", "w1"}

func TestParse(t *testing.T) {
	plain := Options{Firmware: UEFI, BMC: IPMI, Mode: DHCP}
	for items, want := range map[string]map[string]Options{
		"":                    {},
		"w1":                  {"w1": plain},
		"all w1:bios w1:used": {"cp1": plain, "w1": {Firmware: BIOS, BMC: IPMI, Mode: DHCP, Used: true}},
		"cp1:iso:redfish":     {"cp1": {Firmware: UEFI, BMC: Redfish, Mode: ISO}},
		"w1:bond":             {"w1": {Firmware: UEFI, BMC: Redfish, Mode: ISO, Real: true, Bond: true}},
		"w1:http:manual:relay:two-disks:qcow2": {
			"w1": {Firmware: HTTP, BMC: Manual, Mode: Relay, TwoDisks: true, QCOW2: true},
		},
	} {
		got, err := Parse(strings.Fields(items), hosts)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%q: %v\n%s", items, err, diff)
		}
	}
}

func TestParseNamesTheMistake(t *testing.T) {
	for items, want := range map[string]string{
		"w2":               `no host "w2"; choose from cp1, w1, or all`,
		":bios":            `no host ""`,
		"w1:efi":           `unknown option "efi"; choose from uefi`,
		"w1:":              `unknown option ""`,
		"all:bios w1:http": "w1: bios and http each need a different firmware",
		"w1:iso:ipmi":      "iso and ipmi each need a different BMC",
		"w1:proxy:bond":    "proxy and bond each need a different boot mode",
	} {
		if _, err := Parse(strings.Fields(items), hosts); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q: got %v, want %q", items, err, want)
		}
	}
}
