#!/usr/bin/env bash
# Turns a tree into a cloud image that is laid out as Debian's are: image.sh TREE OUT.zst
# It works in the current folder. SUITE, APT_SOURCE and GREETING come from the environment.
set -euo pipefail
cp --archive --link "$1" root
kernel=$(basename root/boot/vmlinuz-*)
version=${kernel#vmlinuz-}
root_uuid=5119a700-0000-4000-8000-000000000001

# The copy's files are links to the tree's, so they are replaced and never edited.
put() { mkdir -p "root/${1%/*}" && rm -f "root/$1" && cat >"root/$1"; }

rm -rf root/etc/ssh/ssh_host_* root/etc/apt/sources.list.d/* root/etc/resolv.conf root/var/lib/dbus/machine-id
ln -s ../run/systemd/resolve/stub-resolv.conf root/etc/resolv.conf
mkdir -p root/boot/efi
put etc/machine-id </dev/null
put etc/hostname <<<localhost
put etc/hosts <<<$'127.0.0.1 localhost\n::1 localhost'
put etc/locale.conf <<<LANG=C.UTF-8
put etc/apt/sources.list <<<"deb [trusted=yes] $APT_SOURCE $SUITE/"
put etc/cloud/cloud.cfg.d/90_dpkg.cfg <<<'datasource_list: [NoCloud, None]'
put etc/fstab <<END
UUID=$root_uuid / ext4 rw,errors=remount-ro 0 1
LABEL=ESP /boot/efi vfat defaults,nofail,umask=077 0 0
END
put boot/grub/grub.cfg <<END
serial --unit=0 --speed=115200
terminal_output serial
set timeout=0
menuentry 'Debian GNU/Linux' {
	echo '$GREETING'
	linux /boot/$kernel root=UUID=$root_uuid ro console=ttyS0,115200 quiet mitigations=off norandmaps no_timer_check cryptomgr.notests systemd.default_timeout_start_sec=900 systemd.default_device_timeout_sec=900
	initrd /boot/initrd.img-$version
}
END

grub() {
	chroot root grub-mkimage --format "$1" --prefix '(,gpt1)/boot/grub' "${@:2}" part_gpt ext2 normal linux echo serial terminal
}
grub i386-pc biosdisk >core.img
grub x86_64-efi >grubx64.efi

# In sectors. The root is last, so that it can grow.
bios=2048 esp=4096 root=20480
root_mib=$(($(du --summarize --block-size=1M root | cut -f1) * 11 / 10 + 48))
truncate --size $((root / 2048 + root_mib + 1))M disk
sfdisk --quiet disk <<END
label: gpt
disk14: start=$bios, size=$((esp - bios)), type=21686148-6449-6E6F-744E-656564454649
disk15: start=$esp, size=$((root - esp)), type=uefi
disk1: start=$root, size=${root_mib}MiB, type=4F68BCE3-E8CD-4DB1-96E7-FBCAF984B709
END
# The type "default" keeps the blocks and inodes of a big file system, which this one is to become.
mke2fs -q -t ext4 -T default -b 4096 -i 16384 -J size=16 -U $root_uuid -E offset=$((root * 512)),nodiscard -d root disk ${root_mib}M

mkfs.vfat -C -n ESP esp.img $(((root - esp) / 2)) >/dev/null
mmd -i esp.img ::EFI ::EFI/BOOT ::EFI/debian
mcopy -i esp.img grubx64.efi ::EFI/BOOT/BOOTX64.EFI
mcopy -i esp.img grubx64.efi ::EFI/debian/grubx64.efi

write_at() { dd of=disk bs=64K seek="$1" oflag=seek_bytes conv=notrunc status=none; }
sector_number() { printf %b "$(printf '\\x%02x\\x%02x' $(($1 & 255)) $(($1 >> 8)))"; }
write_at $((esp * 512)) <esp.img
# What grub-bios-setup does, which needs a block device: each stage is told where the next one is.
head --bytes 440 root/usr/lib/grub/i386-pc/boot.img | write_at 0
write_at $((bios * 512)) <core.img
sector_number $bios | write_at $((0x5c))
sector_number $((bios + 1)) | write_at $((bios * 512 + 0x1f4))

mkdir -p "${2%/*}"
zstd --quiet -T0 disk -o "$2"
