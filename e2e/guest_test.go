//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"slipway.dev/slipway/e2e/labctl"
	"slipway.dev/slipway/internal/op"
	"slipway.dev/slipway/internal/plan"
)

// TestGuest joins a QEMU guest, for what hosts that share a kernel can't show: cgroup v2, modules,
// swap and a real reboot. It also has systemd-resolved and systemd-networkd. An emulated CPU is
// too slow for a control plane.
func TestGuest(t *testing.T) {
	long(t)
	if runtime.GOARCH != "amd64" {
		t.Skip("the guest is amd64, and needs the lab's parts for that")
	}
	l := up(t, "--control-planes", "1", "--workers", "0")
	l.startGuest()
	const kernel = "stat -fc %T /sys/fs/cgroup; tail -n +2 /proc/swaps | wc -l; grep -cE '^(br_netfilter|overlay) ' /proc/modules; sysctl -n vm.swappiness"
	l.equal("the bare guest", l.ok(l.guest(kernel)), "cgroup2fs\n1\n0\n60")

	l.edit("machines:\n", "timeouts: {ssh: 1m, node: 10m}\nmachines:\n"+
		"  - {name: guest, role: worker, address: 10.77.0.50, ssh: {user: root}, host: {sysctls: {vm.swappiness: 7}}}\n")
	l.apply("--accept-host-keys")
	l.equal("the prepared guest", l.ok(l.guest(kernel)), "cgroup2fs\n0\n2\n7")
	l.contains(l.ok(l.guest("cat /var/lib/kubelet/config.yaml")), "resolvConf: /run/systemd/resolve/resolv.conf")
	l.servesAcross("guest", "cp1")

	boot := l.ok(l.guest("cat /proc/sys/kernel/random/boot_id; systemctl --no-block reboot"))
	l.check(labctl.Until(guestPatience, func() error {
		if now := l.Exec("kubectl", "get", "node", "guest", "-o", "jsonpath={.status.nodeInfo.bootID}").Stdout; now == boot || now == "" {
			return fmt.Errorf("the kubelet still reports the boot %q", now)
		}
		return nil
	}))
	l.fetches("web-cp1", "http://web-guest.default.svc.cluster.local:8080", "web-guest")
	l.equal("the rebooted guest", l.ok(l.guest(kernel)), "cgroup2fs\n0\n2\n7")
	l.nothingToDo()

	l.ok(l.Slipway("reset", "guest", "--yes"))
	l.equal("the guest after a reset", l.ok(l.guest(kernel)), "cgroup2fs\n1\n2\n60")
	l.equal("what is left", l.ok(l.guest("ps -eo comm= | grep -E 'kube|containerd|pause|httpd|slipway'; ls /usr/local/bin; ls /sys/fs/cgroup | grep kube; grep -E 'kubelet|containerd' /proc/mounts; true")), "")

	// A founding gets as far as etcd, which is enough to show that its first data can be made here.
	l.ok(l.Control("power", "cp1", "off"))
	l.unlist("cp1")
	l.edit("role: worker", "role: control-plane", "node: 10m", "controlPlane: 10m")
	l.kill(l.applyUntil(moment{"guest/etcd", plan.Finished}))
	l.ok(l.Slipway("reset", "--cluster", "lab", "--yes"))
}

const guestPatience = 10 * time.Minute

func (l lab) guest(script string) labctl.Result {
	return l.Exec("ssh", "-F", "none", "-i", "id_ed25519", "-o", "UserKnownHostsFile=guest_hosts", "-o", "StrictHostKeyChecking=accept-new", "root@10.77.0.50", script)
}

// startGuest boots the guest on the lab's bridge. The lab's down ends it.
func (l lab) startGuest() {
	recipe, err := os.ReadFile("guest.sh")
	l.check(err)
	cache, err := os.UserCacheDir()
	l.check(err)
	dir := filepath.Join(cache, "slipway-lab", "guest-"+op.Digest(recipe)[:12])
	if _, err := os.Stat(dir); err != nil {
		if out, err := exec.Command("./guest.sh", dir).CombinedOutput(); err != nil {
			l.t.Fatalf("build the guest: %v\n%s", err, out)
		}
	}

	l.ok(l.Exec("bash", "-ec", `root=$1/root
		install -D -m 600 id_ed25519.pub "$root/root/.ssh/authorized_keys"
		mke2fs -q -t ext4 -d "$root" guest.disk 8G
		truncate -s 64M guest.swap && mkswap -q guest.swap
		ip tuntap add guest mode tap && ip link set guest master lab0 up
		qemu-system-x86_64 -nodefaults -no-user-config -machine q35 -accel tcg -cpu max -m 2048 -display none -daemonize -serial file:guest.log \
			-kernel "$root"/boot/vmlinuz-* -initrd "$root"/boot/initrd.img-* -append 'root=/dev/vda rw console=ttyS0 quiet mitigations=off' \
			-drive file=guest.disk,format=raw,if=virtio,cache=unsafe -drive file=guest.swap,format=raw,if=virtio \
			-netdev tap,id=lab,ifname=guest,script=no,downscript=no -device virtio-net-pci,netdev=lab,romfile= -device virtio-rng-pci`, "-", dir))
	l.check(labctl.Until(guestPatience, func() error { return l.guest("systemctl is-active swap.target").Err() }))
}
