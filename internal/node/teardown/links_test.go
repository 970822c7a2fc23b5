//go:build linux

package teardown

import (
	"net/netip"
	"slices"
	"testing"

	"github.com/vishvananda/netlink"

	"slipway.dev/slipway/internal/node/nodetest"
	"slipway.dev/slipway/internal/op"
)

func TestDoomed(t *testing.T) {
	links := []netlink.Link{
		&netlink.Veth{LinkAttrs: netlink.LinkAttrs{Name: "veth-pod", Index: 100, MasterIndex: 1}},
		&netlink.Veth{LinkAttrs: netlink.LinkAttrs{Name: "veth-docker", Index: 101, MasterIndex: 2}},
	}
	for i, name := range []string{"cni0", "docker0", "eth0", "flannel.1", "flannel.7", "cali0123456789a", "calibre0", "lxcbr0", "lxc0123456789ab", "cilium_host"} {
		links = append(links, &netlink.Device{LinkAttrs: netlink.LinkAttrs{Name: name, Index: i + 1}})
	}
	var names []string
	for _, link := range append(doomed(links, ciliumLinks, nil), doomed(links, podLinks, []string{"flannel.7"})...) {
		names = append(names, link.Attrs().Name)
	}
	nodetest.Equal(t, []string{"lxc0123456789ab", "cilium_host", "veth-pod", "cni0", "flannel.1", "cali0123456789a"}, names)
}

func TestLeftOver(t *testing.T) {
	m := op.Member{NodeIPs: []netip.Addr{netip.MustParseAddr("192.0.2.11")}, Pods: []netip.Prefix{netip.MustParsePrefix("10.42.0.0/16")}}
	ranges := []op.AddressRange{{From: netip.MustParseAddr("192.0.2.10"), To: netip.MustParseAddr("192.0.2.100")}}
	for address, want := range map[string]bool{
		"192.0.2.100/32": true, "10.42.3.0/32": true,
		"192.0.2.11/32": false, "192.0.2.50/24": false, "192.0.2.101/32": false, "2001:db8::1/128": false,
	} {
		if got := leftOver(netip.MustParsePrefix(address), m, ranges); got != want {
			t.Errorf("%s: got %t", address, got)
		}
	}
}

func TestDeletionsOfOtherCNIs(t *testing.T) {
	const calico = `FORWARD -m comment --comment "cali:S93hcgKJrXEqnTfs" -m mark --mark 0x10000/0x10000 -j ACCEPT`
	nodetest.Equal(t, "*filter\n-D FORWARD -j CILIUM_FORWARD\n-D "+calico+"\n-F CILIUM_FORWARD\n-F FLANNEL-FWD\n-X CILIUM_FORWARD\n-X FLANNEL-FWD\nCOMMIT\n", deletions(`*filter
:CILIUM_FORWARD - [0:0]
:FLANNEL-FWD - [0:0]
:calibre - [0:0]
-A FORWARD -j CILIUM_FORWARD
-A FORWARD -m comment --comment "mine, for cali: pods" -j calibre
-A `+calico+`
COMMIT
`))
}

func TestOnlyNamedVolumesGo(t *testing.T) {
	root := nodetest.Make(t, nodetest.Tree{"storage/a/data": "", "storage/b/data": ""})
	dir := root + "/storage"
	nodetest.Equal(t, []string{dir + "/a", dir + "/b"}, unnamedVolumes(dir, nil))
	nodetest.Equal(t, []string{dir + "/b"}, unnamedVolumes(dir, []string{dir + "/a/"}))
	nodetest.Equal(t, nil, unnamedVolumes(dir, []string{dir}))
}

func TestRestoreCNIConfigs(t *testing.T) {
	root := nodetest.Make(t, nodetest.Tree{"etc/cni/net.d/87-podman.conflist.cilium_bak": "theirs"})
	restoreCNIConfigs([]string{root + "/etc/cni/net.d/87-podman.conflist"})
	nodetest.Equal(t, nodetest.Tree{"etc/cni/net.d/87-podman.conflist": "theirs"}, nodetest.Read(t, root))
}

func TestBuiltInFlannelLeavesTheHostsCNI(t *testing.T) {
	for cni, swept := range map[string]bool{`"flannel"`: false, `"cilium"`: true} {
		dirs := dataDirs(op.Member{Distribution: op.K3s, Settings: map[string]string{"network.cni.provider": cni}})
		nodetest.Equal(t, swept, slices.Contains(dirs, op.CNIBinDir))
	}
}
