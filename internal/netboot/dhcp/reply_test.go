package dhcp

import (
	"bytes"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/insomniacslk/dhcp/dhcpv4"

	"slipway.dev/slipway/internal/mac"
)

var (
	ip     = netip.MustParseAddr
	server = ip("192.0.2.1")
	own    = ip("192.0.2.10")
	other  = ip("192.0.2.99")
	relay  = ip("198.51.100.1")
	nic    = mac.MustParse("02:00:00:00:00:01")
	nobody = netip.MustParseAddrPort("0.0.0.0:68")
	lease  = &Lease{Address: netip.PrefixFrom(own, 24)}
	boot   = &Boot{Loader: "loader", LoaderURL: "http://192.0.2.1/loader", ScriptURL: "http://192.0.2.1/script"}

	full, proxy, plain = Answer{lease, boot}, Answer{Boot: boot}, Answer{Lease: lease}
	addrs              = cmpopts.EquateComparable(netip.Addr{})
)

type edit = dhcpv4.Modifier

func option(code uint8, value ...byte) edit {
	return func(p *dhcpv4.DHCPv4) { p.Options[code] = value }
}

func has(a netip.Addr) edit   { return dhcpv4.WithClientIP(a.AsSlice()) }
func via(a netip.Addr) edit   { return dhcpv4.WithGatewayIP(a.AsSlice()) }
func wants(a netip.Addr) edit { return option(50, a.AsSlice()...) }
func names(a netip.Addr) edit { return option(54, a.AsSlice()...) }

func firmware(class string, arch byte) edit {
	return func(p *dhcpv4.DHCPv4) {
		p.Options[60], p.Options[93] = fmt.Appendf(nil, "%s:Arch:%05d:UNDI:003000", class, arch), []byte{0, arch}
	}
}

var (
	bios, uefi, uefiHTTP = firmware(pxeClass, 0), firmware(pxeClass, 7), firmware(httpClass, 16)
	ipxe                 = option(175, 0x13, 1, 1, 0x24, 1, 1)
	raspberryPi          = dhcpv4.WithHwAddr(net.HardwareAddr{0xd8, 0x3a, 0xdd, 1, 2, 3})
)

const (
	discover, offer, take, decline, ack, nak, release, inform = 1, 2, 3, 4, 5, 6, 7, 8
)

func packet(kind byte, edits ...edit) []byte {
	p := &dhcpv4.DHCPv4{OpCode: 1, HWType: 1, TransactionID: [4]byte{1, 2, 3, 4}, ClientHWAddr: nic[:], Options: dhcpv4.Options{53: {kind}}}
	for _, e := range edits {
		e(p)
	}
	return p.ToBytes()
}

// outcome is what came of one packet.
type outcome struct {
	client Client
	reply  *dhcpv4.DHCPv4
	size   int
	to     netip.AddrPort
	err    error
}

func ask(t *testing.T, s Server, a Answer, data []byte, from netip.AddrPort, port int) (o outcome) {
	t.Helper()
	s.Answer = func(c Client) Answer { o.client = c; return a }
	var out []byte
	if out, o.to, o.err = s.reply(new(request), data, from, port); out == nil {
		return o
	}
	p, err := dhcpv4.FromBytes(out)
	if err != nil {
		t.Fatal(err)
	}
	if p.OpCode != dhcpv4.OpcodeBootReply || !bytes.Equal(out[4:8], data[4:8]) || !bytes.Equal(out[28:34], data[28:34]) ||
		address(p.ServerIdentifier()) != s.Address || len(out) < 300 {
		t.Errorf("not a reply to this request: %s", p.Summary())
	}
	o.reply, o.size = p, len(out)
	return o
}

func ask67(t *testing.T, a Answer, data []byte) outcome {
	t.Helper()
	return ask(t, Server{Address: server}, a, data, nobody, ServerPort)
}

// String gives what decides a client's next step.
func (o outcome) String() string {
	p := o.reply
	if o.err != nil {
		return "error: " + o.err.Error()
	} else if p == nil {
		return "silence"
	}
	words := []string{p.MessageType().String()}
	if a := address(p.YourIPAddr); a.IsValid() {
		words = append(words, a.String())
	}
	if p.BootFileName != "" {
		words = append(words, p.BootFileName+"@"+p.ServerIPAddr.String())
	}
	if class := p.ClassIdentifier(); class != "" {
		words = append(words, class)
	}
	for _, code := range []uint8{43, 175} {
		if value, ok := p.Options[code]; ok {
			words = append(words, fmt.Sprintf("%d=%x", code, value))
		}
	}
	if o.to.String() != "255.255.255.255:68" {
		words = append(words, "to "+o.to.String())
	}
	return strings.Join(words, " ")
}

func TestReplies(t *testing.T) {
	const script, loaderURL = " http://192.0.2.1/script@192.0.2.1", " http://192.0.2.1/loader@192.0.2.1"
	for name, c := range map[string]struct {
		answer Answer
		packet []byte
		stage  Stage
		want   string
	}{
		"stranger":              {Answer{}, packet(discover, uefi), Discover, "silence"},
		"stranger's request":    {Answer{}, packet(take, wants(other)), Request, "silence"},
		"BIOS":                  {full, packet(discover, bios), Discover, "OFFER 192.0.2.10 loader@192.0.2.1"},
		"UEFI":                  {full, packet(take, uefi, wants(own), names(server)), Request, "ACK 192.0.2.10 loader@192.0.2.1"},
		"HTTP":                  {full, packet(discover, uefiHTTP), Discover, "OFFER 192.0.2.10" + loaderURL + " HTTPClient"},
		"iPXE":                  {full, packet(discover, uefi, ipxe), Discover, "OFFER 192.0.2.10" + script + " 175=b00101"},
		"iPXE without HTTP":     {full, packet(discover, bios, option(175, 0x18, 1, 1)), Discover, "OFFER 192.0.2.10 loader@192.0.2.1 175=b00101"},
		"operating system":      {full, packet(discover), Discover, "OFFER 192.0.2.10"},
		"no boot":               {plain, packet(discover, uefiHTTP), Discover, "OFFER 192.0.2.10"},
		"restart":               {full, packet(take, wants(own)), Request, "ACK 192.0.2.10"},
		"wrong address":         {full, packet(take, uefi, wants(other)), Request, "NAK"},
		"wrong address, chosen": {full, packet(take, wants(other), names(server)), Request, "NAK"},
		"another server":        {full, packet(take, wants(own), names(other)), Elsewhere, "silence"},
		"renewal":               {full, packet(take, has(own)), Renew, "ACK 192.0.2.10 to 192.0.2.10:68"},
		"wrong renewal":         {full, packet(take, has(other)), Renew, "NAK"},
		"inform":                {full, packet(inform, has(other)), Inform, "ACK to 192.0.2.99:68"},
		"decline":               {full, packet(decline, wants(own), names(server)), Decline, "silence"},
		"release":               {full, packet(release, has(own), names(server)), Release, "silence"},
		"relayed":               {full, packet(discover, via(relay)), Discover, "OFFER 192.0.2.10 to 198.51.100.1:67"},
		"relayed rebinding":     {full, packet(take, has(own), via(relay)), Renew, "ACK 192.0.2.10 to 198.51.100.1:67"},

		"proxy BIOS":             {proxy, packet(discover, bios), Discover, "OFFER loader@192.0.2.1 PXEClient 43=060108ff"},
		"proxy UEFI":             {proxy, packet(discover, uefi), Discover, "OFFER loader@192.0.2.1 PXEClient"},
		"proxy HTTP":             {proxy, packet(discover, uefiHTTP), Discover, "OFFER" + loaderURL + " HTTPClient"},
		"proxy iPXE":             {proxy, packet(discover, uefi, ipxe), Discover, "OFFER" + script + " PXEClient 175=010101"},
		"proxy relayed":          {proxy, packet(discover, uefi, via(relay)), Discover, "OFFER loader@192.0.2.1 PXEClient to 198.51.100.1:67"},
		"proxy operating system": {proxy, packet(discover), Discover, "silence"},
		"proxy request":          {proxy, packet(take, uefi, wants(other)), Request, "silence"},
		"proxy with no script":   {Answer{Boot: &Boot{Loader: "loader"}}, packet(discover, uefi, ipxe), Discover, "silence"},
	} {
		o := ask67(t, c.answer, c.packet)
		if o.String() != c.want || o.client.Stage != c.stage {
			t.Errorf("%s: got %s, %q; want %s, %q", name, o.client.Stage, o, c.stage, c.want)
		}
	}
}

func TestBootServer(t *testing.T) {
	for want, c := range map[string]struct {
		answer Answer
		packet []byte
		port   uint16
	}{
		"ACK loader@192.0.2.1 PXEClient to 192.0.2.99:4011":                           {proxy, packet(take, uefi, has(other)), 4011},
		"ACK loader@192.0.2.1 PXEClient to 192.0.2.99:68":                             {full, packet(inform, uefi, has(other)), 68},
		"ACK loader@192.0.2.1 PXEClient 43=470480010000ff to 192.0.2.99:68":           {proxy, packet(take, bios, option(43, 71, 4, 0x80, 1, 0, 0)), 68},
		"ACK http://192.0.2.1/script@192.0.2.1 PXEClient 175=010101 to 192.0.2.99:68": {proxy, packet(take, uefi, ipxe, names(server)), 68},
		"silence":                              {plain, packet(take, uefi, has(other)), 68},
		"error: not a PXE boot server request": {full, packet(take, has(other)), 68},
	} {
		o := ask(t, Server{Address: server}, c.answer, c.packet, netip.AddrPortFrom(other, c.port), BootServerPort)
		if o.String() != want || o.err == nil && o.client.Stage != BootServer {
			t.Errorf("got %s, %q; want %q", o.client.Stage, o, want)
		}
	}
}

func TestClients(t *testing.T) {
	id := slices.Concat([]byte{0, 0x33, 0x22, 0x11, 0, 0x55, 0x44, 0x77, 0x66}, []byte("\x88\x99\xaa\xbb\xcc\xdd\xee\xff"))
	for name, c := range map[string]struct {
		edits []edit
		want  Client
	}{
		"not firmware":   {[]edit{option(60, []byte("udhcp")...), option(93, 0, 7), ipxe}, Client{}},
		"class alone":    {[]edit{option(60, []byte("PXEClient")...)}, Client{Netboot: true, Firmware: BIOS, Arch: "amd64"}},
		"arch in class":  {[]edit{option(60, []byte("PXEClient:Arch:00011:UNDI:003000")...)}, Client{Netboot: true, Firmware: UEFI, Arch: "arm64", ArchCode: 11}},
		"code 9":         {[]edit{firmware(pxeClass, 9)}, Client{Netboot: true, Firmware: UEFI, Arch: "amd64", ArchCode: 9}},
		"32-bit UEFI":    {[]edit{firmware(pxeClass, 6)}, Client{Netboot: true, Firmware: UEFI, ArchCode: 6}},
		"arm64 HTTP":     {[]edit{firmware(httpClass, 19)}, Client{Netboot: true, Firmware: UEFIHTTP, Arch: "arm64", ArchCode: 19}},
		"Pi":             {[]edit{bios, raspberryPi}, Client{Netboot: true, Firmware: RaspberryPi, Arch: "arm64", ArchCode: 41}},
		"Pi with UEFI":   {[]edit{firmware(pxeClass, 11), raspberryPi}, Client{Netboot: true, Firmware: UEFI, Arch: "arm64", ArchCode: 11}},
		"iPXE, no Linux": {[]edit{bios, option(175, 0x13, 1, 1)}, Client{Netboot: true, Firmware: BIOS, Arch: "amd64"}},
		"iPXE, cut off":  {[]edit{bios, option(175, 0x13, 1, 1, 0x18, 9, 1)}, Client{Netboot: true, Firmware: BIOS, Arch: "amd64"}},
		"UUID":           {[]edit{option(97, id...)}, Client{UUID: "00112233-4455-6677-8899-aabbccddeeff"}},
		"unset UUID":     {[]edit{option(97, make([]byte, 17)...)}, Client{}},
		"short UUID":     {[]edit{option(97, id[:16]...)}, Client{}},
		"addresses":      {[]edit{via(relay), wants(own), names(other)}, Client{Relay: relay, Address: own, Server: other}},
	} {
		got := ask67(t, full, packet(discover, c.edits...)).client
		if diff := cmp.Diff(c.want, got, addrs, cmpopts.IgnoreFields(Client{}, "MAC", "Stage")); diff != "" {
			t.Errorf("%s: -want +got:\n%s", name, diff)
		}
	}
}

func TestRaspberryPiGetsItsMenu(t *testing.T) {
	p := ask67(t, full, packet(discover, bios, raspberryPi)).reply
	if menu := subOption(p.Options[43], 9); string(menu) != "\x00\x00\x11Raspberry Pi Boot" || p.ClassIdentifier() != pxeClass {
		t.Errorf("got %s", p.Summary())
	}
}

func TestLeaseOptions(t *testing.T) {
	v6 := ip("2001:db8::1")
	a := Answer{Boot: &Boot{Loader: "loader", Syslog: server}, Lease: &Lease{
		Address: netip.PrefixFrom(own, 25), Gateway: other, Nameservers: []netip.Addr{server, v6, other}, NTP: []netip.Addr{server},
		Hostname: "w1", Search: []string{"a.test.", "b"}, MTU: 9000, Time: 2 * time.Hour,
	}}
	want := dhcpv4.Options{
		1: {255, 255, 255, 128}, 3: {192, 0, 2, 99}, 6: {192, 0, 2, 1, 192, 0, 2, 99}, 7: {192, 0, 2, 1}, 12: []byte("w1"), 15: []byte("a.test"),
		26: {0x23, 0x28}, 42: {192, 0, 2, 1}, 51: {0, 0, 0x1c, 0x20}, 53: {offer}, 54: {192, 0, 2, 1}, 119: []byte("\x01a\x04test\x00\x01b\x00"),
	}
	if diff := cmp.Diff(want, ask67(t, a, packet(discover, bios)).reply.Options); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
	if p := ask67(t, a, packet(inform, has(own))).reply; p.Options[51] != nil || p.Options[3] == nil {
		t.Errorf("the reply to INFORM has options, and no lease time; got %s", p.Summary())
	}
	if got := ask67(t, plain, packet(discover)).reply.IPAddressLeaseTime(0); got != time.Hour {
		t.Errorf("the default lease time is %s", got)
	}
}

func TestEchoes(t *testing.T) {
	id, circuit := append([]byte{0}, "0123456789abcdef"...), []byte{1, 2, 'e', '7'}
	p := ask67(t, proxy, packet(discover, uefi, via(relay), option(97, id...), option(82, circuit...), option(61, 1, 2))).reply
	if !bytes.Equal(p.Options[97], id) || !bytes.Equal(p.Options[82], circuit) || !bytes.Equal(p.Options[61], []byte{1, 2}) || address(p.GatewayIPAddr) != relay {
		t.Errorf("got %s", p.Summary())
	}
	if p := ask67(t, proxy, packet(discover, uefi)).reply; p.Options.Has(dhcpv4.OptionClientMachineIdentifier) {
		t.Errorf("option 97 was not sent; got %s", p.Summary())
	}
	o := ask67(t, full, packet(take, wants(other), via(relay), option(82, circuit...)))
	if o.String() != "NAK to 198.51.100.1:67" || !o.reply.IsBroadcast() || !bytes.Equal(o.reply.Options[82], circuit) {
		t.Errorf("got %s: %s", o, o.reply.Summary())
	}
}

func TestLongNames(t *testing.T) {
	named := func(length int) (string, outcome) {
		name := strings.Repeat("x", length)
		return name, ask67(t, Answer{lease, &Boot{Loader: name}}, packet(discover, uefi))
	}
	if name, o := named(127); o.reply.BootFileName != name || o.reply.Options[67] != nil {
		t.Errorf("got %s", o.reply.Summary())
	}
	for _, length := range []int{128, 254} {
		if name, o := named(length); o.reply.BootFileName != "" || string(o.reply.Options[67]) != name+"\x00" {
			t.Errorf("got %s", o.reply.Summary())
		}
	}
	if _, o := named(255); !strings.Contains(o.String(), "room for 254") {
		t.Errorf("got %s", o)
	}
}

func TestRepliesFitTheClient(t *testing.T) {
	a := Answer{Lease: &Lease{Address: lease.Address, Hostname: "w1", Search: slices.Repeat([]string{strings.Repeat("x", 60)}, 6)}}
	if o := ask67(t, a, packet(discover)); o.size > 548 || o.reply.HostName() != "w1" {
		t.Errorf("got %d bytes: %s", o.size, o.reply.Summary())
	}
	if o := ask67(t, a, packet(discover, option(57, 5, 0xc0))); len(o.reply.DomainSearch().Labels) != 6 {
		t.Errorf("got %s", o.reply.Summary())
	}
}

func malformed() map[string][]byte {
	good := packet(discover)
	patch := func(at int, values ...byte) []byte { return slices.Concat(good[:at], values, good[at+len(values):]) }
	return map[string][]byte{
		"empty":             {},
		"short":             good[:100],
		"no end":            good[:243],
		"option too long":   patch(241, 200),
		"wrong cookie":      patch(236, 0),
		"a reply":           patch(0, 2),
		"InfiniBand":        patch(1, 32, 0),
		"long address":      patch(2, 255),
		"zero address":      patch(28, 0, 0, 0, 0, 0, 0),
		"BOOTP":             patch(240, 255),
		"an offer":          packet(offer),
		"request for none":  packet(take, option(50, 1, 2, 3)),
		"broadcast relay":   packet(discover, via(broadcast)),
		"loopback relay":    packet(discover, via(ip("127.0.0.1"))),
		"multicast address": packet(inform, has(ip("224.0.0.1"))),
	}
}

func TestMalformedPacketsNeverReachAnswer(t *testing.T) {
	for name, data := range malformed() {
		if o := ask67(t, full, data); o.err == nil || o.reply != nil || o.client.Stage != "" {
			t.Errorf("%s: got %s for %+v", name, o, o.client)
		}
	}
}

func TestALeaseMustBeIPv4(t *testing.T) {
	for _, prefix := range []netip.Prefix{{}, netip.MustParsePrefix("2001:db8::1/64")} {
		if o := ask67(t, Answer{Lease: &Lease{Address: prefix}}, packet(discover)); !strings.Contains(o.String(), "needs an IPv4 address") {
			t.Errorf("%s: got %s", prefix, o)
		}
	}
}

func FuzzReply(f *testing.F) {
	for _, data := range malformed() {
		f.Add(data)
	}
	f.Add(packet(discover, uefi, ipxe, via(relay), option(82, 1, 1, 1)))
	f.Add(packet(take, bios, wants(own), option(43, 71, 4, 0, 0, 0, 0), option(97, make([]byte, 17)...)))
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, port := range []int{ServerPort, BootServerPort} {
			for _, a := range []Answer{full, proxy, {}} {
				o := ask(t, Server{Address: server}, a, data, nobody, port)
				if o.reply != nil && (a == Answer{} || !o.to.Addr().Is4() || a.Lease == nil && address(o.reply.YourIPAddr).IsValid()) {
					t.Errorf("got %s for %+v", o, a)
				}
			}
		}
	})
}

func BenchmarkReply(b *testing.B) {
	s := Server{Address: server, Answer: func(Client) Answer { return full }}
	data := packet(take, uefi, wants(own), names(server), via(relay))
	for r := new(request); b.Loop(); {
		if out, _, _ := s.reply(r, data, nobody, ServerPort); out == nil {
			b.Fatal("no reply")
		}
	}
}
