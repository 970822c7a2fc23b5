name: CI

on:
  push:
    branches: [main]
  pull_request:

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
