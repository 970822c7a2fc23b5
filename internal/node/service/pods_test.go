//go:build linux

package service

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"slipway.dev/slipway/internal/node/kube"
	"slipway.dev/slipway/internal/node/nodetest"
)

func node(addresses, ranges string) (n kube.Node) {
	for a := range strings.FieldsSeq(addresses) {
		n.Addresses = append(n.Addresses, netip.MustParseAddr(a))
	}
	for r := range strings.FieldsSeq(ranges) {
		n.PodRanges = append(n.PodRanges, netip.MustParsePrefix(r))
	}
	return n
}

func TestPodRoutes(t *testing.T) {
	got := map[string]string{}
	for to, via := range podRoutes("self", map[string]kube.Node{
		"self":         node("10.0.0.1", "10.244.1.0/24"),
		"dual":         node("fd00::2 10.0.0.2 10.9.9.9", "10.244.2.0/24 fd44:2::/64"),
		"no range":     node("10.0.0.3", ""),
		"no address":   node("", "10.244.4.0/24"),
		"other family": node("10.0.0.5", "fd44:5::/64"),
	}) {
		got[to.String()] = via.String()
	}
	nodetest.Equal(t, map[string]string{"10.244.2.0/24": "10.0.0.2", "fd44:2::/64": "fd00::2"}, got)
}

func TestCNIConfig(t *testing.T) {
	config, err := cniConfig(node("", "10.244.2.0/24 fd44:2::/64").PodRanges, 1450)
	nodetest.Must(t, err)
	const (
		ipam    = `{"type":"host-local","dataDir":"/run/slipway/ipam","ranges":[[{"subnet":"10.244.2.0/24"}],[{"subnet":"fd44:2::/64"}]]}`
		bridge  = `{"type":"bridge","bridge":"slipway0","isDefaultGateway":true,"hairpinMode":true,"mtu":1450,"ipam":` + ipam + `}`
		portmap = `{"type":"portmap","capabilities":{"portMappings":true}}`
	)
	want := fmt.Sprintf(`{"cniVersion":"1.0.0","name":"slipway","plugins":[%s,%s]}`, bridge, portmap)
	nodetest.Equal(t, want, strings.Join(strings.Fields(string(config)), ""))
}
