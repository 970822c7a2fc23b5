# Calico's eBPF dataplane, which also routes Services, so no kube-proxy is installed.
apiVersion: slipway.dev/v1
kind: Cluster
name: home
kubernetes: {version: "1.34.3"}
endpoint: {address: 192.0.2.100}
network:
  pods: [10.52.0.0/16]
  cni:
    provider: calico
    dataplane: ebpf
    pool: {encapsulation: VXLAN, blockSize: 25}
ssh: {user: ubuntu}
machines:
  - {name: cp1, role: control-plane, address: 192.0.2.11}
  - {name: cp2, role: control-plane, address: 192.0.2.12}
  - {name: cp3, role: control-plane, address: 192.0.2.13}
  - {name: w1, role: worker, address: 192.0.2.21}
  - {name: w2, role: worker, address: 192.0.2.22}
