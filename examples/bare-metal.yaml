# Powered-off servers that Slipway installs, beside one host that already answers SSH.
apiVersion: slipway.dev/v1
kind: Cluster
name: rack

kubernetes:
  version: "1.34.3"

endpoint:
  address: 192.0.2.100

boot:
  address: 192.0.2.2 # this workstation, on the servers' network
  mode: dhcp # or proxy, if the network has a DHCP server; or iso

ssh:
  user: deploy # created on installed machines, with your SSH keys and sudo

network:
  gateway: 192.0.2.1
  nameservers: [192.0.2.53]

# A stock cloud image. Put in its URL, and the checksum that is published beside it.
image:
  url: https://images.example.com/debian-13-generic-amd64.qcow2
  sha256: 0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef

bmc:
  username: admin
  password: {env: BMC_PASSWORD}

install:
  ntp: [ntp.example.com]

groups:
  control:
    role: control-plane
    provision: install
    disk: {minSize: 200GB, maxSize: 1TB} # exactly one disk must match
    bmc: {ca: pki/bmc-ca.pem}
  storage:
    role: worker
    provision: install
    boot:
      kernelArgs: ["console=ttyS1,115200"]
    network:
      mtu: 9000
      bond: {mode: 802.3ad, lacpRate: fast, hashPolicy: layer3+4}

machines:
  - {name: cp1, group: control, address: 192.0.2.11/24, mac: "00:00:5e:00:53:11", bmc: "redfish://198.51.100.11"}
  - {name: cp2, group: control, address: 192.0.2.12/24, mac: "00:00:5e:00:53:12", bmc: "redfish://198.51.100.12"}
  - {name: cp3, group: control, address: 192.0.2.13/24, mac: "00:00:5e:00:53:13", bmc: "redfish://198.51.100.13"}

  # Two ports in a bond, with a VLAN for storage traffic.
  - name: store1
    group: storage
    address: 192.0.2.31/24
    mac: "00:00:5e:00:53:31"
    disk: {serial: S4EVNX0N123456}
    bmc: {url: "ipmi://198.51.100.31"}
    network:
      bond:
        members: ["00:00:5e:00:53:31", "00:00:5e:00:53:32"]
      interfaces:
        - {vlan: 30, addresses: [203.0.113.31/24]}

  # No BMC: Slipway asks you to switch it on, and installs on its only disk.
  - {name: w1, role: worker, provision: install, address: 192.0.2.21/24, mac: "00:00:5e:00:53:21"}

  # Already running. Slipway logs in, and leaves its disk and network as they are.
  - {name: w2, role: worker, address: 192.0.2.22}
