version: "0.1"
name: debian
global_timeout: 1800
tasks:
  - name: install
    worker: "{{ .device_1 }}"
    volumes:
      - /dev:/dev
    environment:
      FS_TYPE: ext4
      REGISTRY_USERNAME: robot
      REGISTRY_PASSWORD: secret
    actions:
      - name: image
        image: quay.io/tinkerbell/actions/oci2disk:latest
        timeout: 600
        environment:
          DEST_DISK: {{ index .Hardware.Disks 0 }}
          IMG_URL: registry.test/os/debian@sha256:{{ sha256sum "image" }}
          COMPRESSED: true
      - name: tools
        image: 127.0.0.1:5000/embedded/archive2disk
        environment:
          DEST_DISK: {{ formatPartition (index .Hardware.Disks 0) 1 }}
          DEST_PATH: /opt/
          ARCHIVE_URL: https://files.test/tools.tgz
          ARCHIVE_TYPE: targz
          TARFILE_CHECKSUM: sha512:{{ sha512sum "tools" }}
      - name: greeting
        image: writefile:v1.0.0
        timeout: 90
        environment:
          DEST_DISK: {{ formatPartition (index .Hardware.Disks 0) 1 }}
          DEST_PATH: /etc/motd
          CONTENTS: |
            Grüße from {{ .hardware.metadata.name }}
            in {{ .site }}
          UID: 1000
          GID: 010
          MODE: 0640
          DIRMODE: 2775
      - name: packages
        image: cexec@sha256:{{ sha256sum "cexec" }}
        environment:
          BLOCK_DEVICE: {{ formatPartition (index .Hardware.Disks 0) 12 }}
          FS_TYPE: xfs
          CHROOT: y
          UPDATE_RESOLV_CONF: true
          DEFAULT_INTERPRETER: /bin/sh -c
          CMD_LINE: apt-get update && apt-get install -y nginx=$VERSION
          VERSION: 1.20
      - name: start
        image: ghcr.io/jacobweinstock/waitdaemon:latest
        pid: host
        environment:
          IMAGE: quay.io/tinkerbell/actions/kexec:latest
          WAIT_SECONDS: 5
          BLOCK_DEVICE: {{ formatPartition (index .Hardware.Disks 0) 1 }}
          KERNEL_PATH: boot/vmlinuz
          INITRD_PATH: /boot/initrd.img
          CMD_LINE: root=LABEL=root ro
