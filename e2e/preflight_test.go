//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestPreflight(t *testing.T) {
	l := up(t, "--control-planes", "2", "--workers", "3")
	hosts := []string{"cp1", "cp2", "w1", "w2", "w3"}
	l.sh("cp1", "systemd-run --quiet /usr/sbin/sshd -D -p 6443 -o PidFile=none")
	l.sh("cp2", `nft 'add table inet f; add chain inet f in { type filter hook input priority 0; }; add rule inet f in tcp dport 2380 drop'`)
	l.sh("w1", "hostname cp1; mkdir -p /etc/kubernetes /etc/cni/net.d; touch /etc/kubernetes/kubelet.conf /etc/cni/net.d/10-flannel.conflist")
	l.sh("cp2", "systemd-run --quiet --unit firewalld sleep 600")
	l.sh("w2", "echo "+l.sh("cp2", "cat /etc/machine-id")+" >/tmp/id; mount --bind /tmp/id /etc/machine-id; ip route add 10.96.5.0/24 via 10.77.0.1")
	l.sh("w3", `set -e; dev=$(ip route show default | cut -d' ' -f5)
		ip address add 10.77.0.100/32 dev $dev; ip address change 10.77.0.23/24 dev $dev valid_lft 3600 preferred_lft 3600
		mkdir -p /var/lib/containerd; mount -t tmpfs -o size=100m small /var/lib/containerd
		echo 'MemTotal: 100000 kB' >/tmp/meminfo; mount --bind /tmp/meminfo /proc/meminfo`)
	before := l.footprint(hosts...)

	l.findings("error cp1 port-in-use", "error cp2 port-blocked", "error w1 hostname", "error w1 other-kubernetes",
		"error w2 machine-id", "error w2 overlap", "error w3 disk", "error w3 memory", "warning w3 dhcp",
		"error w1 other-cni", "warning cp2 firewall", "error  api-address", "warning  file")
	l.refused(l.Slipway("apply", "--yes"), "sshd", "2380", "w3 has it", "nothing was changed")
	l.refused(l.Slipway("reset", "w1", "--yes"), "did not install")
	l.unchanged(before, l.footprint(hosts...))

	// The address's owner need not be one of the cluster's machines.
	l.unlist("w3")
	l.refused(l.Slipway("plan"), "answers for it")
	l.edit("address: 10.77.0.100", "address: 10.78.0.100")
	l.refused(l.Slipway("plan"), "off its segment")
}

// findings expects exactly these, as "severity machine check".
func (l lab) findings(want ...string) {
	l.t.Helper()
	var got []string
	for _, f := range l.plan().Findings {
		got = append(got, fmt.Sprint(f.Severity, " ", f.Machine, " ", f.Check))
	}
	slices.Sort(got)
	slices.Sort(want)
	l.equal("findings", strings.Join(got, "; "), strings.Join(want, "; "))
}

// TestLogins uses the hosts' real sshd, PAM and sudo. A plan succeeds only as root.
func TestLogins(t *testing.T) {
	l := up(t, "--control-planes", "1", "--workers", "1")
	const login = "ssh: {user: lab, key: id_ed25519, knownHosts: known_hosts, config: none}"
	with := func(l lab, settings string) { l.t.Cleanup(l.edit(login, "ssh: {"+settings+"}")) }
	const known = ", knownHosts: known_hosts, config: none"

	l.stage("root", func(l lab) {
		with(l, "user: root, key: id_ed25519"+known)
		l.findings()
	})
	l.stage("a password for the login and for sudo", func(l lab) {
		with(l, "user: guarded, password: {file: password}"+known)
		l.findings()
	})
	l.stage("a wrong password for sudo", func(l lab) {
		with(l, "user: guarded, password: {file: password}, sudoPassword: not-this-one"+known)
		r := l.Slipway("plan")
		if l.refused(r, "sudo"); strings.Contains(r.Stdout+r.Stderr, "not-this-one") {
			l.t.Error("the password was shown")
		}
	})
	l.stage("a key with a passphrase", func(l lab) {
		l.write("locked", l.read("id_ed25519"))
		l.ok(l.Exec("ssh-keygen", "-p", "-N", "open sesame", "-f", "locked"))
		with(l, "user: lab, key: locked, passphrase: {env: PHRASE}"+known)
		l.refused(l.Slipway("plan"), "PHRASE")
		l.ok(l.Exec("env", "PHRASE=open sesame", "slipway", "plan"))
	})
	l.stage("an agent", func(l lab) {
		with(l, "user: lab"+known)
		l.ok(l.Exec("ssh-agent", "sh", "-c", "ssh-add -q id_ed25519 && slipway plan"))
	})
	l.stage("an alias with a jump host and a port", func(l lab) {
		l.sh("w1", `systemd-run --quiet /usr/sbin/sshd -D -p 2222 -o PidFile=none
			nft 'add table inet f; add chain inet f in { type filter hook input priority 0; }; add rule inet f in ip saddr 10.77.0.1 reject'`)
		defer l.sh("w1", "nft delete table inet f")
		l.write("ssh_config", "Host hidden\n HostName 10.77.0.21\n HostKeyAlias 10.77.0.21\n Port 2222\n ProxyJump 10.77.0.11\n"+
			"Host *\n User lab\n IdentityFile "+l.Path("id_ed25519")+"\n UserKnownHostsFile "+l.Path("known_hosts")+"\n")
		with(l, "config: ssh_config")
		l.edit("address: 10.77.0.21", "ssh: {host: hidden}")
		l.findings()
	})
	l.stage("a new host key needs its own answer", func(l lab) {
		l.write("no_hosts", "")
		with(l, "user: lab, key: id_ed25519, knownHosts: no_hosts, config: none")
		l.refused(l.Slipway("apply", "--yes"), "--accept-host-keys")
		l.ok(l.Slipway("plan", "--accept-host-keys"))
		l.refused(l.Slipway("plan"), "--accept-host-keys")
	})
}
