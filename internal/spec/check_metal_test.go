package spec

import (
	"strings"
	"testing"
)

const (
	sum       = "abababababababababababababababababababababababababababababababab"
	publicKey = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"
	// site has all that its machines need but their addresses.
	site = "provision: install\nrole: control-plane\nimage: a.raw\nboot: {address: 192.0.2.2}\nnetwork: {gateway: 192.0.2.1, nameservers: [192.0.2.53]}\n"
	// bare is a machine with no inherited settings, whose braces are still open.
	bare = "machines:\n- {name: a, role: control-plane, provision: install, mac: 020000000001, "
	// service is a boot section on a line of its own.
	service = "boot: {address: 192.0.2.2}\n"
	login   = "username: a, password: hunter2"
)

// server gives a file with one installed machine, on its last line.
func server(fields string) string {
	return site + "machines:\n- {name: a, address: 192.0.2.11/24, mac: 020000000001, " + fields + "}"
}

func second(first, fields string) string {
	return server(first) + "\n- {name: b, role: worker, " + fields + "}"
}

// Each body has one mistake, on its last line.
var metalMistakes = []struct{ body, want string }{
	{"provision: pxe", "expected ssh or install"},
	{"groups: {g: {boot: {address: 192.0.2.2}}}", "unknown field"},
	{second("", "address: 192.0.2.12/24"), "machines[1].mac: is needed"},
	{second("", "address: 192.0.2.12/24, mac: 5254001234"), "not a MAC address"},
	{second("", "address: 192.0.2.12/24, mac: 010000000001"), "multicast"},
	{second("", "address: 192.0.2.12/24, mac: 000000000000"), "no port's address"},
	{second("", "address: 192.0.2.12/24, mac: 02-00-00-00-00-01"), "a and b both have 02:00:00:00:00:01"},
	{second("", "address: 192.0.2.12, mac: 020000000001, provision: ssh"), "a and b both have"},
	{second("network: {bond: {members: [020000000002]}}", "address: 192.0.2.12/24, mac: 020000000002"), "a and b both have"},
	{second("", "mac: 020000000002"), "address or ssh.host"},
	{second("", "mac: 020000000002, ssh: {host: b}"), "must be an IPv4 address"},
	{second("", "mac: 020000000002, address: b.example.com"), "must be an IPv4 address"},
	{second("", "mac: 020000000002, address: '2001:db8::1/64', nodeIPs: [192.0.2.12]"), "the installer needs IPv4"},
	{second("", "mac: 020000000002, address: 192.0.2.12"), "in boot mode dhcp"},
	{second("", "mac: 020000000002, address: 192.0.2.12, boot: {mode: iso}"), "in boot mode iso"},
	{second("", "mac: 020000000002, address: 192.0.2.12, boot: {mode: proxy}"), "bond, VLAN or gateway"},
	{second("", "mac: 020000000002, address: 192.0.2.12, boot: {mode: prxy}"), `did you mean "proxy"?`},
	{second("", "mac: 020000000002, address: 192.0.2.0/24"), "the subnet itself"},
	{second("", "mac: 020000000002, address: 192.0.2.255/24"), "broadcast address"},
	{second("", "mac: 020000000002, address: 192.0.2.11/24"), "also the node IP of a"},
	{second("", "mac: 020000000002, address: 192.0.2.12/24, network: {addresses: [192.0.2.11/24]}"), "a and b both have 192.0.2.11"},
	{service + bare + "image: a, address: 198.51.100.5/24}", "needs a network.gateway"},
	{service + bare + "address: 192.0.2.11/24}", "needs an image or install.workflow"},
	{service + bare + "address: 192.0.2.11/24, imgae: a}", `did you mean "image"?`},
	{server("ssh: {hostKey: " + publicKey + "}"), "the installer makes the key"},
	{server("ssh: {user: 'a:b'}"), "can't be created"},

	{bare + "image: a, address: 192.0.2.11/24}\nboot: {mode: dhcp}", "boot.address: is needed"},
	{bare + "image: a, address: 192.0.2.11/24}\nboot: {address: 192.0.2.11}", "is the address of a"},
	{"endpoint: {address: 192.0.2.9}\nboot: {address: 192.0.2.9}", "is the API's address"},
	{"boot: {address: 127.0.0.1}", "loopback"},
	{"boot: {address: '2001:db8::1'}", "over IPv4"},
	{"boot: {host: 'a:hunter2@b'}", "[user@]host[:port]"},
	{"boot: {host: '-oProxyCommand=x'}", "[user@]host[:port]"},
	{"boot: {host: 'b:0'}", "[user@]host[:port]"},
	{"boot: {ports: {http: 7443}}", "boot.ports.http: 7443 is also the port of https"},
	{"boot: {ports: {syslog: 69}}", "DHCP or TFTP"},
	{"boot: {trustedProxies: [192.0.2.9/24]}", "192.0.2.9/32 for it alone"},
	{"boot: {installer: {source: debian, url: a}}", "can't stand beside source"},
	{"boot: {installer: {packages: [a.deb], url: a}}", "can't stand beside packages"},
	{"boot: {installer: {url: 'http://a/b'}}", "is plain http"},
	{"boot: {installer: {url: 'http://a/b', sha256: {amd64: abc}}}", "64 hex digits"},
	{"boot: {installer: {url: 'oci://a/b'}}", "must be a folder"},
	{"boot: {installer: {packages: ['https://a/b.deb']}}", "needs a checksum"},
	{"boot: {installer: {iso: 'https://a/b.iso'}}", "needs a checksum"},
	{"boot: {ipxe: snponly}", "expected snponly.efi"},
	{server("arch: arm64, boot: {ipxe: undionly.kpxe}"), "a is arm64"},
	{"boot: {kernelArgs: [a hunter2]}", "one word"},
	{"boot: {kernelArgs: ['a=${hunter2}']}", "iPXE would interpret"},
	{"boot: {kernelArgs: ['||']}", "would end iPXE's command"},
	{"boot: {kernelArgs: ['#a']}", "would end iPXE's command"},
	{"groups: {g: {boot: {kernelArgs: [slipway.ca=a]}}}", "sets those itself"},

	{"image: https://example.com/a", "needs a checksum"},
	{"image: oci://example.com/a:1", "needs a checksum"},
	{"image: oci://example.com/a@sha256:ab", "whole digest"},
	{"image: https://a:hunter2@example.com/a", "can't hold a login"},
	{"image: https://a:hunter2/x@example.com/a", "no login"},
	{"image: ftp://example.com/a", "can't be fetched with ftp"},
	{"image: https:/example.com/a", "with a host"},
	{"image: file://a/b", "three slashes"},
	{"image: {url: a, sha256: abc}", "64 hex digits"},
	{"image: {url: a, sha256: " + sum + sum + "}", "belongs in sha512"},
	{"image: {url: 'https://a/b', sha265: " + sum + "}", `did you mean "sha256"?`},
	{"image: {url: a, sha256: " + sum + ", insecureSkipChecksum: true}", "beside a checksum"},
	{"image: {url: a, password: hunter2}", "image.username: is needed"},
	{server("image: {sha256: " + sum + "}"), "image.url: is missing"},
	{server("image: {url: a, arm64: b}"), "beside amd64 or arm64"},
	{server("image: {amd64: a, sha256: " + sum + "}"), "belong under each"},
	{server("image: {arm64: b}"), "has none for amd64"},

	{"disk: {minSize: 2TB, maxSize: 1TiB}", "1TiB is less than minSize, 2TB"},
	{"disk: {minSize: 500}", "needs a unit"},
	{"disk: {serial: ' '}", "is empty"},
	{"disk: {wwn: 0x5000}", "16 or 32 hex digits"},
	{"disk: {path: sda}", "under /dev"},
	{"disk: {path: /dev/../etc/a}", "under /dev"},
	{"disk: {path: /dev/disk/by-id/a-part1}", `write "/dev/disk/by-id/a"`},

	{server("bmc: 198.51.100.1"), "write redfish://198.51.100.1 or ipmi://198.51.100.1"},
	{server("bmc: 'https://b'"), "write redfish://"},
	{server("bmc: 'idrac://b'"), "unknown scheme"},
	{server("bmc: 'ipmi://a:hunter2@b'"), "can't hold a login"},
	{server("bmc: 'ipmi://b?password=hunter2'"), "but ?boot=bios"},
	{server("bmc: 'redfish://b?boot=bios'"), "can't have a query"},
	{server("bmc: 'redfish://'"), "needs the BMC's address"},
	{server("bmc: 'redfish://b:0'"), "port from 1"},
	{server("bmc: 'redfish://198.51.100.01'"), "leading zeros"},
	{server("bmc: 'wol://b'"), "IPv4 broadcast address"},
	{server("bmc: 'ipmi://b'"), "needs bmc.username and bmc.password"},
	{server("bmc: {url: 'redfish://b', username: a}"), "needs bmc.password too"},
	{second("bmc: {url: 'ipmi://B:623', "+login+"}", "provision: ssh, address: b, bmc: {url: 'redfish://b/', "+login+"}"), "a and b have the same BMC"},
	{second("", "provision: ssh, address: b, bmc: 'wol://'"), "needed for Wake-on-LAN"},
	{"bmc: {fingerprint: " + sum + "}", "only on a machine"},
	{server("bmc: {fingerprint: abcd}"), "64 hex digits"},
	{"bmc: {ca: a, insecureSkipVerify: true}", "can't stand beside ca"},
	{"bmc: {cipherSuite: 0}", "from 1 to 17"},
	{"bmc: {cipherSuite: 8}", "17 or 3"},

	{server("network: {gateway: 198.51.100.1}"), "is on no subnet of a"},
	{server("network: {gateway: 192.0.2.11}"), "of a itself"},
	{server("network: {routes: [{to: 10.0.0.0/8, via: 198.51.100.1}]}"), "is on no subnet of a"},
	{server("network: {routes: [{to: 10.0.0.1/8, via: 192.0.2.1}]}"), "write 10.0.0.0/8"},
	{server("network: {routes: [{to: '::/0', via: 192.0.2.1}]}"), "the route is to IPv6"},
	{server("network: {routes: [{to: 10.0.0.0/8}]}"), `missing field "via"`},
	{server("network: {vlan: 4095}"), "from 1 to 4094"},
	{server("network: {mtu: 100}"), "from 576 to 65535"},
	{server("network: {mtu: 1000, addresses: ['2001:db8::1/64']}"), "that IPv6 needs"},
	{server("network: {addresses: [192.0.2.11/25]}"), "a has 192.0.2.11 twice"},
	{server("network: {search: [a b]}"), "one DNS domain"},
	{server("network: {nameservers: [0.0.0.0]}"), "a DNS server's"},
	{server("network: {vlan: 5, interfaces: [{vlan: 5}]}"), "VLAN 5 twice"},
	{server("network: {interfaces: [{vlan: 5, mtu: 9000}]}"), "more than the 1500"},
	{server("network: {interfaces: [{mtu: 9000}]}"), "needs a mac, a bond or a vlan"},
	{server("network: {interfaces: [{mac: 020000000002}, {mac: 020000000002}]}"), "twice with no vlan"},
	{server("network: {interfaces: [{mac: 020000000002, bond: {members: [020000000003]}}]}"), "can't stand beside bond"},
	{server("network: {bond: {members: [020000000002]}, interfaces: [{mac: 020000000002}]}"), "a has 02:00:00:00:00:02 twice"},
	{server("network: {bond: {members: [020000000002, 020000000002]}}"), "members[1]: a has"},
	{server("network: {interfaces: [" + strings.Repeat("{vlan: 5},", 257) + "]}"), "limit of 256"},
	{"network: {bond: {mode: lacp}}", "expected 802.3ad"},
	{"network: {bond: {lacpRate: 1}}", "expected slow or fast"},
	{"network: {bond: {hashPolicy: layer3}}", "unknown value"},
	{"network: {bond: {mode: active-backup, lacpRate: fast}}", "only for the mode 802.3ad"},

	{"install: {authorizedKeys: [~/.ssh/id.pub]}", "not its path"},
	{"install: {authorizedKeys: ['-----BEGIN OPENSSH PRIVATE KEY----- hunter2']}", "is a private key"},
	{"install: {users: [{name: a, authorizedKeys: [\"" + publicKey + `\n` + publicKey + "\"]}]}", "one public key"},
	{"install: {users: [{name: a b}]}", "a login name has"},
	{"install: {users: [{name: default}]}", "the image's own user"},
	{"install: {users: [{name: a}, {name: a}]}", "already in this list"},
	{"install: {ntp: [a b]}", "one time server"},
	{"install: {proxy: {http: 'a:hunter2@proxy:3128'}}", "http or https URL"},
	{"install: {proxy: {noProxy: [a]}}", "needs http or https"},
	{"install: {proxy: {http: {env: P}, noProxy: ['a,b']}}", "one host, domain or range"},
}

func TestAcceptedMetal(t *testing.T) {
	for _, body := range []string{
		service + bare + "address: 192.0.2.11, install: {workflow: a.yaml}, boot: {mode: proxy}, network: {routes: [{to: 10.0.0.0/8, via: 192.0.2.9}]}}",
		second("bmc: 'wol://'", "mac: 020000000002, address: 198.51.100.5/24, network: {gateway: 198.51.100.1}, bmc: 'wol://'"),
		second("bmc: {url: 'ipmi://b:6230?boot=bios', "+login+"}", "provision: ssh, address: b, mac: 020000000002, bmc: {url: 'ipmi://b:6231', "+login+"}"),
		second("bmc: {url: 'redfish://[::1]/redfish/v1/Systems/1', "+login+"}", "provision: ssh, address: b, bmc: {url: 'redfish://[::1]/redfish/v1/Systems/2', "+login+"}"),
		server("network: {gateway: 203.0.113.1, interfaces: [{vlan: 5, addresses: [203.0.113.5/24]}]}"),
		server("network: {vlan: 5, mtu: 9000, interfaces: [{mac: 020000000001, mtu: 9000}, {mac: 020000000002, vlan: 5}, {mac: 020000000002, vlan: 6}]}"),
		server("network: {interfaces: [{bond: &b {members: [020000000002, 020000000003]}}, {bond: *b, vlan: 6}]}"),
		server("network: {addresses: ['2001:db8::5/64'], routes: [{to: '::/0', via: 'fe80::1', metric: 0}]}"),
		server("image: 'oci://example.com/a@sha256:" + sum + "'"),
		server("image: {url: 'https://example.com/a?v=1', insecureSkipChecksum: true, " + login + "}"),
		server("disk: {wwn: eui.0025385B71B07E2F}, boot: {kernelArgs: ['console=ttyS0,115200', 'a=b;c#d']}"),
		server("install: {authorizedKeys: ['restrict " + publicKey + " a comment']}"),
	} {
		same(t, []Problem(nil), mustParse(t, file(body)).Warnings())
	}
}

func TestMetalWarnings(t *testing.T) {
	c := mustParse(t, file(`role: worker
image: a.raw
boot: {address: 192.0.2.2}
machines:
- {name: a, role: control-plane, address: 192.0.2.11, disk: {serial: a}, mac: 020000000001}
- {name: b, provision: install, address: 192.0.2.12/24, mac: 020000000002, network: {bond: {mode: 802.3ad}}}
- {name: c, provision: install, address: 192.0.2.13/24, mac: 020000000003, bmc: {url: "redfish+http://c", `+login+`}}`))
	same(t, `/site/cluster.yaml:8:61: machines[0].disk: has no effect, as the machine's provision is ssh; to install it, write provision: install
/site/cluster.yaml:9:3: machines[1]: b and 1 more have no network.gateway, and so no default route
/site/cluster.yaml:9:3: machines[1]: b and 1 more have no network.nameservers, and so can't look up names, such as a registry's
/site/cluster.yaml:9:92: machines[1].network.bond: has no effect without members
/site/cluster.yaml:10:87: machines[2].bmc.url: sends the BMC's password in the clear; use redfish:// unless the BMC has no TLS`,
		Errors(c.Warnings()).Error())
}
