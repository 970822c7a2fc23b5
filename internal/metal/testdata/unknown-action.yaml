version: "0.1"
name: partition
tasks:
  - name: install
    worker: "{{.device_1}}"
    actions:
      - {name: partition, image: "quay.io/tinkerbell/actions/rootio:latest", timeout: 60}
