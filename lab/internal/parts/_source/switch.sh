#!/usr/bin/env bash
# Makes a guest that acts as a switch: switch.sh TREE BUSYBOX OUT
# It works in the current folder. VLAN comes from the environment.
set -euo pipefail
kernel=$(basename "$1"/boot/vmlinuz-*)
cp "$1/boot/$kernel" "$3/kernel"

mkdir -p root/{bin,dev,sys,modules}
cp "$2" root/bin/busybox
n=10
chroot "$1" modprobe --set-version "${kernel#vmlinuz-}" --show-depends --all virtio_pci virtio_net bonding 8021q bridge |
	awk '$1 == "insmod" && !seen[$2]++ { print $2 }' |
	while read -r module; do
		n=$((n + 1))
		xz --decompress --stdout "$1$module" >root/modules/$n.ko
	done

cat >root/init <<END
#!/bin/busybox sh
set -e
/bin/busybox --install -s /bin
mount -t sysfs sysfs /sys
for module in /modules/*; do insmod \$module; done
cd /sys/class/net/bond0/bonding
echo 802.3ad >mode
echo fast >lacp_rate
echo 100 >miimon
echo +eth1 >slaves
echo +eth2 >slaves
ip link add link bond0 name tagged type vlan id $VLAN
brctl addbr bridge
brctl addif bridge eth0
brctl addif bridge tagged
for link in eth0 bond0 tagged bridge; do ip link set \$link up; done
echo "The switch is ready."
while sleep 2; do
	now="Ports in the bond: \$(cat ad_num_ports), with the partner \$(cat ad_partner_mac)"
	[ "\$now" = "\$before" ] || echo "\$now"
	before=\$now
done
END
chmod +x root/init
(cd root && find . | "$2" cpio -o -H newc) >"$3/initramfs"
