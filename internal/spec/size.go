package spec

import (
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"
)

type sizeUnit struct {
	name  string
	bytes int64
}

// sizeUnits has the largest first.
var sizeUnits = []sizeUnit{
	{"PiB", 1 << 50}, {"PB", 1e15}, {"TiB", 1 << 40}, {"TB", 1e12}, {"GiB", 1 << 30}, {"GB", 1e9},
	{"MiB", 1 << 20}, {"MB", 1e6}, {"KiB", 1 << 10}, {"KB", 1e3}, {"B", 1},
}

var sizeForm = regexp.MustCompile(`^([0-9]{1,20}(?:\.[0-9]{1,20})?)\p{Zs}*([A-Za-z]*)$`)

// ParseSize reads a number and a unit. As in Kubernetes, G and GB are powers of 1000, and Gi and
// GiB powers of 1024.
func ParseSize(text string) (Size, error) {
	parts := sizeForm.FindStringSubmatch(text)
	if parts != nil && parts[2] == "" {
		return 0, fmt.Errorf("%s needs a unit, as in %sGB or %sGiB", text, text, text)
	}
	for _, unit := range sizeUnits {
		if parts == nil || !strings.EqualFold(parts[2], unit.name) && !strings.EqualFold(parts[2]+"B", unit.name) {
			continue
		}
		exact, _ := new(big.Rat).SetString(parts[1])
		exact.Mul(exact, big.NewRat(unit.bytes, 1))
		switch n := new(big.Int).Quo(exact.Num(), exact.Denom()); {
		case !n.IsInt64():
			return 0, fmt.Errorf("%s is too large", text)
		case n.Sign() == 0:
			return 0, fmt.Errorf("%s must be more than zero", text)
		default:
			return Size(n.Int64()), nil
		}
	}
	return 0, fmt.Errorf("%q is not a size, such as 200GB or 1.5TiB", text)
}

// String is for people: a size that has no short exact form is rounded, as in 480.1GB.
func (s Size) String() string {
	if text, ok := s.short(); ok {
		return text
	}
	for _, unit := range sizeUnits {
		if int64(s) >= unit.bytes && unit.bytes%1000 == 0 {
			return strconv.FormatFloat(float64(s)/float64(unit.bytes), 'f', 1, 64) + unit.name
		}
	}
	return fmt.Sprintf("%dB", int64(s))
}

// short gives s exactly, if a number below 1024 with at most two decimals can.
func (s Size) short() (string, bool) {
	for _, unit := range sizeUnits {
		whole, rest := int64(s)/unit.bytes, int64(s)%unit.bytes
		if whole >= 1 && whole < 1024 && rest*100%unit.bytes == 0 {
			return strconv.FormatFloat(float64(whole*100+rest*100/unit.bytes)/100, 'f', -1, 64) + unit.name, true
		}
	}
	return "", false
}

// MarshalText never rounds.
func (s Size) MarshalText() ([]byte, error) {
	if text, ok := s.short(); ok {
		return []byte(text), nil
	}
	return fmt.Appendf(nil, "%dB", int64(s)), nil
}

// UnmarshalText reads what ParseSize does.
func (s *Size) UnmarshalText(text []byte) (err error) {
	*s, err = ParseSize(string(text))
	return err
}
