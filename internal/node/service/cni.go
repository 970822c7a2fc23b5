//go:build linux

package service

import (
	"encoding/json"
	"net/netip"
	"os"

	"slipway.dev/slipway/internal/node/system"
	"slipway.dev/slipway/internal/op"
)

const cniConfigFile = op.CNIConfigDir + "/" + op.CNIConfigName

type cniPlugin struct {
	Type         string          `json:"type"`
	Bridge       string          `json:"bridge,omitempty"`
	Gateway      bool            `json:"isDefaultGateway,omitempty"`
	Hairpin      bool            `json:"hairpinMode,omitempty"`
	MTU          int             `json:"mtu,omitempty"`
	IPAM         *cniIPAM        `json:"ipam,omitempty"`
	Capabilities map[string]bool `json:"capabilities,omitempty"`
}

type cniIPAM struct {
	Type    string       `json:"type"`
	DataDir string       `json:"dataDir"`
	Ranges  [][]cniRange `json:"ranges"`
}

type cniRange struct {
	Subnet netip.Prefix `json:"subnet"`
}

func cniConfig(ranges []netip.Prefix, mtu int) ([]byte, error) {
	// Under /run, so that a power cut leaks no addresses.
	ipam := &cniIPAM{Type: "host-local", DataDir: "/run/slipway/ipam"}
	for _, r := range ranges {
		ipam.Ranges = append(ipam.Ranges, []cniRange{{Subnet: r}})
	}
	return json.MarshalIndent(struct {
		Version string      `json:"cniVersion"`
		Name    string      `json:"name"`
		Plugins []cniPlugin `json:"plugins"`
	}{"1.0.0", "slipway", []cniPlugin{
		{Type: "bridge", Bridge: op.PodBridge, Gateway: true, Hairpin: true, MTU: mtu, IPAM: ipam},
		{Type: "portmap", Capabilities: map[string]bool{"portMappings": true}},
	}}, "", "  ")
}

// writeCNIConfig is what makes the Node Ready.
func writeCNIConfig(ranges []netip.Prefix, mtu int) error {
	if len(ranges) == 0 {
		return nil
	}
	config, err := cniConfig(ranges, mtu)
	if err != nil || string(config) == system.ReadText(cniConfigFile) {
		return err
	}
	if err := os.MkdirAll(op.CNIConfigDir, 0o755); err != nil {
		return err
	}
	return system.WriteFile(cniConfigFile, config, 0o644)
}
