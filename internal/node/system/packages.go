package system

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"slipway.dev/slipway/internal/op"
)

// PackageManager is the name of a machine's package manager, or "" for none that Slipway knows.
type PackageManager string

const apt PackageManager = "apt-get"

// FindPackageManager returns this machine's.
func FindPackageManager() PackageManager {
	for _, m := range []PackageManager{apt, "dnf", "zypper", "yum"} {
		// SUSE has an apt-get that is a wrapper of zypper.
		if Has(string(m)) && (m != apt || Has("dpkg-query")) {
			return m
		}
	}
	return ""
}

// Present lists the names of all packages on the machine, even half-installed ones.
func (m PackageManager) Present(ctx context.Context) ([]string, error) {
	if m != apt {
		out, err := Query(ctx, "rpm", "--query", "--all", "--queryformat", `%{NAME}\n`)
		return strings.Fields(out), err
	}
	return dpkgNames(ctx, "${Package}", func(status string) bool { return status != "not-installed" && status != "config-files" })
}

// dpkgNames gives the names in some fields of the packages whose status counts.
func dpkgNames(ctx context.Context, fields string, counts func(status string) bool) ([]string, error) {
	out, err := Query(ctx, "dpkg-query", "--show", "--showformat", `${db:Status-Status} `+fields+`\n`)
	var names []string
	for line := range strings.Lines(out) {
		status, list, _ := strings.Cut(line, " ")
		for entry := range strings.SplitSeq(list, ",") {
			if words := strings.Fields(entry); counts(status) && len(words) > 0 {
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
		present, err := dpkgNames(ctx, "${Package},${Provides}", func(status string) bool { return status == "installed" })
		if err != nil {
			return nil, err
		}
		has = func(name string) bool { return slices.Contains(present, name) }
	}
	return slices.DeleteFunc(slices.Clone(names), has), nil
}

// Install installs packages. It fails where that would remove another.
func (m PackageManager) Install(ctx context.Context, names []string, timeout time.Duration, env ...string) error {
	// needrestart, on Ubuntu, would otherwise restart services after any install.
	env = append([]string{"DEBIAN_FRONTEND=noninteractive", "NEEDRESTART_SUSPEND=1", "ZYPP_LOCK_TIMEOUT=300"}, env...)
	run := func(argv ...string) error {
		_, err := Command{Argv: argv, Env: env, Timeout: timeout}.Output(ctx)
		return err
	}
	switch m {
	case apt:
		// The lists may be good enough even if one source is broken; the install will tell.
		_ = run("apt-get", "update", "--quiet")
		// A freshly booted machine is often busy with unattended upgrades, hence the lock's time-out.
		install := append([]string{"apt-get", "install", "--quiet", "--yes", "--no-remove", "--no-install-recommends",
			"-o", "DPkg::Lock::Timeout=300", "-o", "Dpkg::Options::=--force-confold"}, names...)
		err := run(install...)
		// After a power cut in dpkg, apt-get does nothing until this has been run.
		if failure, ok := errors.AsType[*op.Error](err); ok && strings.Contains(strings.Join(failure.Log, " "), "dpkg --configure -a") {
			if err = run("dpkg", "--force-confold", "--configure", "-a"); err == nil {
				err = run(install...)
			}
		}
		return err
	case "zypper":
		err := run(append([]string{"zypper", "--non-interactive", "install", "--no-recommends"}, names...)...)
		// zypper's status is not 0 after an install that went well but skipped a broken repository.
		if err != nil {
			if missing, _ := m.Missing(ctx, names); len(missing) == 0 {
				return nil
			}
		}
		return err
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
