#!/bin/sh
# Written by Slipway. cloud-init runs this once, before sshd starts, to put the files beside it in place.
# One part that fails doesn't stop the others.
here=$(dirname "$0")
root=${here%/etc/cloud/slipway}
status=0
umask 022

# rewrite FILE COMMAND... replaces FILE's text with the output, and keeps its mode and label.
rewrite() {
	target=$1
	shift
	text=$("$@") && printf '%s\n' "$text" >"$target"
}

sshd_settings() {
	config=$root/etc/ssh/sshd_config
	# sshd takes the first value that it reads. Before OpenSSH 8.2 it has no drop-ins.
	if [ -f "$config" ] && ! grep -qi '^ *Include.*sshd_config\.d/' "$config"; then
		rewrite "$config" cat "$here/sshd.conf" "$config"
	else
		mkdir -p "$config.d" && cat "$here/sshd.conf" >"$config.d/00-slipway.conf"
	fi || return

	port=$(sed -n 's/^Port //p' "$here/sshd.conf")
	[ -n "$port" ] || return 0
	# Where systemd listens for sshd, a generator reads the port from sshd's configuration.
	if systemctl --quiet is-enabled ssh.socket 2>/dev/null; then
		systemctl daemon-reload && systemctl --no-block try-restart ssh.socket || return
	fi
	if selinuxenabled 2>/dev/null; then
		semanage port -a -t ssh_port_t -p tcp "$port" || semanage port -m -t ssh_port_t -p tcp "$port" || {
			# Minimal images lack semanage.
			echo "(portcon tcp $port (system_u object_r ssh_port_t ((s0) (s0))))" >"$here/slipway-ssh.cil" &&
				semodule -i "$here/slipway-ssh.cil"
		}
	fi
}

trust() {
	mkdir -p "$root$1" && cp "$here"/ca/*.crt "$root$1" && "$2"
}

certificates() {
	if [ -d "$root/etc/pki/ca-trust" ]; then
		trust /etc/pki/ca-trust/source/anchors update-ca-trust
	elif [ -d "$root/etc/pki/trust" ]; then
		trust /etc/pki/trust/anchors update-ca-certificates
	else
		trust /usr/local/share/ca-certificates update-ca-certificates
	fi
}

proxy() {
	cat "$here/environment" >>"$root/etc/environment" || return
	if [ -d "$root/etc/apt" ]; then
		mkdir -p "$root/etc/apt/apt.conf.d" && cp "$here/apt.conf" "$root/etc/apt/apt.conf.d/90slipway-proxy" || return
	fi
	# Where both exist, yum.conf is a link to the other.
	for config in "$root/etc/dnf/dnf.conf" "$root/etc/yum.conf"; do
		if [ -f "$config" ]; then
			grep -q '^\[main\]' "$config" || printf '\n[main]\n' >>"$config"
			rewrite "$config" sed "/^\[main\]/r $here/dnf.conf" "$config"
			return
		fi
	done
}

[ ! -f "$here/sshd.conf" ] || sshd_settings || status=1
[ ! -d "$here/ca" ] || certificates || status=1
[ ! -f "$here/environment" ] || proxy || status=1
# cloud-init drops its cache when Python is upgraded, and must not look for the metadata service then.
# The name sorts after the other files', so this one wins.
[ ! -f "$here/local.cfg" ] || cp "$here/local.cfg" "$root/etc/cloud/cloud.cfg.d/99-slipway_local.cfg" || status=1
exit $status
