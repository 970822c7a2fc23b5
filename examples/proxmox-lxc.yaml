# k3s in privileged LXC containers. Slipway logs in to Proxmox too, and lifts their confinement there,
# so treat root in a container as root on its host.
apiVersion: slipway.dev/v1
kind: Cluster
name: lxc
kubernetes: {distribution: k3s, version: "1.34.3+k3s1"}
host:
  proxmox:
    hosts: [192.0.2.2, root@192.0.2.3] # each container is looked for on all of them
ssh: {user: root}
machines:
  - {name: cp1, role: control-plane, address: 192.0.2.11, host: {proxmox: {id: 200}}}
  - {name: w1, role: worker, address: 192.0.2.21, host: {proxmox: {id: 201}}}
  - {name: w2, role: worker, address: 192.0.2.22} # found by its host name
