# A cluster with no IPv4. For a registry that has no IPv6, the machines need a mirror, a proxy or NAT64.
apiVersion: slipway.dev/v1
kind: Cluster
name: home
kubernetes: {version: "1.34.3"}
endpoint: {address: "2001:db8::100"}
network:
  pods: ["fd00:10:244::/56"]
  services: ["fd00:10:96::/112"]
ssh: {user: ubuntu}
machines:
  - {name: cp1, role: control-plane, address: "2001:db8::11"}
  - {name: cp2, role: control-plane, address: "2001:db8::12"}
  - {name: cp3, role: control-plane, address: "2001:db8::13"}
  - {name: w1, role: worker, address: "2001:db8::21"}
  - {name: w2, role: worker, address: "2001:db8::22"}
