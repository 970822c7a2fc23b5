package survey_test

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"slipway.dev/slipway/internal/op"
	"slipway.dev/slipway/internal/survey"
	"slipway.dev/slipway/internal/survey/surveytest"
)

// network reads "name=prefix,prefix ...", where ~ marks a lease and * the default route's interface.
func network(text string) (f op.Facts) {
	for word := range strings.FieldsSeq(text) {
		name, list, _ := strings.Cut(word, "=")
		name, isDefault := strings.CutPrefix(name, "*")
		ifi := op.Interface{Name: name}
		for a := range strings.SplitSeq(list, ",") {
			a, leased := strings.CutPrefix(a, "~")
			prefix := netip.MustParsePrefix(a)
			ifi.Addresses = append(ifi.Addresses, op.Address{Prefix: prefix, Leased: leased})
			f.Routes = append(f.Routes, op.Route{To: prefix.Masked(), Interface: name, Direct: true})
			if isDefault {
				f.Routes = append(f.Routes, op.Route{To: netip.PrefixFrom(prefix.Addr(), 0).Masked(), Interface: name})
			}
		}
		f.Interfaces = append(f.Interfaces, ifi)
	}
	return f
}

func TestLocate(t *testing.T) {
	const dual = `network: {pods: [10.244.0.0/16, "fd00:1::/56"], services: [10.96.0.0/12, "fd00:2::/112"]}`
	for name, c := range map[string]struct {
		yaml, network string
		// byName leaves the node address out of the file, and recorded is what an earlier run found.
		byName         bool
		recorded, want string
	}{
		"the file's address, off the default route": {network: "*wan=198.51.100.5/24 bond0.7=192.0.2.11/24", want: "[192.0.2.11] bond0.7 leased=[] vip=bond0.7"},
		"the file's address is missing":             {network: "*wan=198.51.100.5/24", want: "problem"},
		"the default route's":                       {byName: true, network: "lan=192.0.2.11/24 *wan=198.51.100.5/24", want: "[198.51.100.5] wan leased=[] vip=lan"},
		"the only address":                          {byName: true, network: "lan=192.0.2.11/24", want: "[192.0.2.11] lan leased=[] vip=lan"},
		"two addresses and no default route":        {byName: true, network: "lan=192.0.2.11/24 wan=198.51.100.5/24", want: "problem"},
		"a lease":                                   {network: "*lan=~192.0.2.11/24", want: "[192.0.2.11] lan leased=[192.0.2.11] vip=lan"},
		"static before leased":                      {byName: true, network: "*lan=~192.0.2.50/24,192.0.2.11/24", want: "[192.0.2.11] lan leased=[] vip=lan"},
		"never the API address":                     {byName: true, network: "*lan=192.0.2.100/32,~192.0.2.11/24", want: "[192.0.2.11] lan leased=[192.0.2.11] vip=lan"},
		"never the API address of the user's own keepalived": {
			yaml: "endpoint: {address: 192.0.2.100, vip: none}", byName: true,
			network: "*lan=~192.0.2.11/24,192.0.2.100/32", want: "[192.0.2.11] lan leased=[192.0.2.11] vip=",
		},
		"a member keeps its address":            {byName: true, recorded: "192.0.2.11", network: "lan=192.0.2.11/24 *wan=198.51.100.5/24", want: "[192.0.2.11] lan leased=[] vip=lan"},
		"holding the API address is no segment": {byName: true, network: "*wan=198.51.100.5/24,192.0.2.100/32", want: "[198.51.100.5] wan leased=[] vip="},
		"the node's interface before another":   {network: "other=192.0.2.50/24 lan=192.0.2.11/24", want: "[192.0.2.11] lan leased=[] vip=lan"},
		"a named interface":                     {yaml: "endpoint: {address: 192.0.2.100, vip: {interface: wan}}", network: "lan=192.0.2.11/24 wan=198.51.100.5/24", want: "[192.0.2.11] lan leased=[] vip=wan"},
		"dual stack":                            {yaml: dual, network: "*lan=2001:db8::11/64,192.0.2.11/24", want: "[192.0.2.11 2001:db8::11] lan leased=[] vip=lan"},
		"dual stack without IPv6":               {yaml: dual, network: "*lan=192.0.2.11/24", want: "problem"},
	} {
		t.Run(name, func(t *testing.T) {
			f := surveytest.New(t, "cp1 cp2 cp3", c.yaml)
			m, facts := f.M("cp1").Machine, network(c.network)
			if c.byName {
				m.NodeIPs = nil
			}
			if c.recorded != "" {
				facts.Member = op.Member{ClusterID: surveytest.ClusterID, NodeIPs: []netip.Addr{netip.MustParseAddr(c.recorded)}}
			}
			got := "problem"
			if p := survey.Locate(f.Cluster, m, facts); p.Problem == "" {
				got = fmt.Sprintf("%v %s leased=%v vip=%s", p.NodeIPs, p.Interface.Name, p.Leased, p.VIPInterface)
			}
			if got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
		})
	}
}
