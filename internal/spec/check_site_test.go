package spec

import "testing"

func registry(fields string) string { return "registries: {docker.io: {" + fields + "}}" }

// Mistakes in registries, proxy and host.
var siteMistakes = []struct{ body, want string }{
	{registry("username: a"), "password: is needed with username"},
	{registry("mirrors: [{url: 'https://m', password: hunter2}]"), "username: is needed with password"},
	{registry("username: 'a:hunter2', password: b"), "can't hold a colon"},
	{registry("clientCert: a.pem"), "clientKey: is needed with clientCert"},
	{registry("clientKey: hunter2"), "clientCert: is needed with clientKey"},
	{registry("mirrorsOnly: true"), "leaves no source"},
	{registry("mirrors: ['https://m'], rewrite: {a: b}"), "give the mirror a namespace"},
	{k3s + registry("rewrite: {a: b}"), "only at mirrors"},
	{k3s + registry("mirrors: ['https://m'], rewrite: {'^(a': b}"), "not a regular expression"},
	{registry("mirrors: [{url: 'https://m', namespace: /a}]"), "no slash at either end"},
	{registry("mirrors: [{url: 'https://m/v2/a', namespace: b}]"), "url has one"},
	{registry("mirrors: ['https://m/v2/a/', {url: 'https://m', namespace: a}]"), "is already in this list"},
	{"registries: {'*': {username: a, password: hunter2}}", "sent to any registry"},
	{"registries: {index.docker.io: {username: a, password: hunter2}}", "write docker.io"},
	{"registries: {'*': {insecurePlainHTTP: true}}", "all registries at once"},
	{k3s + "registries:\n  a.io: {mirrors: ['https://m'], mirrorsOnly: true}\n  b.io: {mirrors: ['https://m']}", "one switch for all"},
	{k3s + "registries:\n  a.io: {username: a, password: b}\n  b.io: {mirrors: [{url: 'https://a.io', username: a, password: hunter2}]}", "than line 6 has"},

	{"proxy: {http: 'me:hunter2@proxy:3128'}", "proxy.http: must be an http or https URL"},
	{"proxy: {noProxy: [a]}", "needs http or https"},
	{"proxy: {http: 'http://p', noProxy: ['a,b']}", "must be one host, domain or range"},

	{"host: {timezone: ../etc/passwd}", "such as Europe/Berlin"},
	{"host: {timezone: europe/berlin}", "list-timezones"},
	{"host: {timezone: Your/Timezone}", "list-timezones"},
	{"host: {swap: off}", "expected disable or keep"},
	{"host: {rebootCommand: [shutdown -r now]}", "an item of its own"},
	{"host: {rebootCommand: []}", "must be a program"},
	{"host: {proxmox: {hosts: [a], id: 200}}", "only on a machine"},
	{"host: {proxmox: {hosts: ['root:hunter2@a']}}", "[USER@]HOST[:PORT]"},
	{"host: {proxmox: {hosts: [-oProxyCommand=a]}}", "must be one host"},
	{cp1 + "- {name: w, role: worker, address: w, host: {proxmox: {id: 200}}}", "needs hosts"},
	{cp1 + "- {name: w, role: worker, address: w, host: {proxmox: {hosts: [a], id: 99}}}", "from 100"},
	{"host: {proxmox: {hosts: [a]}}\n" + cp1 + "- {name: v, role: worker, address: v, host: {proxmox: {id: 200}}}\n" +
		"- {name: w, role: worker, address: w, host: {proxmox: {id: 200}}}", "also the container of v"},
	{"boot: {address: 192.0.2.2}\nimage: i\n" + cp1 +
		"- {name: w, role: worker, address: 192.0.2.3/24, mac: '52:54:00:00:00:01', provision: install, host: {proxmox: {hosts: [a]}}}", "no disk to install on"},
}

func TestSiteDefaults(t *testing.T) {
	c := mustParse(t, file(`proxy: {http: 'http://p:3128'}
registries:
  a.io: {mirrorsOnly: true, mirrors: [{url: 'https://m/', namespace: a/b, ca: ca.pem}, {url: 'https://n/v2', namespace: c}]}
  b.io: {mirrors: ['https://m']}
host: {timezone: Etc/GMT+1, ipv6Forwarding: true, swap: keep, proxmox: {hosts: [PVE_1, 'me@[2001:db8::1]:2222', '2001:db8::2']}}
machines: [{name: a, role: control-plane, address: a, host: {ipv6Forwarding: false, proxmox: {id: 200}}}]`))
	same(t, []Mirror{{URL: "https://m/v2/a/b", Access: Access{CA: "/site/ca.pem"}}, {URL: "https://n/v2/c"}}, c.Registries["a.io"].Mirrors)
	same(t, Literal("http://p:3128"), c.Proxy.HTTPS)
	same(t, Proxy{}, c.Machines[0].Install.Proxy)
	want := withHostDefaults(HostSettings{Timezone: "Etc/GMT+1", Proxmox: Proxmox{Hosts: c.Host.Proxmox.Hosts, ID: 200}})
	want.Swap = SwapKeep
	same(t, want, c.Machines[0].Host)
}
