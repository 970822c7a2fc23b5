# Cilium in place of kube-proxy. It announces Services' addresses and the pod ranges to a router.
apiVersion: slipway.dev/v1
kind: Cluster
name: home
kubernetes: {distribution: k3s, version: "1.34.3+k3s1"}
endpoint: {address: 192.0.2.100}
network:
  cni:
    provider: cilium
    routing: native # the machines share one layer-2 segment
    kubeProxyReplacement: true
    bpfMasquerade: true
    loadBalancerAlgorithm: maglev
    loadBalancerMode: hybrid
    hubble: true
loadBalancer:
  provider: cilium
  exportPodRanges: true
  pools:
    - addresses: [198.51.100.0/24] # routed, so it needn't be on the machines' network
  bgp:
    asn: 64513
    peers:
      - {address: 192.0.2.1, asn: 64512, password: {env: BGP_PASSWORD}}
ssh: {user: ubuntu}
machines:
  - {name: cp1, role: control-plane, address: 192.0.2.11}
  - {name: cp2, role: control-plane, address: 192.0.2.12}
  - {name: cp3, role: control-plane, address: 192.0.2.13}
  - {name: w1, role: worker, address: 192.0.2.21}
  - {name: w2, role: worker, address: 192.0.2.22}
