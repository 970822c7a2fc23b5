package spec

import (
	"fmt"
	"net/netip"
	"strings"
)

// Range is a run of addresses of one family. It is comparable.
type Range struct {
	First, Last netip.Addr
	// Prefix is valid if it was written as a CIDR.
	Prefix netip.Prefix
}

// ParseRange reads a CIDR, FIRST-LAST or one address.
func ParseRange(s string) (Range, error) {
	if strings.Contains(s, ",") {
		return Range{}, fmt.Errorf("%q holds several ranges; write each as an item of the list", s)
	}
	from, to, dashed := strings.Cut(s, "-")
	if !dashed && strings.Contains(s, "/") {
		p, err := parsePrefix(s)
		if err != nil {
			return Range{}, err
		}
		if p != p.Masked() {
			return Range{}, fmt.Errorf("%s is an address within a range; write %s for all of it, or %s alone", p, p.Masked(), p.Addr())
		}
		return RangeOf(p), nil
	}
	first, err := parseAddr(strings.TrimSpace(from))
	if err != nil || !dashed {
		return Range{First: first, Last: first}, err
	}
	last, err := parseAddr(strings.TrimSpace(to))
	switch {
	case err != nil:
		return Range{}, fmt.Errorf("%w; a range has a whole address at each end, as in 192.0.2.200-192.0.2.220", err)
	case first.Is4() != last.Is4():
		return Range{}, fmt.Errorf("%q starts in %s and ends in %s; write a range for each family", s, family(first), family(last))
	case last.Less(first):
		return Range{}, fmt.Errorf("%q ends before it starts; write %s-%s", s, last, first)
	}
	return Range{First: first, Last: last}, nil
}

// RangeOf gives all the addresses of p.
func RangeOf(p netip.Prefix) Range {
	end := p.Addr().AsSlice()
	for bit := p.Bits(); bit < len(end)*8; bit++ {
		end[bit/8] |= 0x80 >> (bit % 8)
	}
	last, _ := netip.AddrFromSlice(end)
	return Range{First: p.Masked().Addr(), Last: last, Prefix: p}
}

// Contains reports whether ip is in the range.
func (r Range) Contains(ip netip.Addr) bool { return r.Overlaps(Range{First: ip, Last: ip}) }

// Overlaps reports whether the two have an address in common.
func (r Range) Overlaps(o Range) bool {
	return r.First.IsValid() && !r.Last.Less(o.First) && !o.Last.Less(r.First)
}

// String gives the CIDR if it was one, or else FIRST-LAST.
func (r Range) String() string {
	if r.Prefix.IsValid() {
		return r.Prefix.String()
	}
	return r.First.String() + "-" + r.Last.String()
}

// MarshalText gives String.
func (r Range) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// UnmarshalText reads what ParseRange does.
func (r *Range) UnmarshalText(text []byte) (err error) {
	*r, err = ParseRange(string(text))
	return err
}
