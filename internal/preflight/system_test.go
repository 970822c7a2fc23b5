package preflight

import (
	"strings"
	"testing"

	"slipway.dev/slipway/internal/op"
	"slipway.dev/slipway/internal/survey/surveytest"
)

func TestHostSettings(t *testing.T) {
	const (
		conntrack = "kubernetes: {version: 1.34.3, kubeProxy: {config: {conntrack: {maxPerCore: 0}}}}"
		proxmox   = "host: {proxmox: {hosts: [pve]}}\n" + conntrack
	)
	pi := func(pi op.Pi) func(*op.Facts) {
		return func(f *op.Facts) { f.System.Pi, f.Cgroups.Controllers = &pi, []string{"cpu", "cpuset", "pids"} }
	}
	lxc := func(limits ...op.Limit) func(*op.Facts) {
		return func(f *op.Facts) { f.System.LXC = &op.LXC{Limits: limits} }
	}
	for name, c := range map[string]struct {
		yaml   string
		change func(*op.Facts)
		want   string
	}{
		"no such zone":       {"host: {timezone: Asia/Tokio}", func(f *op.Facts) { f.System.HasZones = true }, "error:w1:timezone"},
		"zones to install":   {"host: {timezone: Asia/Tokyo}", func(*op.Facts) {}, ""},
		"no IPv6":            {"host: {ipv6Forwarding: true}", func(f *op.Facts) { f.Sysctls["net.ipv4.ip_forward"] = "0" }, "error:w1:sysctls"},
		"SELinux":            {"", func(f *op.Facts) { f.System.Enforcing = true }, "warning:w1:selinux"},
		"that, to be mended": {"host: {selinux: permissive}", func(f *op.Facts) { f.System.Enforcing = true }, ""},
		"firewall":           {"", func(f *op.Facts) { f.Firewall = op.UFW }, "warning:w1:firewall"},
		"that, to be opened": {"host: {firewall: open}", func(f *op.Facts) { f.Firewall = op.UFW }, ""},
		"RHEL's modules":     {"", func(f *op.Facts) { f.System.Family, f.Modules["br_netfilter"] = []string{"rhel"}, op.Absent }, ""},
		"Pi":                 {"", pi(op.Pi{Cmdline: "/boot/cmdline.txt"}), ""},
		"Pi, tried":          {"", pi(op.Pi{Cmdline: "/boot/cmdline.txt", Tried: true}), "error:w1:cgroups"},
		"Pi, no file":        {"", pi(op.Pi{}), "error:w1:cgroups"},
		"LXC":                {"", lxc(op.ReadOnlyKernel), "error:w1:lxc error:w1:modules warning:w1:kube-proxy"},
		"LXC, nearly free":   {conntrack, lxc(op.FewerRights), "error:w1:modules warning:w1:lxc"},
		"LXC, with its host": {proxmox, lxc(op.ReadOnlyKernel), ""},
		"LXC with swap":      {proxmox, func(f *op.Facts) { f.System.LXC, f.Swap = &op.LXC{}, true }, "error:w1:swap"},
		"set up for k3s":     {"", func(f *op.Facts) { f.Member.Distribution = op.K3s }, "error:w1:distribution"},
	} {
		t.Run(name, func(t *testing.T) {
			f := surveytest.New(t, four, strings.Split(c.yaml, "\n")...)
			c.change(&f.M("w1").Facts)
			expect(t, f, f.Survey(), c.want)
		})
	}
}
