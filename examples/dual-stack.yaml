# IPv4 and IPv6 for pods and Services. The first family is the one that a Service gets unless it asks.
# The families can't change later.
apiVersion: slipway.dev/v1
kind: Cluster
name: home
kubernetes: {version: "1.34.3"}
network:
  pods: [10.244.0.0/16, "fd00:10:244::/56"] # services follows, with a range of each family
loadBalancer:
  provider: metallb
  pools:
    - addresses: [192.0.2.200-192.0.2.220, "2001:db8::200-2001:db8::220"]
ssh: {user: ubuntu}
machines:
  - {name: cp1, role: control-plane, address: 192.0.2.11, nodeIPs: [192.0.2.11, "2001:db8::11"]}
  - {name: w1, role: worker, address: 192.0.2.21, nodeIPs: [192.0.2.21, "2001:db8::21"]}
