apiVersion: slipway.dev/v1
kind: Cluster
name: six
kubernetes: {version: "1.34.3"}
endpoint: {address: "2001:db8::100"}
network: {pods: ["fd00:1::/56"], services: ["fd00:2::/112"]}
machines:
  - {name: cp1, role: control-plane, address: "2001:db8::11"}
