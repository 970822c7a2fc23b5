//go:build linux

package agent

import (
	"os"
	"path/filepath"
	"regexp"

	"slipway.dev/slipway/internal/node/system"
	"slipway.dev/slipway/internal/op"
	"slipway.dev/slipway/internal/pki"
)

var (
	// A full token has the authority's digest and a user before the password.
	tokenHead = regexp.MustCompile(`^K10[0-9a-f]*::[^:]*:`)
	// k3s names an etcd member after its node, with this at the end.
	memberSuffix = regexp.MustCompile(`-[0-9a-f]{8}$`)
)

func k3sFacts(root string) op.K3sFacts {
	token := func(name string) string {
		if text := system.ReadText(filepath.Join(root, op.K3sServerDir, name)); text != "" {
			return op.Digest([]byte(tokenHead.ReplaceAllString(text, "")))
		}
		return ""
	}
	f := op.K3sFacts{
		SQLite: system.Exists(filepath.Join(root, op.K3sSQLite)),
		Token:  token("token"), AgentToken: token("agent-token"),
		Links: map[string]string{},
	}
	for _, dir := range []string{op.K3sTLSDir, op.K3sDataDir + "/agent"} {
		if ca, err := os.ReadFile(filepath.Join(root, dir, pki.K3sServerCA+".crt")); err == nil {
			f.ServerCA = op.Digest(ca)
			break
		}
	}
	for _, name := range []string{"kubectl", "crictl", "ctr"} {
		if path := filepath.Join(op.BinDir, name); system.Exists(filepath.Join(root, path)) {
			f.Links[path], _ = os.Readlink(filepath.Join(root, path))
		}
	}
	return f
}
