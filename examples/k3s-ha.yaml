# What k3s-ansible's sample inventory builds: three servers with etcd, kube-vip for the API, and MetalLB.
# docs/from-k3s-ansible.md has the field for each of its variables.
apiVersion: slipway.dev/v1
kind: Cluster
name: home
kubernetes: {distribution: k3s, version: "1.34.3+k3s1"}
endpoint:
  address: 192.0.2.100
  vip: kube-vip
loadBalancer:
  provider: metallb # so k3s's servicelb is left out
  pools:
    - addresses: [192.0.2.200-192.0.2.220]
k3s:
  token: {env: K3S_TOKEN} # leave it out for a random one
  disable: [traefik]
  serverArgs:
    secrets-encryption: true
    etcd-snapshot-retention: 10
host: {timezone: Europe/Berlin}
ssh: {user: ubuntu}
machines:
  - {name: cp1, role: control-plane, address: 192.0.2.11}
  - {name: cp2, role: control-plane, address: 192.0.2.12}
  - {name: cp3, role: control-plane, address: 192.0.2.13}
  - {name: w1, role: worker, address: 192.0.2.21}
  - {name: w2, role: worker, address: 192.0.2.22}
