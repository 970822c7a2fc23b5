#!/usr/bin/env bash
# The benchmark's peer: the same cluster, made the way kubeadm's guide makes one. Hosts are prepared
# and pull their images in parallel, then cp1 runs init, then the others join in turn.
#
# Where it could do less than Slipway, it does: the API address is fixed on cp1, pod routes are
# static, and nothing is checked or flushed to disk. It gets the same quick key type.
set -euo pipefail

hosts=(10.77.0.11 10.77.0.12 10.77.0.13 10.77.0.21)
pinned() { sed -nE "s/.*$1: \"([^\"]+)\".*/\1/p" cluster.yaml; }
kubernetes=$(pinned version)

on() { ssh -F none -i id_ed25519 -o UserKnownHostsFile=known_hosts "root@$1" "${@:2}"; }

prepare() {
	on "${hosts[$1]}" bash -s "$1" "$kubernetes" "$(pinned containerd)" "$(pinned runc)" "$(pinned cniPlugins)" "${hosts[@]}" <<'END'
set -euo pipefail
index=$1 kubernetes=$2 containerd=$3 runc=$4 cni=$5 hosts=("${@:6}")
arch=$(dpkg --print-architecture)
mirror=http://10.77.0.1:8080
cd "$(mktemp -d)"

# fetch URL SUMS downloads a file and checks it.
fetch() {
	curl -fsS -O "$mirror/$1"
	curl -fsS "$mirror/$2" | grep -F "$(sha256sum <"${1##*/}" | cut -d' ' -f1)" >/dev/null
}

file=github.com/containerd/containerd/releases/download/v$containerd/containerd-static-$containerd-linux-$arch.tar.gz
fetch "$file" "$file.sha256sum"
tar -C /usr/local -xzf "${file##*/}"
file=github.com/opencontainers/runc/releases/download/v$runc/runc
fetch "$file.$arch" "$file.sha256sum"
chmod +x "runc.$arch" && mv "runc.$arch" /usr/local/bin/runc
file=github.com/containernetworking/plugins/releases/download/v$cni/cni-plugins-linux-$arch-v$cni.tgz
fetch "$file" "$file.sha256"
mkdir -p /opt/cni/bin && tar -C /opt/cni/bin -xzf "${file##*/}"
programs=(kubeadm kubelet)
((index == 3)) || programs+=(kubectl)
for program in "${programs[@]}"; do
	file=dl.k8s.io/release/v$kubernetes/bin/linux/$arch/$program
	fetch "$file" "$file.sha256"
	chmod +x "$program" && mv "$program" /usr/local/bin/
done

sysctl -qw net.ipv4.ip_forward=1
images=$(kubeadm config images list --kubernetes-version "$kubernetes")
mkdir -p /etc/containerd/certs.d/registry.k8s.io /etc/cni/net.d
echo '[host."http://10.77.0.1:5000"]' >/etc/containerd/certs.d/registry.k8s.io/hosts.toml
cat >/etc/containerd/config.toml <<EOF
version = 3
[plugins."io.containerd.cri.v1.images"]
pinned_images.sandbox = "$(grep pause <<<"$images")"
registry.config_path = "/etc/containerd/certs.d"
[plugins."io.containerd.cri.v1.runtime"]
restrict_oom_score_adj = true
containerd.runtimes.runc.runtime_type = "io.containerd.runc.v2"
containerd.runtimes.runc.options.SystemdCgroup = true
EOF
cat >/etc/systemd/system/containerd.service <<EOF
[Service]
Type=notify
ExecStart=/usr/local/bin/containerd
Delegate=yes
KillMode=process
[Install]
WantedBy=multi-user.target
EOF
cat >/etc/systemd/system/kubelet.service <<'EOF'
[Service]
EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env
ExecStart=/usr/local/bin/kubelet --bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf --kubeconfig=/etc/kubernetes/kubelet.conf --config=/var/lib/kubelet/config.yaml $KUBELET_KUBEADM_ARGS
Restart=always
[Install]
WantedBy=multi-user.target
EOF

cat >/etc/cni/net.d/10-bridge.conflist <<EOF
{"cniVersion": "1.0.0", "name": "bridge", "plugins": [
  {"type": "bridge", "isDefaultGateway": true, "ipMasq": true, "ipam": {"type": "host-local", "subnet": "10.244.$index.0/24"}}]}
EOF
for other in "${!hosts[@]}"; do
	((other == index)) || ip route add "10.244.$other.0/24" via "${hosts[other]}"
done
systemctl enable --quiet containerd kubelet
systemctl start containerd

if ((index < 3)); then
	kubeadm config images pull --kubernetes-version "$kubernetes"
else
	grep -E 'pause|kube-proxy' <<<"$images" | xargs -n 1 ctr --namespace k8s.io images pull --hosts-dir /etc/containerd/certs.d >/dev/null
fi
END
}

pids=()
for index in "${!hosts[@]}"; do
	prepare "$index" &
	pids+=($!)
done
for pid in "${pids[@]}"; do wait "$pid"; done

key=$(head -c 32 /dev/urandom | sha256sum | cut -d' ' -f1)
on "${hosts[0]}" "cat >kubeadm.yaml && ip address add 10.77.0.100/32 dev eth0 && kubeadm init --config kubeadm.yaml --upload-certs" <<END
apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
localAPIEndpoint: {advertiseAddress: ${hosts[0]}}
certificateKey: "$key"
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: v$kubernetes
controlPlaneEndpoint: 10.77.0.100:6443
encryptionAlgorithm: ECDSA-P256
networking: {podSubnet: 10.244.0.0/16}
---
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
imageGCHighThresholdPercent: 100
evictionHard: {memory.available: 0%, nodefs.available: 0%, nodefs.inodesFree: 0%, imagefs.available: 0%, imagefs.inodesFree: 0%}
---
apiVersion: kubeproxy.config.k8s.io/v1alpha1
kind: KubeProxyConfiguration
conntrack: {maxPerCore: 0}
END

join=$(on "${hosts[0]}" kubeadm token create --print-join-command)
on "${hosts[1]}" "$join --control-plane --certificate-key $key"
on "${hosts[2]}" "$join --control-plane --certificate-key $key"
on "${hosts[3]}" "$join"
on "${hosts[0]}" cat /etc/kubernetes/admin.conf >kubeconfig
