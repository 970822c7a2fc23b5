#!/usr/bin/env bash
# Builds a Debian root file system with its own kernel, for TestGuest: guest.sh DIR
set -euo pipefail
dir=$1
rm -rf "$dir.new"
mkdir -p "$dir.new"
root=$dir.new/root

mmdebstrap --quiet --variant=minbase trixie "$root" \
	--include=linux-image-cloud-amd64,systemd-sysv,systemd-resolved,udev,dbus,openssh-server,ca-certificates,iproute2,iptables,nftables,procps
echo guest >"$root/etc/hostname"
echo '/dev/vdb none swap defaults 0 0' >"$root/etc/fstab"
printf '[Match]\nType=ether\nKind=!*\n[Network]\nAddress=10.77.0.50/24\nGateway=10.77.0.1\nDNS=10.77.0.1\n' >"$root/etc/systemd/network/lab.network"
chroot "$root" systemctl --quiet enable systemd-networkd
chroot "$root" systemd-machine-id-setup
mv "$dir.new" "$dir"
