# Three control planes survive the loss of one. Slipway keeps the API's address on one that is alive.
apiVersion: slipway.dev/v1
kind: Cluster
name: home
kubernetes: {version: "1.34.3"}
endpoint:
  address: 192.0.2.100 # a free address on the machines' network, outside its DHCP range
ssh: {user: ubuntu}
machines:
  - {name: cp1, role: control-plane, address: 192.0.2.11}
  - {name: cp2, role: control-plane, address: 192.0.2.12}
  - {name: cp3, role: control-plane, address: 192.0.2.13}
  - {name: w1, role: worker, address: 192.0.2.21}
  - {name: w2, role: worker, address: 192.0.2.22}
