# kube-vip holds the API's address and those of Services, and announces them by ARP.
apiVersion: slipway.dev/v1
kind: Cluster
name: home
kubernetes: {version: "1.34.3"}
endpoint:
  address: 192.0.2.100
  vip: kube-vip
network: {cni: flannel}
loadBalancer:
  provider: kube-vip
  pools:
    - {name: default, addresses: [192.0.2.200-192.0.2.220]}
    - {name: ingress, addresses: [192.0.2.230], namespaces: [ingress]}
ssh: {user: ubuntu}
machines:
  - {name: cp1, role: control-plane, address: 192.0.2.11}
  - {name: cp2, role: control-plane, address: 192.0.2.12}
  - {name: cp3, role: control-plane, address: 192.0.2.13}
  - {name: w1, role: worker, address: 192.0.2.21}
  - {name: w2, role: worker, address: 192.0.2.22}
