package wire

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"strconv"
	"strings"

	"slipway.dev/slipway/internal/mac"
)

// Params are the installer's kernel arguments. Anyone on the boot network can read them.
type Params struct {
	// Service is where the service speaks TLS.
	Service netip.AddrPort
	// CA is the SHA-256, in hex, of the authority's certificate, which is last in the service's chain.
	CA     string
	Syslog netip.AddrPort
	// MAC names the machine and its interface.
	MAC mac.Addr

	// Address comes from DHCP if it is not valid.
	Address     netip.Prefix
	Gateway     netip.Addr
	Nameservers []netip.Addr
	MTU, VLAN   int
	// Bond lists all members, MAC among them. The other three are as the kernel names them.
	Bond                           []mac.Addr
	BondMode, LACPRate, HashPolicy string
}

const paramPrefix = "slipway."

type param struct {
	name  string
	value any // a pointer to the field
}

func (p *Params) fields() []param {
	return []param{
		{"service", &p.Service}, {"ca", &p.CA}, {"syslog", &p.Syslog}, {"mac", &p.MAC},
		{"address", &p.Address}, {"gateway", &p.Gateway}, {"dns", &p.Nameservers}, {"mtu", &p.MTU}, {"vlan", &p.VLAN},
		{"bond", &p.Bond}, {"bond_mode", &p.BondMode}, {"lacp_rate", &p.LACPRate}, {"hash_policy", &p.HashPolicy},
	}
}

// Args gives the arguments of the fields that are set.
func (p Params) Args() []string {
	var args []string
	unset := new(Params).fields()
	for i, f := range p.fields() {
		if text := f.text(); text != unset[i].text() {
			args = append(args, paramPrefix+f.name+"="+text)
		}
	}
	return args
}

func (f param) text() string {
	switch v := f.value.(type) {
	case *int:
		return strconv.Itoa(*v)
	case *string:
		return *v
	case *[]netip.Addr:
		return join(*v)
	case *[]mac.Addr:
		return join(*v)
	}
	return fmt.Sprint(f.value)
}

func join[T fmt.Stringer](list []T) string {
	texts := make([]string, len(list))
	for i, item := range list {
		texts[i] = item.String()
	}
	return strings.Join(texts, ",")
}

// ParseParams reads a kernel command line. It skips what it doesn't know, which may be newer.
func ParseParams(cmdline string) (Params, error) {
	given := map[string]string{}
	for arg := range strings.FieldsSeq(cmdline) {
		name, value, _ := strings.Cut(arg, "=")
		given[name] = value
	}
	var p Params
	for _, f := range p.fields() {
		if text, ok := given[paramPrefix+f.name]; ok {
			if err := f.set(text); err != nil {
				return p, fmt.Errorf("kernel argument %s%s: %w", paramPrefix, f.name, err)
			}
		}
	}
	if !p.Service.IsValid() || p.CA == "" || p.MAC.IsZero() {
		return p, fmt.Errorf("the kernel arguments lack one of %[1]sservice, %[1]sca and %[1]smac", paramPrefix)
	}
	return p, nil
}

// set lets the JSON decoder find each type's parser.
func (f param) set(text string) (err error) {
	var value any = text
	switch v := f.value.(type) {
	case *int:
		*v, err = strconv.Atoi(text)
		return err
	case *[]netip.Addr, *[]mac.Addr:
		value = strings.Split(text, ",")
	}
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, f.value)
}
