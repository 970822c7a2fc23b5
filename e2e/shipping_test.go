//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

// TestPackage makes w2 the workstation of an SSH host and a server, with nothing but the .deb.
func TestPackage(t *testing.T) {
	long(t)
	debs, err := filepath.Glob("../dist/slipway_*_linux_" + runtime.GOARCH + ".deb")
	if err != nil || len(debs) != 1 {
		t.Fatal(`want the one package of "make dist": `, debs, err)
	}
	deb, err := filepath.Abs(debs[0])
	l := up(t, "--control-planes", "1", "--workers", "2", "--metal", "w1")
	l.check(err)
	l.unlist("w2")
	l.edit("boot: {address: 10.77.0.1}", "boot: {address: 10.77.0.22}", "key: id_ed25519", "key: ~/id_ed25519")
	const home = "/var/lib/slipway-serve"
	send := func(to string, files ...string) {
		l.ok(l.Exec(append(append([]string{"scp", "-F", "none", "-i", "id_ed25519", "-o", "UserKnownHostsFile=known_hosts"}, files...), "root@10.77.0.22:"+to)...))
	}

	l.stage("it installs, and starts nothing", func(l lab) {
		send("/var/tmp/slipway.deb", deb)
		// The lab's hosts are set to drop documents.
		l.sh("w2", "dpkg --path-include '/usr/share/doc/*' --install /var/tmp/slipway.deb && rm /var/tmp/slipway.deb")
		l.equal("the unit", l.sh("w2", "systemctl is-enabled slipway-serve; systemctl is-active slipway-serve; true"), "disabled\ninactive")
		l.sh("w2", `set -e; cd /usr/libexec/slipway
			for arch in amd64 arm64; do ls slipway-node-linux-$arch slipway-controller-linux-$arch installer/$arch/vmlinuz installer/$arch/ipxe.efi; done
			cd /usr/share; ls zsh/vendor-completions/_slipway fish/vendor_completions.d/slipway.fish
			cd doc/slipway/licences; ls go/LICENSE k8s.io/client-go/LICENSE installer/ipxe installer/linux-image-* installer/common-licenses/GPL-2`)
		l.contains(l.sh("w2", "zcat /usr/share/man/man1/slipway.1.gz /usr/share/man/man1/slipway-apply.1.gz"), "slipway-serve(1)", "--erase")
		l.contains(l.sh("w2", "bash -c '. /usr/share/bash-completion/completions/slipway; complete -p slipway'"), "__start_slipway")
	})
	l.stage("its unit boots a server with its installer, for a cluster", func(l lab) {
		send(home, "cluster.yaml", "known_hosts", "bmc_password")
		send("/root", "id_ed25519")
		l.sh("w2", "systemctl enable --now slipway-serve")
		l.eventually(func() error { return l.Shell("w2", "journalctl -u slipway-serve | grep Serving").Err() })
		l.write("kubeconfig", l.sh("w2", "export HOME=/root; cd "+home+" && slipway apply --yes >&2 && slipway kubeconfig"))
		l.ready("cp1", "w1")
		l.contains(l.sh("w2", "journalctl -u slipway-serve"), "w1: fetched the installer")
		if strings.Contains(l.read("services.log"), "deb.debian.org") {
			l.t.Error("it has built an installer, and not used its own")
		}
	})
	l.stage("its removal stops the unit, and keeps the user's files", func(l lab) {
		l.sh("w2", "dpkg --purge slipway")
		l.equal("what is left", l.sh("w2", "pgrep -x slipway; ls -d /usr/libexec/slipway "+home+"/cluster.yaml 2>/dev/null; true"), home+"/cluster.yaml")
	})
}

// TestMakeInstall follows the README with the last commit, and deletes the clone before it uses the result.
func TestMakeInstall(t *testing.T) {
	long(t)
	source, err := filepath.Abs("..")
	l := up(t, "--control-planes", "1", "--workers", "1")
	l.check(err)
	l.ok(l.Exec("git", "clone", "--quiet", "file://"+source, "clone"))
	l.ok(l.Exec("make", "-C", "clone", "install", "PREFIX="+l.Path("prefix")))
	l.check(os.RemoveAll(l.Path("clone")))

	installed := func(args ...string) string {
		return l.ok(l.Exec(append([]string{"env", "-i", "HOME=" + l.Path("home"), "PATH=" + l.Path("prefix/bin"), "slipway"}, args...)...))
	}
	installed("init", "-f", "new.yaml")
	l.contains(installed("validate", "-f", "new.yaml"), "is valid")
	installed("apply", "--yes")
	installed("kubeconfig", "--merge")
	l.write("kubeconfig", l.read("home/.kube/config"))
	l.ready("cp1", "w1")
}
