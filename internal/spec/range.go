package spec

import "net/netip"

// Range is a run of addresses of one family. It is comparable.
type Range struct {
	First, Last netip.Addr
	// Prefix is valid if it was written as a CIDR.
	Prefix netip.Prefix
}

// String gives the CIDR if it was one, or else FIRST-LAST.
func (r Range) String() string {
	if r.Prefix.IsValid() {
		return r.Prefix.String()
	}
	return r.First.String() + "-" + r.Last.String()
}
