# k3s on Raspberry Pis with a 64-bit system. Where the memory cgroup is off, apply turns it on in
# cmdline.txt and restarts the machine.
apiVersion: slipway.dev/v1
kind: Cluster
name: pis
kubernetes: {distribution: k3s, version: "1.34.3+k3s1"}
k3s:
  datastore: sqlite # etcd wears out an SD card
  disable: [metrics-server]
host: {timezone: Europe/London}
ssh: {user: pi}
machines:
  - {name: pi1, role: control-plane, address: 192.0.2.11}
  - {name: pi2, role: worker, address: 192.0.2.12}
  - {name: pi3, role: worker, address: 192.0.2.13}
