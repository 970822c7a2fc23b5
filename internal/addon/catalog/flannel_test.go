package catalog

import (
	"net/netip"
	"regexp"
	"testing"
)

func TestFlannelNeverTakesTheAPIAddress(t *testing.T) {
	at := func(last int) netip.Addr { return netip.AddrFrom4([4]byte{192, 0, 2, byte(last)}) }
	for api := range 256 {
		pattern := regexp.MustCompile(segmentPattern(at(11), at(api)))
		for last := range 256 {
			if got := pattern.MatchString(at(last).String()); got != (last != api) {
				t.Fatalf("%s on %s: %t", pattern, at(last), got)
			}
		}
		if pattern.MatchString("192.0.20.11") {
			t.Fatalf("%s matches another segment", pattern)
		}
	}
}
