//go:build linux

package main

import (
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"syscall"
)

const (
	shimName = "containerd-shim-runc-v2"
	// sandbox is in /run, so that it is made again after each boot.
	sandbox = "/run/k3s/containerd/io.containerd.runtime.v2.task/k8s.io/5a4db0c5"
)

// traces is what one pod, kube-proxy and flannel leave on a host, and what stays when k3s stops.
// flannel.1 is a bridge, as a lab host can't load the vxlan module.
const traces = `set -e
pod=0b1ec7ed-0000-4000-8000-000000000000
volume=/var/lib/kubelet/pods/$pod/volumes/kubernetes.io~projected/kube-api-access
mkdir -p $SANDBOX/rootfs $volume /var/lib/cni/results /var/log/pods/kube-system_double_$pod /var/log/containers $DATA/agent/containerd $DATA/agent/images
mount -t tmpfs rootfs $SANDBOX/rootfs
mount -t tmpfs tmpfs $volume
touch $volume/token /var/lib/cni/results/cbr0-5a4db0c5-eth0 /var/log/pods/kube-system_double_$pod/0.log $DATA/agent/containerd/containerd.log
cp -f $SELF $BIN/containerd-shim-runc-v2
ln -sfn $(dirname $BIN) $DATA/data/current
mkdir -p /run/netns; touch /run/netns/cni-$pod; unshare --net=/run/netns/cni-$pod true

chain() { $1 -w -t $2 -N $4; $1 -w -t $2 -A $3 -j $4; }
for tables in iptables ip6tables; do
	chain $tables filter INPUT KUBE-FIREWALL
	[ $NO_KUBE_PROXY = true ] || chain $tables nat PREROUTING KUBE-SERVICES
	[ $NO_POLICY = true ] || chain $tables filter FORWARD KUBE-ROUTER-FORWARD
done
[ $FLANNEL = true ] || exit 0

mkdir -p /run/flannel /var/lib/cni/networks/cbr0
echo FLANNEL_SUBNET=$GATEWAY >/run/flannel/subnet.env
ip link add flannel.1 type bridge
ip link add cni0 up type bridge
ip address add $GATEWAY dev cni0
ip link add veth5a4db0c5 master cni0 up type veth peer name eth0 netns cni-$pod
chain iptables nat POSTROUTING FLANNEL-POSTRTG
chain iptables filter FORWARD FLANNEL-FWD
chain iptables nat PREROUTING CNI-HOSTPORT-DNAT
`

func (k *kubelet) leaveTraces(podRange string, flannel bool) error {
	if exists(sandbox) {
		return nil
	}
	prefix, err := netip.ParsePrefix(podRange)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(k.path(binDir), 0o755); err != nil {
		return err
	}
	script := exec.Command("sh", "-c", traces)
	script.Env = append(os.Environ(), "SANDBOX="+sandbox, "DATA="+k.path(""), "BIN="+k.path(binDir), fmt.Sprintf("SELF=/proc/%d/exe", os.Getpid()),
		fmt.Sprint("GATEWAY=", netip.PrefixFrom(nth(prefix, 1), prefix.Bits())), fmt.Sprint("FLANNEL=", flannel),
		fmt.Sprint("NO_KUBE_PROXY=", k.cluster.DisableKubeProxy), "NO_POLICY="+k.cluster.Critical["disable-network-policy"])
	if out, err := script.CombinedOutput(); err != nil {
		return fmt.Errorf("the double could not leave its traces: %w: %s", err, out)
	}
	shim := exec.Command(k.path(binDir+"/"+shimName), "-namespace", "k8s.io", "-id", "5a4db0c5", "-address", "/run/k3s/containerd/containerd.sock")
	shim.Dir, shim.SysProcAttr = sandbox, &syscall.SysProcAttr{Setsid: true}
	return shim.Start()
}

// runShim starts a container that would outlive it.
func runShim() error {
	return (&exec.Cmd{Path: "/bin/sleep", Args: []string{"/pause", "infinity"}, Dir: "rootfs"}).Run()
}
