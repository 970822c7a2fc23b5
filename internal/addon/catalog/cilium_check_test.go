package catalog

import (
	"encoding/json"
	"testing"
)

// For puts every mix's values through the same check.
func TestAllowListCatchesWhatCiliumsSchemaLetsThrough(t *testing.T) {
	for values, ok := range map[string]bool{
		`{"routingMode": "native", "loadBalancer": {"mode": "dsr"}, "bpf": {"masquerade": true}}`: true,
		`{"routingMode": "routed"}`:                          false,
		`{"bpf": {"loadBalancer": {"algorithm": "maglev"}}}`: false,
		`{"kubeProxyReplacement": "strict"}`:                 false,
	} {
		if err := checkOwnCiliumValues(json.RawMessage(values)); (err == nil) != ok {
			t.Errorf("%s: %v", values, err)
		}
	}
}
