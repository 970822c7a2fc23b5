# Machines on several networks, behind a TCP balancer of your own that forwards
# api.example.com:443 to port 6443 of each control plane.
apiVersion: slipway.dev/v1
kind: Cluster
name: office
kubernetes: {version: "1.34.3"}
endpoint:
  address: api.example.com
  port: 443
  vip: none
network:
  cni: flannel # direct needs one layer-2 segment
ssh: {user: admin}
machines:
  - {name: cp1, role: control-plane, address: 192.0.2.11}
  - {name: cp2, role: control-plane, address: 198.51.100.11}
  - {name: cp3, role: control-plane, address: 203.0.113.11}
  - {name: w1, role: worker, address: 192.0.2.21}
  - {name: w2, role: worker, address: 198.51.100.21}
