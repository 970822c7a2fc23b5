//go:build linux

package agent

import (
	"testing"

	"slipway.dev/slipway/internal/node/ledger"
	"slipway.dev/slipway/internal/node/nodetest"
	"slipway.dev/slipway/internal/op"
)

func TestPackagesRecordsNoneOfTheUsers(t *testing.T) {
	nodetest.Programs(t, map[string]string{"apt-get": "", "dpkg-query": `printf 'installed curl\nunpacked jq\nconfig-files socat\n'`})
	a := &agent{ledger: ledger.New(t.TempDir())}
	must(t, a.packages(t.Context(), op.Packages{Names: []string{"curl", "jq", "socat", "nftables"}}))
	e, err := a.ledger.Read()
	must(t, err)
	nodetest.Equal(t, []string{"socat", "nftables"}, e.Packages)
}

func TestAdvertisedRoutesAreKeptBeforeForwarding(t *testing.T) {
	const forwarding, keep = "net.ipv6.conf.all.forwarding", "net.ipv6.conf.eth0.accept_ra"
	nodetest.Equal(t, []string{keep, forwarding}, sysctlOrder(map[string]string{forwarding: "1", keep: "2"}))
}
