package preflight

import (
	"testing"

	"slipway.dev/slipway/internal/op"
	"slipway.dev/slipway/internal/survey/surveytest"
)

func TestPodNetwork(t *testing.T) {
	const nftables = "kubernetes: {version: 1.34.3, kubeProxy: {mode: nftables}}"
	for name, c := range map[string]struct {
		yaml   string
		change func(*op.Facts)
		want   string
	}{
		"an earlier CNI":            {"", func(f *op.Facts) { f.CNIConfigs = []string{"05-cilium.conflist"} }, "error:w1:other-cni"},
		"one that sorts after ours": {"", func(f *op.Facts) { f.CNIConfigs = []string{"87-podman.conflist"} }, ""},
		"one before Calico's":       {"network: {cni: calico}", func(f *op.Facts) { f.CNIConfigs = []string{"05-cilium.conflist"} }, "error:w1:other-cni"},
		"one beside k3s's flannel":  {"kubernetes: {distribution: k3s, version: 1.34.3+k3s1}", func(f *op.Facts) { f.CNIConfigs = []string{"05-cilium.conflist"} }, ""},
		"the user's own CNI":        {"network: {cni: none}", func(f *op.Facts) { f.CNIConfigs = []string{"05-cilium.conflist"} }, ""},
		"ufw":                       {"", func(f *op.Facts) { f.Firewall = "ufw" }, "warning:w1:firewall"},
		"an old kernel":             {"", func(f *op.Facts) { f.Kernel = "4.18.0-553.el8" }, ""},
		"too old for nftables":      {nftables, func(f *op.Facts) { f.Kernel = "5.3.18-150300" }, "error:w1:kernel"},
		"new enough for nftables":   {nftables, func(f *op.Facts) { f.Kernel = "6.1.0" }, ""},
	} {
		t.Run(name, func(t *testing.T) {
			f := surveytest.New(t, four, c.yaml)
			c.change(&f.M("w1").Facts)
			expect(t, f, f.Survey(), c.want)
		})
	}
}
