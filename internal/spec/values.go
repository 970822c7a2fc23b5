package spec

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Path is a file on the workstation. Load makes it absolute.
type Path string

// NoSSHConfig is the ssh.config that reads no configuration file.
const NoSSHConfig Path = "none"

// Args is a program's extra flags: the values of each, by its name without dashes.
type Args map[string][]string

// Fragment is some top-level fields of an upstream configuration.
type Fragment map[string]json.RawMessage

// Duration is a positive length of time, written with a unit.
type Duration time.Duration

// String gives the shortest usual form, such as 4m or 1m30s.
func (d Duration) String() string {
	s := time.Duration(d).String()
	if strings.HasSuffix(s, "m0s") {
		s = strings.TrimSuffix(s, "0s")
	}
	if strings.HasSuffix(s, "h0m") {
		s = strings.TrimSuffix(s, "0m")
	}
	return s
}

// MarshalText gives String.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText reads text such as 90s or 1h30m.
func (d *Duration) UnmarshalText(text []byte) error {
	s := string(text)
	parsed, err := time.ParseDuration(s)
	if err != nil {
		if n, err := strconv.ParseFloat(s, 64); err == nil && n > 0 {
			return fmt.Errorf("%s needs a unit, as in %ss or %sm", s, s, s)
		}
		return fmt.Errorf("%q is not a length of time, such as 90s, 5m or 1h30m", s)
	}
	if parsed <= 0 {
		return fmt.Errorf("%s must be more than zero", s)
	}
	*d = Duration(parsed)
	return nil
}

// Mode is a file's permissions as chmod takes them, so setuid is 04000 and not fs.ModeSetuid.
type Mode uint32

// String gives four octal digits.
func (m Mode) String() string { return fmt.Sprintf("%04o", uint32(m)) }

// MarshalText gives String.
func (m Mode) MarshalText() ([]byte, error) { return []byte(m.String()), nil }

// UnmarshalText reads octal, with or without a leading 0 or 0o.
func (m *Mode) UnmarshalText(text []byte) error {
	n, err := strconv.ParseUint(strings.TrimPrefix(string(text), "0o"), 8, 12)
	if err != nil {
		return fmt.Errorf("%q is not a mode in octal, such as 0644", text)
	}
	if n == 0 {
		return fmt.Errorf("%s lets nobody read the file; write 0400 to keep it to root", text)
	}
	*m = Mode(n)
	return nil
}
