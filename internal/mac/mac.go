// Package mac is an Ethernet address that can be compared and used as a map key.
package mac

import (
	"encoding/hex"
	"fmt"
	"net"
	"strings"
)

// Addr is an Ethernet address. The zero value means none.
type Addr [6]byte

// Parse reads twelve hex digits: bare, or split by colons, dashes or dots, in either case.
func Parse(s string) (Addr, error) {
	b, err := net.ParseMAC(s)
	if err != nil {
		b, err = hex.DecodeString(s)
	}
	a, ok := FromSlice(b)
	if err != nil || !ok {
		return Addr{}, fmt.Errorf("%q is not a MAC address, such as 52:54:00:12:34:56", s)
	}
	return a, nil
}

// MustParse is Parse for constants.
func MustParse(s string) Addr {
	a, err := Parse(s)
	if err != nil {
		panic(err)
	}
	return a
}

// FromSlice reports false unless b has six bytes.
func FromSlice(b []byte) (Addr, bool) {
	if len(b) != len(Addr{}) {
		return Addr{}, false
	}
	return Addr(b), true
}

// IsZero reports whether a is no address.
func (a Addr) IsZero() bool { return a == Addr{} }

// String gives lower case with colons.
func (a Addr) String() string { return net.HardwareAddr(a[:]).String() }

// Dashed is the form for URLs, in which many BMCs fail on colons.
func (a Addr) Dashed() string { return strings.ReplaceAll(a.String(), ":", "-") }

// MarshalText gives String.
func (a Addr) MarshalText() ([]byte, error) { return []byte(a.String()), nil }

// UnmarshalText reads what Parse does.
func (a *Addr) UnmarshalText(text []byte) (err error) {
	*a, err = Parse(string(text))
	return err
}
