//go:build linux

package network

import (
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/insomniacslk/dhcp/dhcpv4"
	"github.com/insomniacslk/dhcp/dhcpv4/nclient4"
	"github.com/vishvananda/netlink"

	"slipway.dev/slipway/internal/installer/wire"
	"slipway.dev/slipway/internal/mac"
	"slipway.dev/slipway/internal/node/nodetest"
)

var bootMAC = mac.Addr{2, 5: 1}

// isolated reports whether this is the test's second run, in a network namespace of its own.
func isolated(t *testing.T) bool {
	const marker = "SLIPWAY_TEST_NAMESPACE"
	if os.Getenv(marker) == t.Name() {
		return true
	}
	t.Parallel()
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$", "-test.timeout=2m")
	cmd.Env = append(os.Environ(), marker+"="+t.Name())
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNET,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	output, err := cmd.CombinedOutput()
	if cmd.Process == nil && os.Getenv("CI") == "" {
		t.Skipf("no user namespaces: %v", err)
	}
	if err != nil {
		t.Errorf("%v\n%s", err, output)
	}
	return false
}

// plug adds the port eth0, and returns the other end of its cable, which is down.
func plug(t *testing.T) netlink.Link {
	veth := netlink.NewVeth(netlink.NewLinkAttrs())
	veth.Name, veth.HardwareAddr, veth.PeerName = "eth0", bootMAC[:], "switch"
	nodetest.Must(t, netlink.LinkAdd(veth))
	peer, err := netlink.LinkByName("switch")
	nodetest.Must(t, err)
	return peer
}

func newHost(t *testing.T) (h Host, await func(text string)) {
	log := make(chan string, 100)
	h = Host{ResolvConf: t.TempDir() + "/resolv.conf", Log: func(line string) { log <- line }, Sys: nodetest.Make(t, nodetest.Tree{
		"bus/pci/devices/0000:03:00.0/class": "0x020000\n", "bus/pci/devices/0000:03:00.0/vendor": "0x8086\n", "bus/pci/devices/0000:03:00.0/device": "0x1593\n",
		"bus/pci/devices/0000:04:00.0/class": "0x020000\n", "bus/pci/devices/0000:04:00.0/driver": "-> igb",
		"bus/pci/devices/0000:05:00.0/class": "0x030000\n",
	})}
	return h, func(text string) {
		for line := ""; !strings.Contains(line, text); {
			line = <-log
			fmt.Println(line)
		}
	}
}

// state is eth0's MTU, addresses and routes through a gateway, and resolv.conf.
func state(t *testing.T, h Host) string {
	link, err := netlink.LinkByName("eth0")
	nodetest.Must(t, err)
	addrs, err := netlink.AddrList(link, netlink.FAMILY_V4)
	nodetest.Must(t, err)
	routes, err := netlink.RouteList(link, netlink.FAMILY_V4)
	nodetest.Must(t, err)
	resolvConf, err := os.ReadFile(h.ResolvConf)
	nodetest.Must(t, err)
	text := fmt.Sprint(link.Attrs().MTU, addrs)
	for _, r := range routes {
		if r.Gw != nil {
			text += fmt.Sprintf(" %s via %s", r.Dst, r.Gw)
		}
	}
	return text + " " + string(resolvConf)
}

func TestAStaticAddressWaitsForItsPortAndCarrier(t *testing.T) {
	if !isolated(t) {
		return
	}
	h, await := newHost(t)
	gateway := netip.MustParseAddr("10.9.0.1")
	p := wire.Params{MAC: bootMAC, MTU: 9000, Address: netip.MustParsePrefix("10.0.0.9/32"), Gateway: gateway, Nameservers: []netip.Addr{gateway}}
	done := make(chan error)
	go func() { done <- h.Up(t.Context(), p) }()
	await("waiting for a port with the MAC 02:00:00:00:00:01; present: none; network devices with no driver: 0000:03:00.0 [8086:1593];")
	peer := plug(t)
	await("waiting for a carrier on eth0 (02:00:00:00:00:01)")
	nodetest.Equal(t, false, Reachable(gateway))
	nodetest.Must(t, netlink.LinkSetUp(peer))
	nodetest.Must(t, <-done)
	nodetest.Must(t, h.Up(t.Context(), p))
	nodetest.Equal(t, "9000 [10.0.0.9/32 eth0] 0.0.0.0/0 via 10.9.0.1 nameserver 10.9.0.1\n", state(t, h))

	beyond := netip.MustParseAddr("10.8.0.1")
	nodetest.Equal(t, false, Reachable(beyond))
	link, err := netlink.LinkByName("eth0")
	nodetest.Must(t, err)
	nodetest.Must(t, netlink.NeighSet(&netlink.Neigh{LinkIndex: link.Attrs().Index, IP: gateway.AsSlice(), HardwareAddr: peer.Attrs().HardwareAddr, State: netlink.NUD_REACHABLE}))
	nodetest.Equal(t, true, Reachable(beyond))

	p.MTU = 1 << 20
	if err := h.Up(t.Context(), p); err == nil || !strings.Contains(err.Error(), "set the MTU of eth0") {
		t.Errorf("got %v", err)
	}
}

// serveDHCP hands out 10.0.0.HOST, each time after a proxy server's offer, and refuses to renew any other.
func serveDHCP(conn net.PacketConn, host *atomic.Int32, renewed chan<- bool) {
	server, buffer := net.IP{10, 0, 0, 1}, make([]byte, 1500)
	for {
		n, _, err := conn.ReadFrom(buffer)
		if err != nil {
			return
		}
		request, err := dhcpv4.FromBytes(buffer[:n])
		if err != nil {
			continue
		}
		send := func(kind dhcpv4.MessageType, ip net.IP) {
			reply, _ := dhcpv4.NewReplyFromRequest(request, dhcpv4.WithMessageType(kind), dhcpv4.WithYourIP(ip), dhcpv4.WithLeaseTime(2),
				dhcpv4.WithOption(dhcpv4.OptServerIdentifier(server)), dhcpv4.WithNetmask(net.CIDRMask(24, 32)), dhcpv4.WithRouter(server),
				dhcpv4.WithDNS(server), dhcpv4.WithGeneric(dhcpv4.OptionInterfaceMTU, []byte{5, 0}))
			_, _ = conn.WriteTo(reply.ToBytes(), &net.UDPAddr{IP: net.IPv4bcast, Port: nclient4.ClientPort})
		}
		switch ip := (net.IP{10, 0, 0, byte(host.Load())}); {
		case request.MessageType() == dhcpv4.MessageTypeDiscover:
			send(dhcpv4.MessageTypeOffer, net.IPv4zero)
			send(dhcpv4.MessageTypeOffer, ip)
		case request.ClientIPAddr.Equal(ip):
			send(dhcpv4.MessageTypeAck, ip)
			renewed <- true
		case request.RequestedIPAddress().Equal(ip):
			send(dhcpv4.MessageTypeAck, ip)
		default:
			send(dhcpv4.MessageTypeNak, net.IPv4zero)
		}
	}
}

func TestALeaseIsRenewedAndReplaced(t *testing.T) {
	if !isolated(t) {
		return
	}
	nodetest.Must(t, netlink.LinkSetUp(plug(t)))
	conn, err := nclient4.NewRawUDPConn("switch", nclient4.ServerPort)
	nodetest.Must(t, err)
	defer conn.Close()
	var host atomic.Int32
	host.Store(50)
	renewed := make(chan bool, 100)
	go serveDHCP(conn, &host, renewed)

	h, await := newHost(t)
	nodetest.Must(t, h.Up(t.Context(), wire.Params{MAC: bootMAC}))
	nodetest.Equal(t, "1280 [10.0.0.50/24 eth0] 0.0.0.0/0 via 10.0.0.1 nameserver 10.0.0.1\n", state(t, h))
	<-renewed
	host.Store(51)
	await("10.0.0.51/24")
	nodetest.Equal(t, "1280 [10.0.0.51/24 eth0] 0.0.0.0/0 via 10.0.0.1 nameserver 10.0.0.1\n", state(t, h))
}

func TestClasslessRoutesReplaceTheRouter(t *testing.T) {
	ack, err := dhcpv4.New(dhcpv4.WithYourIP(net.IP{10, 0, 0, 5}), dhcpv4.WithRouter(net.IP{10, 0, 0, 1}),
		dhcpv4.WithGeneric(dhcpv4.OptionClasslessStaticRoute, []byte{16, 192, 168, 10, 0, 0, 2}))
	nodetest.Must(t, err)
	s := settingsOf(ack, wire.Params{})
	nodetest.Equal(t, "10.0.0.5/8 1 192.168.0.0/16 10.0.0.2", fmt.Sprint(s.address, len(s.routes), s.routes[0].to, s.routes[0].via))
}

func TestBondSettings(t *testing.T) {
	for want, p := range map[string]wire.Params{
		"802.3ad slow layer2":              {},
		"802.3ad fast layer3+4":            {LACPRate: "fast", HashPolicy: "layer3+4"},
		"active-backup LacpRate(-1)":       {BondMode: "active-backup", LACPRate: "fast"},
		`"lacp" is not a bonding mode`:     {BondMode: "lacp"},
		`"quick" is neither slow nor fast`: {LACPRate: "quick"},
		`"layer9" is not a hash policy`:    {HashPolicy: "layer9"},
	} {
		p.Bond = []mac.Addr{bootMAC}
		bond, err := bondOf(p)
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprint(bond.Mode, bond.LacpRate, bond.XmitHashPolicy)
		}
		if !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
