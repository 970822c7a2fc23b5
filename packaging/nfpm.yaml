# scripts/dist runs nfpm in a folder that has this one's files, and the prefix as usr/.
name: slipway
arch: ${PACKAGE_ARCH}
version: ${PACKAGE_VERSION}
section: admin
maintainer: The Slipway project
homepage: https://slipway.dev
license: Apache-2.0
description: |-
  Take machines to a highly available Kubernetes cluster
  Slipway takes powered-off servers, SSH hosts and cloud VMs to a cluster from
  one file, and then upgrades, repairs, backs up and restores it.
recommends: [ca-certificates]
contents:
  - {src: usr/bin/slipway, dst: /usr/bin/slipway}
  - {src: usr/libexec/slipway, dst: /usr/libexec/slipway, type: tree}
  - {src: usr/share/doc/slipway, dst: /usr/share/doc/slipway, type: tree}
  - {src: usr/share/doc/slipway/LICENSE, dst: /usr/share/doc/slipway/copyright, packager: deb}
  - {src: usr/share/man/man1/*, dst: /usr/share/man/man1/}
  - {src: usr/share/bash-completion/completions/slipway, dst: /usr/share/bash-completion/completions/slipway}
  - {src: usr/share/fish/vendor_completions.d/slipway.fish, dst: /usr/share/fish/vendor_completions.d/slipway.fish}
  - {src: usr/share/zsh/site-functions/_slipway, dst: /usr/share/zsh/vendor-completions/_slipway, packager: deb}
  - {src: usr/share/zsh/site-functions/_slipway, dst: /usr/share/zsh/site-functions/_slipway, packager: rpm}
  - {src: slipway-serve.service, dst: /usr/lib/systemd/system/slipway-serve.service}
  - {dst: /var/lib/slipway-serve, type: dir, file_info: {mode: 0700}}
scripts: {postinstall: installed.sh, preremove: removing.sh}
# dpkg reads no zstd before Debian 12.
deb: {compression: gzip}
rpm: {compression: zstd}
