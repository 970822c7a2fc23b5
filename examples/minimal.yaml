# One machine is both the control plane and where pods run. The API is at its own address.
apiVersion: slipway.dev/v1
kind: Cluster
name: home
kubernetes: {version: "1.34.3"}
ssh: {user: ubuntu}
machines:
  - {name: one, role: control-plane, address: 192.0.2.11}
