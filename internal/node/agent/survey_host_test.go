//go:build linux

package agent

import (
	"testing"

	"slipway.dev/slipway/internal/node/nodetest"
	"slipway.dev/slipway/internal/op"
)

func TestCgroups(t *testing.T) {
	for name, tc := range map[string]struct {
		tree nodetest.Tree
		want op.Cgroups
	}{
		"none": {},
		"v2":   {nodetest.Tree{"cgroup.controllers": "cpu memory pids\n"}, op.Cgroups{Version: 2, Controllers: []string{"cpu", "memory", "pids"}}},
		"v1": {
			nodetest.Tree{"cpu,cpuacct/tasks": "", "cpu": "-> cpu,cpuacct", "cpuacct": "-> cpu,cpuacct", "memory/tasks": ""},
			op.Cgroups{Version: 1, Controllers: []string{"cpu", "cpuacct", "memory"}},
		},
		"hybrid": {nodetest.Tree{"unified/cgroup.controllers": "", "pids/tasks": ""}, op.Cgroups{Version: 1, Controllers: []string{"pids"}}},
	} {
		t.Run(name, func(t *testing.T) { nodetest.Equal(t, tc.want, cgroups(nodetest.Make(t, tc.tree))) })
	}
}
