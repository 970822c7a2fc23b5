//go:build linux

package agent

import (
	"testing"

	"github.com/moby/sys/mountinfo"

	"slipway.dev/slipway/internal/node/nodetest"
	"slipway.dev/slipway/internal/op"
)

func TestK3sFacts(t *testing.T) {
	const server = "var/lib/rancher/k3s/server/"
	password := op.Digest([]byte("pass:word"))
	nodetest.Equal(t, op.K3sFacts{
		SQLite: true, ServerCA: op.Digest([]byte("ca")), Token: password, AgentToken: password,
		Links: map[string]string{"/usr/local/bin/kubectl": "", "/usr/local/bin/crictl": "k3s"},
	}, k3sFacts(nodetest.Make(t, nodetest.Tree{
		server + "db/state.db": "", server + "tls/server-ca.crt": "ca", server + "token": "K10ab12::server:pass:word\n", server + "agent-token": "-> token",
		"usr/local/bin/kubectl": "the user's", "usr/local/bin/crictl": "-> k3s",
	})))
}

func TestUnitStates(t *testing.T) {
	nodetest.Equal(t, map[string]op.UnitState{"a": {Exists: true, Enabled: true, Activating: true, Restarts: 3}, "b": {}}, unitStates([]string{"a", "b"},
		"NRestarts=3\nLoadState=loaded\nActiveState=activating\nUnitFileState=enabled\n\nNRestarts=0\nLoadState=not-found\nActiveState=inactive\nUnitFileState=\n"))
}

func TestOnNetwork(t *testing.T) {
	mounts := []*mountinfo.Info{{Mountpoint: "/", FSType: "rootfs"}, {Mountpoint: "/", FSType: "nfs4"}, {Mountpoint: "/var/lib/rancher", FSType: "ext4"}}
	nodetest.Equal(t, []bool{true, false}, []bool{onNetwork(mounts, "/var/lib"), onNetwork(mounts, "/var/lib/rancher/k3s")})
}
