package host

import (
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"slipway.dev/slipway/lab/internal/network"
	"slipway.dev/slipway/lab/internal/serve"
)

// maskedUnits would act on the kernel that all hosts share, or wake up in the middle of a test.
var maskedUnits = []string{
	"systemd-modules-load.service", "systemd-binfmt.service", "proc-sys-fs-binfmt_misc.automount",
	"systemd-journald-audit.socket", "systemd-pstore.service", "dev-hugepages.mount",
	"sys-kernel-config.mount", "sys-kernel-debug.mount", "sys-kernel-tracing.mount", "sys-fs-fuse-connections.mount",
	"getty.target", "console-getty.service", "e2scrub_reap.service",
	"apt-daily.timer", "apt-daily-upgrade.timer", "dpkg-db-backup.timer", "e2scrub_all.timer", "fstrim.timer",
}

// writeSettings fits a stock Debian tree to the lab.
func (d Disk) writeSettings(h Host) error {
	files := map[string]string{
		"etc/hostname":    h.Name + "\n",
		"etc/hosts":       "127.0.0.1 localhost\n::1 localhost\n127.0.1.1 " + h.Name + "\n",
		"etc/resolv.conf": fmt.Sprintf("nameserver %s\n", network.Gateway.IPv4()),
		"etc/apt/sources.list": fmt.Sprintf("deb [trusted=yes] http://%s/debian %s/\n",
			network.Gateway.Port(serve.MirrorPort), h.Suite),
	}
	for name, content := range files {
		if err := d.write(name, content, 0o644); err != nil {
			return err
		}
	}
	return fitToContainer(d.path(upperDir), "etc")
}

// fitToContainer writes what the system in root needs to run as a container. systemd's settings go in
// config, which is etc or run.
func fitToContainer(root, config string) error {
	files := map[string]string{
		// Only net.* belongs to the host's own namespace.
		config + "/systemd/system/systemd-sysctl.service.d/lab.conf": "[Service]\nExecStart=\nExecStart=/usr/lib/systemd/systemd-sysctl --prefix=/net\n",
		// Until that unit has run, sshd answers but PAM turns away all users except root.
		config + "/systemd/system/ssh.service.d/lab.conf": "[Unit]\nAfter=systemd-user-sessions.service\n",
		config + "/systemd/journald.conf.d/lab.conf":      "[Journal]\nReadKMsg=no\n",
	}
	// kubeadm's preflight reads the kernel's configuration here when /proc lacks it.
	var kernel unix.Utsname
	if err := unix.Uname(&kernel); err != nil {
		return err
	}
	path := "boot/config-" + unix.ByteSliceToString(kernel.Release[:])
	if text, err := os.ReadFile("/" + path); err == nil {
		files[path] = string(text)
	}

	for name, content := range files {
		if err := writeFile(filepath.Join(root, name), content, 0o644); err != nil {
			return err
		}
	}
	return mask(filepath.Join(root, config), maskedUnits)
}

func mask(config string, units []string) error {
	for _, unit := range units {
		if err := os.Symlink("/dev/null", filepath.Join(config, "systemd/system", unit)); err != nil {
			return err
		}
	}
	return nil
}
