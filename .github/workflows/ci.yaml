name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      # The lab makes namespaces and mounts, and its hosts can't load kernel modules themselves.
      - run: sudo modprobe --all br_netfilter overlay fuse nf_conntrack
      - run: sudo env "PATH=$PATH" bash .ci/run

  # k3s, kube-vip, flannel, Calico and Cilium themselves, from their own releases and registries.
  upstream:
    if: github.event_name != 'pull_request'
    runs-on: ubuntu-24.04
    timeout-minutes: 180
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - run: >-
          sudo modprobe --all br_netfilter overlay nf_conntrack vxlan geneve ipip ip_set xt_set
          xt_socket xt_TPROXY xt_mark xt_CT cls_bpf sch_ingress
      - run: sudo env "PATH=$PATH" bash -ec '. scripts/go.sh; install_go; make e2e-upstream'
