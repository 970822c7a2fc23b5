# k3s on one machine, with its own flannel, Traefik and servicelb.
apiVersion: slipway.dev/v1
kind: Cluster
name: home
kubernetes: {distribution: k3s, version: "1.34.3+k3s1"}
k3s:
  datastore: sqlite # lighter than etcd, but no second control plane can ever join
ssh: {user: ubuntu}
machines:
  - {name: one, role: control-plane, address: 192.0.2.11}
