version: "0.1"
name: image
tasks:
  - name: install
    worker: "{{.device_1}}"
    actions:
      - {name: write the image, image: image2disk, timeout: 600, environment: {DEST_DISK: "{{ index .Hardware.Disks 0 }}"}}
