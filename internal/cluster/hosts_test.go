package cluster

import (
	"fmt"
	"testing"

	"slipway.dev/slipway/internal/spec"
)

func TestProxmoxTarget(t *testing.T) {
	guest := spec.SSH{Host: "guest", User: "ubuntu", Port: 2200, HostKey: "SHA256:guest", Key: "key"}
	for name, want := range map[string]string{
		"pve":                   "root pve 0 key",
		"2001:db8::2":           "root 2001:db8::2 0 key",
		"me@[2001:db8::1]:2222": "me 2001:db8::1 2222 key",
	} {
		target, err := proxmoxTarget(name, guest)
		if got := fmt.Sprint(target.User, " ", target.Host, " ", target.Port, " ", target.Key, target.HostKey); err != nil || got != want {
			t.Errorf("%s: got %q and %v, want %q", name, got, err, want)
		}
	}
}
