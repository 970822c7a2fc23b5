//go:build e2e

package e2e

import (
	"testing"

	"slipway.dev/slipway/e2e/labctl"
)

func shrink(l lab) {
	l.ok(l.Slipway("reset", "cp4", "w2", "--yes"))
	l.equal("the nodes", l.kubectl("get", "nodes", "-o", "jsonpath={.items[*].metadata.name}"), "cp1 cp2 cp3 w1")
	l.contains(l.Slipway("reset", "cp4", "w2", "--yes").Stderr, "Nothing to do")
	for _, name := range []string{"cp4", "w2"} {
		l.unlist(name)
		l.ok(l.Control("power", name, "off"))
	}
	l.healthy(3)
	l.equal("w1's pod routes", l.sh("w1", "ip route show proto 83 | wc -l"), "3")
}

func resetKeepsQuorum(l lab) {
	before := l.daemons("cp1", "cp2")
	l.refused(l.Slipway("reset", "cp1", "cp2", "cp3", "--yes"), "quorum", "--cluster lab")
	l.refused(l.Slipway("reset", "--cluster", "other", "--yes"), `"lab"`)
	l.refused(l.Slipway("reset", "w1"), "--yes")
	l.unchanged(before, l.daemons("cp1", "cp2"))

	l.ok(l.Control("power", "cp3", "off"))
	l.eventually(l.takesWrites)
	l.refused(l.Slipway("reset", "cp2", "--yes"), "quorum")
	l.ok(l.Control("power", "cp3", "on"))
	l.healthy(3)
}

func resetAll(l lab, bare map[string][]string) {
	boots := l.onEach(fourHosts, "ps -o lstart= 1")
	l.ok(l.Slipway("reset", "--cluster", "lab", "--yes"))
	l.unchanged(bare, l.footprint(fourHosts...))
	l.unchanged(boots, l.onEach(fourHosts, "ps -o lstart= 1"))
	if holders := l.Holders(labctl.APIAddress, controlPlanes...); len(holders) > 0 {
		l.t.Errorf("%v still has the API address", holders)
	}
}

const localVolume = `
apiVersion: v1
kind: PersistentVolume
metadata: {name: photos}
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  local: {path: /var/lib/kubelet/volumes/photos}
  nodeAffinity:
    required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [cp1]}]}]}
`

// mounts stands in for a CSI volume with a mount inside it, a disk of the user's in a folder that
// reset empties, and two mounts whose server never answers.
const mounts = `set -e
	mkdir -p /srv/ceph/inner /srv/disk /var/lib/kubelet/volumes/photos /var/lib/kubelet/plugins/csi/{live,dead} /var/lib/containerd/{disk,dead}
	mount -t tmpfs inner /srv/ceph/inner
	for dir in /srv/ceph /srv/ceph/inner /srv/disk /var/lib/kubelet/volumes/photos; do echo precious >$dir/data; done
	mount --rbind /srv/ceph /var/lib/kubelet/plugins/csi/live
	mount --bind /srv/disk /var/lib/containerd/disk
	for dir in /var/lib/kubelet/plugins/csi/dead /var/lib/containerd/dead; do
		exec 3<>/dev/fuse
		mount -i -t fuse -o fd=3,rootmode=40000,user_id=0,group_id=0 dead $dir
		setsid -f sleep 600 </dev/null >/dev/null 2>&1
		exec 3>&-
		if timeout -s KILL 1 stat -f $dir; then exit 1; fi
	done`

// TestResetKeepsData also covers the smallest cluster: one machine, with no endpoint.
func TestResetKeepsData(t *testing.T) {
	l := up(t, "--control-planes", "1", "--workers", "0")
	l.edit("endpoint: {address: 10.77.0.100}\n", "host: {packages: [hello], files: [{path: /etc/motd, content: ours}]}\n")
	l.sh("cp1", `mkdir -p /etc/kubernetes; echo precious >/etc/kubernetes/notes; echo theirs >/etc/motd
		iptables -A INPUT -p tcp --dport 9 -m comment --comment "not -j KUBE-SERVICES" -j DROP`)

	l.apply()
	l.equal("hello and the user's file", l.sh("cp1", "hello -g hi; cat /etc/motd"), "hi\nours")
	l.equal("taints with no worker", l.kubectl("get", "node", "cp1", "-o", "jsonpath={.spec.taints}"), "")
	l.servesAcross("cp1", "cp1")
	l.write("volume.yaml", localVolume)
	l.kubectl("apply", "-f", "volume.yaml")
	l.sh("cp1", "bash <<'END'\n"+mounts+"\nEND")

	r := l.Slipway("reset", "--cluster", "lab", "--yes")
	l.ok(r)
	l.contains(r.Stderr, "kept the volume data in /var/lib/kubelet/volumes/photos (PersistentVolume photos)", "kept /var/lib/containerd/disk", "kept /var/lib/containerd/dead")
	for _, file := range []string{"/srv/ceph/data", "/srv/ceph/inner/data", "/var/lib/containerd/disk/data", "/var/lib/kubelet/volumes/photos/data", "/etc/kubernetes/notes"} {
		l.equal(file, l.sh("cp1", "cat "+file), "precious")
	}
	l.equal("what is left", l.sh("cp1", "ls -A /var/lib/kubelet; cat /etc/motd; command -v hello; iptables -S INPUT | wc -l"), "volumes\ntheirs\n2")

	l.sh("cp1", "umount -lc /var/lib/containerd/dead; mkdir /opt/local-path-provisioner; echo old >/opt/local-path-provisioner/data")
	l.apply()
	l.contains(l.Slipway("reset", "--cluster", "lab", "--yes", "--delete-volume-data").Stderr, "delete the volume data in /opt/local-path-provisioner")
	l.sh("cp1", "! test -e /opt/local-path-provisioner && test -e /var/lib/kubelet/volumes/photos/data")
}
