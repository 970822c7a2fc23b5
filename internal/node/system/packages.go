package system

import (
	"context"
	"slices"
	"strings"
	"time"
)

// PackageManager is the name of a machine's package manager, or "" for none that Slipway knows.
type PackageManager string

const apt PackageManager = "apt-get"

// FindPackageManager returns this machine's.
func FindPackageManager() PackageManager {
	for _, m := range []PackageManager{apt, "dnf", "zypper", "yum"} {
		if Has(string(m)) {
			return m
		}
	}
	return ""
}

// Installed lists the names of all installed packages.
func (m PackageManager) Installed(ctx context.Context) ([]string, error) {
	if m != apt {
		out, err := Query(ctx, "rpm", "--query", "--all", "--queryformat", `%{NAME}\n`)
		// rpm lists signing keys as packages, all under one name.
		return slices.DeleteFunc(strings.Fields(out), func(name string) bool { return name == "gpg-pubkey" }), err
	}
	return dpkgInstalled(ctx, "${Package}")
}

// dpkgInstalled gives the names in a field of the installed packages.
func dpkgInstalled(ctx context.Context, fields string) ([]string, error) {
	out, err := Query(ctx, "dpkg-query", "--show", "--showformat", `${db:Status-Status} `+fields+`\n`)
	var names []string
	for line := range strings.Lines(out) {
		list, installed := strings.CutPrefix(line, "installed ")
		for entry := range strings.SplitSeq(list, ",") {
			if words := strings.Fields(entry); installed && len(words) > 0 {
				names = append(names, words[0])
			}
		}
	}
	return names, err
}

// Missing returns those of the names that no installed package has or provides.
func (m PackageManager) Missing(ctx context.Context, names []string) ([]string, error) {
	if len(names) == 0 || m == "" {
		return names, nil
	}
	has := func(name string) bool {
		_, err := Query(ctx, "rpm", "--query", "--quiet", "--whatprovides", name)
		return err == nil
	}
	if m == apt {
		present, err := dpkgInstalled(ctx, "${Package},${Provides}")
		if err != nil {
			return nil, err
		}
		has = func(name string) bool { return slices.Contains(present, name) }
	}
	return slices.DeleteFunc(slices.Clone(names), has), nil
}

// Install installs packages. It fails where that would remove another.
func (m PackageManager) Install(ctx context.Context, names []string, timeout time.Duration) error {
	run := func(argv ...string) error {
		// needrestart, on Ubuntu, would otherwise restart services after any install.
		env := []string{"DEBIAN_FRONTEND=noninteractive", "NEEDRESTART_SUSPEND=1"}
		_, err := Command{Argv: argv, Env: env, Timeout: timeout}.Output(ctx)
		return err
	}
	switch m {
	case apt:
		// The lists may be good enough even if one source is broken; the install will tell.
		_ = run("apt-get", "update", "--quiet")
		// A freshly booted machine is often busy with unattended upgrades, hence the lock's time-out.
		return run(append([]string{"apt-get", "install", "--quiet", "--yes", "--no-remove", "--no-install-recommends",
			"-o", "DPkg::Lock::Timeout=300", "-o", "Dpkg::Options::=--force-confold"}, names...)...)
	case "zypper":
		return run(append([]string{"zypper", "--non-interactive", "install", "--no-recommends"}, names...)...)
	default:
		return run(append([]string{string(m), "install", "--assumeyes"}, names...)...)
	}
}

// Remove removes exactly these packages. The low-level tools refuse to remove one that something
// else has come to need, where apt-get or dnf would remove that too.
func (m PackageManager) Remove(ctx context.Context, names []string) error {
	if m == apt {
		return Run(ctx, append([]string{"dpkg", "--remove"}, names...)...)
	}
	return Run(ctx, append([]string{"rpm", "--erase"}, names...)...)
}
