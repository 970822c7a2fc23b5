package spec

import (
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"slipway.dev/slipway/internal/mac"
)

func TestSizes(t *testing.T) {
	for text, want := range map[string]struct {
		bytes Size
		shown string
	}{
		"200GB": {200e9, "200GB"}, "500G": {500e9, "500GB"}, "1.5TiB": {3 << 39, "1.5TiB"}, "64gi": {64 << 30, "64GiB"},
		"1.92 TB": {192e10, "1.92TB"}, "512B": {512, "512B"}, "480103981056B": {480103981056, "480.1GB"},
	} {
		got, err := ParseSize(text)
		same(t, fmt.Sprint(int64(want.bytes), " ", want.shown, " <nil>"), fmt.Sprint(int64(got), " ", got, " ", err))
	}
	for text, want := range map[string]string{
		"500": "needs a unit", "1,5TB": "not a size", "-1GB": "not a size", "5 parsecs": "not a size", "0GB": "more than zero", "9000PiB": "too large",
	} {
		if _, err := ParseSize(text); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		size := Size(rapid.Int64Range(1, 8000).Draw(t, "n") * rapid.SampledFrom(sizeUnits).Draw(t, "unit").bytes)
		text, _ := size.MarshalText()
		if got, err := ParseSize(string(text)); got != size {
			t.Fatalf("%d came back from %s as %d, %v", size, text, got, err)
		}
	})
}

func TestMetalDefaults(t *testing.T) {
	c := mustParse(t, file(server("network: {bond: {members: [02-00-00-00-00-02, 020000000001]}}, install: {proxy: {http: {env: P}}}")))
	m := c.Metal()[0]
	same(t, "amd64 dhcp none nocloud reboot {env: P}", fmt.Sprint(m.Arch, " ", m.Boot.Mode, " ", m.BMC.URL, " ", m.Install.Datasource, " ", m.Install.Finish, " ", m.Install.Proxy.HTTPS))
	same(t, Bond{Members: []mac.Addr{{2, 5: 1}, {2, 5: 2}}, Mode: BondLACP, LACPRate: "slow", HashPolicy: "layer2"}, m.Network.Bond)
	same(t, netip.MustParseAddr("192.0.2.1"), m.BootGateway())
}

func TestCanonicalForms(t *testing.T) {
	m := mustParse(t, file(site+`groups:
  g:
    image: {amd64: {url: "HTTPS://example.com/A", sha256: "SHA256:`+strings.ToUpper(sum)+`"}, arm64: "file:///srv/a%20b.raw"}
    disk: {wwn: 0x5000C500A1B2C3D4, serial: 0012}
machines:
- {name: a, group: g, address: 192.0.2.11/24, mac: 525400123456, bmc: {fingerprint: "`+strings.Repeat("AB:", 31)+`AB"}}
`)).Machines[0]
	same(t, Download{URL: "https://example.com/A", SHA256: sum}, m.Image.For(AMD64))
	same(t, Download{URL: "/srv/a b.raw"}, m.Image.For(ARM64))
	same(t, Disk{WWN: "5000c500a1b2c3d4", Serial: "0012"}, m.Disk)
	same(t, "52:54:00:12:34:56", m.MAC.String())
	same(t, sum, m.BMC.Fingerprint)
}

func TestMetalInheritance(t *testing.T) {
	c := mustParse(t, file(`
provision: install
role: control-plane
endpoint: {address: 192.0.2.100}
boot: {address: 192.0.2.2, mode: proxy, kernelArgs: [a]}
network: {domain: k8s.example, gateway: 192.0.2.1, nameservers: [192.0.2.53], bond: {lacpRate: fast}}
image: {url: "https://example.com/a", sha256: `+sum+`}
disk: {minSize: 1TB}
bmc: {username: top, password: top, insecureSkipVerify: true}
install: {users: [{name: ada}, {name: bo}], ntp: [a], proxy: {http: "http://a", noProxy: [b]}, values: {a: top, b: top}}
groups:
  g: {boot: {kernelArgs: [b]}, image: own.raw, disk: {serial: s}, bmc: {ca: ca.pem}, install: {users: [{name: ada, sudo: true}], values: {b: g}}}
machines:
- name: a
  group: g
  address: 192.0.2.11/24
  mac: 02:00:00:00:00:01
  boot: {mode: iso, kernelArgs: [a]}
  bmc: redfish://198.51.100.1
  network: {nameservers: [192.0.2.54], bond: {mode: active-backup, members: [02:00:00:00:00:11]}}
  install: {ntp: [], proxy: {https: "http://c"}}
- {name: b, address: 192.0.2.12/24, mac: 020000000002, disk: {}, bmc: {insecureSkipVerify: false}, install: {proxy: {}}}
- {name: c, address: 192.0.2.13, provision: ssh}`))
	a, b := c.Machines[0], c.Machines[1]
	same(t, MachineBoot{Mode: BootISO, KernelArgs: []string{"a", "b", "a"}}, a.Boot)
	same(t, Image{Download: Download{URL: "/site/own.raw"}}, a.Image)
	same(t, Disk{Serial: "s"}, a.Disk)
	same(t, BMC{URL: "redfish://198.51.100.1", Username: "top", Password: Literal("top"), CA: "/site/ca.pem"}, a.BMC)
	same(t, `{"gateway":"192.0.2.1","nameservers":["192.0.2.54"],"bond":{"members":["02:00:00:00:00:01","02:00:00:00:00:11"],"mode":"active-backup"}}`, asJSON(t, a.Network))
	same(t, Install{
		Users: []User{{Name: "ada", Sudo: true}, {Name: "bo"}}, NTP: []string{}, Proxy: Proxy{HTTPS: Literal("http://c")},
		Datasource: NoCloud, Finish: Reboot, Values: map[string]string{"a": "top", "b": "g"},
	}, a.Install)

	same(t, BootProxy, b.Boot.Mode)
	same(t, Disk{}, b.Disk)
	same(t, Bond{}, b.Network.Bond)
	same(t, Proxy{}, b.Install.Proxy)
	same(t, false, b.BMC.InsecureSkipVerify)
	same(t, 2, len(c.Metal()))
}

func TestLoadBoot(t *testing.T) {
	path := filepath.Join(t.TempDir(), "cluster.yaml")
	for body, want := range map[string]string{
		"":                           "<nil>",
		"machines: []":               "<nil>",
		"machines:":                  "<nil>",
		"machines: [{address: a}]":   `missing field "name"`,
		"image: https://example.com": "needs a checksum",
	} {
		if err := os.WriteFile(path, []byte(header+"kubernetes: {version: 1.34.3}\nboot: {address: 192.0.2.2}\n"+body), 0o600); err != nil {
			t.Fatal(err)
		}
		if c, err := LoadBoot(path); !strings.Contains(fmt.Sprint(err), want) || err == nil && c.Boot.Ports.HTTP != 7080 {
			t.Errorf("%s: got %v, want %s", body, err, want)
		}
		if _, err := Load(path); err == nil {
			t.Errorf("Load takes %q", body)
		}
	}
}

func TestBootHost(t *testing.T) {
	for body, want := range map[string]SSH{
		"ssh: {user: a}": {},
		"ssh: {user: a, port: 2, key: k, jump: j}\nboot: {host: h}":     {Host: "h", User: "a", Port: 2, Key: "/site/k", Jump: "j"},
		"ssh: {user: a, port: 2}\nboot: {host: 'b@[2001:db8::1]:2222'}": {Host: "2001:db8::1", User: "b", Port: 2222},
		"ssh: {user: a, port: 2, jump: b@h}\nboot: {host: h}":           {Host: "h", User: "b", Jump: "none"},
		"ssh: {jump: 'j,h:3,k'}\nboot: {host: c@h}":                     {Host: "h", User: "c", Port: 3, Jump: "j"},
	} {
		same(t, want, mustParse(t, file(body)).BootHost())
	}
}

func metalFleet(machines int) string {
	var b strings.Builder
	b.WriteString(file(`
kubernetes: {version: 1.34.3}
boot: {address: 198.18.255.2}
network: {pods: [10.128.0.0/10], gateway: 198.18.255.1, nameservers: [198.18.255.1]}
bmc: {username: admin, password: {env: P}}
groups:
  rack: {role: worker, provision: install, image: a.raw}
machines:
  - {name: cp, role: control-plane, address: 192.0.2.1}`))
	for i := 1; i < machines; i++ {
		fmt.Fprintf(&b, "  - {name: w%[1]d, group: rack, address: 198.18.%[2]d.%[3]d/16, mac: 0200%08[1]x, bmc: 'ipmi://b%[1]d', "+
			"network: {bond: {members: [0400%08[1]x]}, interfaces: [{vlan: 5, addresses: [198.19.%[2]d.%[3]d/16]}]}}\n", i, i/256, i%256)
	}
	return b.String()
}

func TestTenThousandServers(t *testing.T) {
	same(t, 9999, len(mustParse(t, metalFleet(10_000)).Metal()))
	// A mistake that all inherit is one problem.
	same(t, 1, len(problemsOf(t, strings.Replace(metalFleet(500), "gateway: 198.18.", "gateway: 198.20.", 1))))
}

func BenchmarkParseMetal(b *testing.B) {
	for _, machines := range []int{100, 1_000, 10_000} {
		b.Run(fmt.Sprint(machines), func(b *testing.B) {
			text := metalFleet(machines)
			for b.Loop() {
				mustParse(b, text)
			}
		})
	}
}
