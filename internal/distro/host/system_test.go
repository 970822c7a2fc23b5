package host_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"slipway.dev/slipway/internal/distro/host"
	"slipway.dev/slipway/internal/op"
	"slipway.dev/slipway/internal/plan"
	"slipway.dev/slipway/internal/survey"
	"slipway.dev/slipway/internal/survey/surveytest"
)

// link records the operations of a plan that runs.
type link struct {
	survey.Link
	requests []op.Request
	fail     func(op.Request) error
}

func (l *link) Do(_ context.Context, r op.Request, _ any) error {
	l.requests = append(l.requests, r)
	if l.fail != nil {
		return l.fail(r)
	}
	return nil
}

// settled gives a planner, and a machine that needs nothing but what change calls for.
func settled(t *testing.T, name, yaml string, change func(*op.Facts)) (*host.Planner, *survey.Machine) {
	t.Helper()
	f := surveytest.New(t, "cp1 cp2 w1", strings.Split(yaml, "\n")...)
	facts := &f.M(name).Facts
	facts.Sysctls = map[string]string{"net.ipv4.ip_forward": "1", "net.bridge.bridge-nf-call-iptables": "1"}
	for module := range facts.Modules {
		facts.Modules[module] = op.Loaded
	}
	change(facts)
	m := f.Survey().First(func(m *survey.Machine) bool { return m.Name == name })
	m.Link = &link{}
	return host.NewPlanner(&plan.Plan{}, f.Cluster, nil), m
}

func changes(p *plan.Plan, id plan.ID) []string {
	if i := slices.IndexFunc(p.Steps, func(s plan.Step) bool { return s.ID == id }); i >= 0 {
		return p.Steps[i].Changes
	}
	return nil
}

func run(t *testing.T, p *plan.Plan) (failures string) {
	t.Helper()
	for _, s := range p.Steps {
		if err := s.Run(t.Context(), plan.Reporter{}); err != nil {
			failures += err.Error()
		}
	}
	return failures
}

func TestSystem(t *testing.T) {
	type facts = op.Facts
	const flannel = "network: {cni: flannel}"
	raspi := func(f *facts) {
		f.Kernel, f.System.Family, f.System.Pi, f.Modules["vxlan"] = "5.15.0-1-raspi", []string{"ubuntu"}, &op.Pi{}, op.Absent
	}
	for name, c := range map[string]struct {
		yaml   string
		change func(*facts)
		want   string
	}{
		"time zone":       {"host: {timezone: Asia/Tokyo}", func(f *facts) { f.System.KnowsZone = true }, "set the time zone to Asia/Tokyo"},
		"that, set":       {"host: {timezone: Asia/Tokyo}", func(f *facts) { f.System.KnowsZone, f.System.Timezone = true, "Asia/Tokyo" }, ""},
		"that, no zones":  {"host: {timezone: Asia/Tokyo}", func(*facts) {}, "install tzdata with apt-get; set the time zone to Asia/Tokyo"},
		"IPv6":            {"host: {ipv6Forwarding: true}", func(*facts) {}, "set net.ipv6.conf.all.forwarding to 1"},
		"swap":            {"", func(f *facts) { f.Swap = true }, "turn swap off"},
		"swap kept":       {"host: {swap: keep}", func(f *facts) { f.Swap = true }, ""},
		"SELinux kept":    {"", func(f *facts) { f.System.Enforcing = true }, ""},
		"SELinux at boot": {"host: {selinux: permissive}", func(f *facts) { f.System.EnforcingAtBoot = true }, "make SELinux permissive"},
		"no SELinux":      {"host: {selinux: permissive}", func(*facts) {}, ""},
		"firewall kept":   {"", func(f *facts) { f.Firewall = op.UFW }, ""},
		"firewall off":    {"host: {firewall: disable}", func(f *facts) { f.Firewall = op.UFW }, "turn ufw off"},
		"no firewall":     {"host: {firewall: open}", func(*facts) {}, ""},
		"RHEL 10": {"", func(f *facts) {
			f.Kernel, f.PackageManager, f.System.Family, f.Modules["br_netfilter"] = "6.12.0-55", "dnf", []string{"rocky", "rhel"}, op.Absent
		}, "install kernel-modules-extra-6.12.0-55 with dnf; load the module br_netfilter"},
		"Ubuntu on a Pi":  {flannel, raspi, "install linux-modules-extra-5.15.0-1-raspi, linux-modules-extra-raspi with apt-get"},
		"that, no tunnel": {"", raspi, ""},
		"LXC": {"", func(f *facts) { f.System.LXC, f.Swap, f.Modules["overlay"] = &op.LXC{}, true, op.Loadable },
			"provide /dev/kmsg and share the root mount, with slipway-lxc.service"},
	} {
		t.Run(name, func(t *testing.T) {
			p, m := settled(t, "w1", c.yaml, c.change)
			if got := strings.Join(changes(p.Plan, p.System(m, nil, "").System), "; "); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestFirewallRules(t *testing.T) {
	const bgp = "\nloadBalancer: {provider: metallb, pools: [{addresses: [198.51.100.0/24]}], bgp: {asn: 64512, peers: [{address: 192.0.2.1, asn: 64500}]}}"
	for _, c := range []struct{ name, yaml, want string }{
		{"cp1", "", "TCP 6443 from 0.0.0.0/0; TCP 2379-2380,10250 from 192.0.2.12/32; TCP 10250 from 192.0.2.21/32"},
		{"w1", "network: {cni: flannel}" + bgp, "TCP 179 from 192.0.2.1/32; TCP 7946,10250 from 192.0.2.11/32; UDP 7946,8472 from 192.0.2.11/32; " +
			"TCP 7946,10250 from 192.0.2.12/32; UDP 7946,8472 from 192.0.2.12/32"},
		{"w1", "network: {cni: {provider: cilium, routing: native}}", "TCP 4240,4244,10250 from 192.0.2.11/32; TCP 4240,4244,10250 from 192.0.2.12/32"},
		{"w1", "network: {cni: {provider: calico, pool: {encapsulation: IPIP}}}", "all from 192.0.2.11/32; all from 192.0.2.12/32"},
	} {
		p, m := settled(t, c.name, "host: {firewall: open}\n"+c.yaml, func(f *op.Facts) { f.Firewall = op.UFW })
		p.System(m, nil, "")
		run(t, p.Plan)
		var rules []op.FirewallRule
		for _, r := range m.Link.(*link).requests {
			if open, ok := r.(op.OpenFirewall); ok {
				rules = open.Rules
			}
		}
		var got []string
		for _, r := range rules {
			got = append(got, r.String())
		}
		want := slices.Concat(strings.Split(c.want, "; "), []string{"TCP 30000-32767 from 0.0.0.0/0", "UDP 30000-32767 from 0.0.0.0/0"})
		for _, r := range []string{"10.244.0.0/16", "10.96.0.0/12"} {
			want = append(want, "all from "+r, "forwarding from "+r, "forwarding to "+r)
		}
		if diff := cmp.Diff(slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(got))); diff != "" {
			t.Errorf("%s: -want +got:\n%s", c.yaml, diff)
		}
		m.Facts.System.Allowed = rules
		if id := p.System(m, nil, "").System; id != "" {
			t.Errorf("%s: a second apply has work", c.yaml)
		}
	}
}

func TestPiRebootsAndIsChecked(t *testing.T) {
	pi := func(f *op.Facts) {
		f.Cgroups.Controllers, f.System = []string{"cpu", "cpuset", "pids"}, op.System{Boot: "1", Pi: &op.Pi{Cmdline: "/boot/cmdline.txt"}}
	}
	for name, c := range map[string]struct {
		reboot error
		gains  string
		want   string
	}{
		"mended":           {op.ErrLost, "memory", ""},
		"command killed":   {&op.Error{Message: "reboot: signal: terminated"}, "memory", ""},
		"command fails":    {&op.Error{Message: "reboot: exit status 1"}, "memory", "reboot: exit status 1"},
		"still no cgroups": {nil, "io", "it still lacks the memory or cpuset cgroup after a reboot with the arguments in /boot/cmdline.txt"},
	} {
		p, m := settled(t, "w1", "host: {rebootCommand: [reboot]}", pi)
		m.Link = &link{fail: func(r op.Request) error { return map[string]error{"Run": c.reboot}[op.Name(r)] }}
		visits := 0
		p.Cgroups(m, func(context.Context, *survey.Machine) (op.Facts, error) {
			f := m.Facts
			switch visits++; visits {
			case 1:
				return f, nil
			case 2:
				return f, fmt.Errorf("survey: %w", op.ErrLost)
			}
			f.System.Boot, f.Cgroups.Controllers = "2", []string{"cpuset", c.gains}
			return f, nil
		})
		if got := run(t, p.Plan); got != c.want || p.Plan.Steps[1].Impact != plan.Disrupts {
			t.Errorf("%s: got %q, want %q, from %+v", name, got, c.want, p.Plan.Steps)
		}
	}
	for name, change := range map[string]func(*op.Facts){
		"tried":  func(f *op.Facts) { f.System.Pi.Tried = true },
		"joined": func(f *op.Facts) { f.Member.ClusterID = "id" },
	} {
		p, m := settled(t, "w1", "", func(f *op.Facts) { pi(f); change(f) })
		if p.Cgroups(m, nil); len(p.Plan.Steps) > 0 {
			t.Errorf("%s: it would be restarted", name)
		}
	}
}

func TestContainer(t *testing.T) {
	ours := host.Hypervisor{Name: "pve1", Containers: []op.Container{{ID: 200, Missing: []string{"lxc.cap.drop:"}}}}
	down := host.Hypervisor{Name: "pve2", Err: errors.New("no answer")}
	with := func(c op.Container) host.Hypervisor {
		return host.Hypervisor{Name: "pve3", Containers: []op.Container{c}}
	}
	for _, c := range []struct {
		hosts  []host.Hypervisor
		joined bool
		want   string
	}{
		{[]host.Hypervisor{ours, down}, false, `disrupts [load the module overlay on pve1 add "lxc.cap.drop:" to /etc/pve/lxc/200.conf on pve1 restart container 200]`},
		{[]host.Hypervisor{ours}, true, "safe [load the module overlay on pve1]"},
		{[]host.Hypervisor{{Name: "pve1"}}, false, "its Proxmox hosts have no container with the host name w1"},
		{[]host.Hypervisor{down}, false, "its container was not found, and some Proxmox hosts could not be asked: pve2: no answer"},
		{[]host.Hypervisor{ours, with(op.Container{ID: 201})}, false, "there are several containers with the host name w1: 200 on pve1, 201 on pve3"},
		{[]host.Hypervisor{with(op.Container{ID: 201, Problem: "it is another"})}, false, "container 201 on pve3 can't be changed: it is another"},
		{[]host.Hypervisor{with(op.Container{ID: 201})}, false, "container 201 has the lines that Kubernetes needs, and still has an AppArmor profile"},
	} {
		p, m := settled(t, "w1", "host: {proxmox: {hosts: [pve1]}}", func(f *op.Facts) {
			f.System.LXC, f.Modules["overlay"] = &op.LXC{Limits: []op.Limit{op.AppArmor}}, op.Loadable
			f.Member.ClusterID = map[bool]string{true: "id"}[c.joined]
		})
		p.Container(m, c.hosts, nil)
		var got string
		for _, s := range p.Plan.Steps {
			got += fmt.Sprint(s.Impact, " ", s.Changes)
		}
		for _, f := range p.Plan.Findings {
			got += f.Message
		}
		if got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}
