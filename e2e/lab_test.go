//go:build e2e

package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"slipway.dev/slipway/e2e/labctl"
	"slipway.dev/slipway/internal/cluster"
	"slipway.dev/slipway/internal/plan"
)

var (
	controlPlanes = []string{"cp1", "cp2", "cp3"}
	fourHosts     = []string{"cp1", "cp2", "cp3", "w1"}
)

// patience bounds every wait. It is no measure of speed: that is the benchmark's job.
const patience = 3 * time.Minute

// lab is a running lab whose methods fail the test.
type lab struct {
	*labctl.Lab
	t *testing.T
}

func up(t *testing.T, args ...string) lab {
	t.Helper()
	l, err := labctl.Up("../bin", args...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := l.Down(); err != nil {
			t.Error(err)
		}
	})
	return lab{l, t}
}

func long(t *testing.T) {
	if testing.Short() {
		t.Skip("part of make e2e-full")
	}
}

// stage runs a subtest, and ends the test if it fails, as later stages build on it.
func (l lab) stage(name string, run func(lab)) {
	l.t.Helper()
	if !l.t.Run(name, func(t *testing.T) { run(lab{l.Lab, t}) }) {
		l.t.Log(l.Slipway("status").Stdout)
		l.t.FailNow()
	}
}

func (l lab) ok(r labctl.Result) string {
	l.t.Helper()
	if err := r.Err(); err != nil {
		l.t.Fatal(err)
	}
	return strings.TrimSpace(r.Stdout)
}

func (l lab) check(err error) {
	l.t.Helper()
	if err != nil {
		l.t.Fatal(err)
	}
}

// refused expects exit status 1, and all the texts in the output.
func (l lab) refused(r labctl.Result, texts ...string) {
	l.t.Helper()
	if r.Code != 1 {
		l.t.Fatalf("exit status %d, want 1:\n%s%s", r.Code, r.Stdout, r.Stderr)
	}
	l.contains(r.Stdout+r.Stderr, texts...)
}

func (l lab) contains(output string, texts ...string) {
	l.t.Helper()
	for _, text := range texts {
		if !strings.Contains(output, text) {
			l.t.Fatalf("%q is not in:\n%s", text, output)
		}
	}
}

func (l lab) equal(what, got, want string) {
	l.t.Helper()
	if got != want {
		l.t.Fatalf("%s: got %q, want %q", what, got, want)
	}
}

func (l lab) eventually(check func() error) {
	l.t.Helper()
	l.check(labctl.Until(patience, check))
}

func (l lab) sh(host, script string) string {
	l.t.Helper()
	return l.ok(l.Shell(host, script))
}

func (l lab) kubectl(args ...string) string {
	l.t.Helper()
	return l.ok(l.Exec(append([]string{"kubectl"}, args...)...))
}

func (l lab) apply(args ...string) string {
	l.t.Helper()
	r := l.Slipway(append([]string{"apply", "--yes"}, args...)...)
	l.ok(r)
	l.check(l.SaveKubeconfig())
	return r.Stderr
}

// record keeps all that Slipway prints from now on.
func (l lab) record() *strings.Builder {
	said := &strings.Builder{}
	l.Transcript = said
	return said
}

func (l lab) nothingToDo() {
	l.t.Helper()
	l.ok(l.Slipway("plan", "--detailed-exitcode"))
}

func (l lab) plan(args ...string) plan.Plan {
	l.t.Helper()
	r := l.Slipway(append([]string{"plan", "-o", "json"}, args...)...)
	var p plan.Plan
	if err := json.Unmarshal([]byte(r.Stdout), &p); err != nil {
		l.t.Fatal(err, r.Err())
	}
	return p
}

func (l lab) status() (cluster.Report, error) {
	var report cluster.Report
	r := l.Slipway("status", "-o", "json")
	return report, errors.Join(r.Err(), json.Unmarshal([]byte(r.Stdout), &report))
}

// healthy waits until status finds all well, with this many etcd voters.
func (l lab) healthy(voters int) {
	l.t.Helper()
	l.eventually(func() error {
		report, err := l.status()
		if err == nil && (!report.Healthy || report.Etcd.Voters != voters || report.Etcd.Learners != 0) {
			return fmt.Errorf("want a healthy cluster with %d voters: %+v", voters, report)
		}
		return err
	})
}

func (l lab) read(name string) string {
	l.t.Helper()
	data, err := os.ReadFile(l.Path(name))
	l.check(err)
	return string(data)
}

func (l lab) write(name, content string) {
	l.t.Helper()
	l.check(os.WriteFile(l.Path(name), []byte(content), 0o600))
}

// edit replaces texts in the cluster file, given in pairs, and returns a function that puts it back.
func (l lab) edit(pairs ...string) (undo func()) {
	l.t.Helper()
	before := l.read("cluster.yaml")
	after := before
	for pair := range slices.Chunk(pairs, 2) {
		l.contains(after, pair[0])
		after = strings.Replace(after, pair[0], pair[1], 1)
	}
	l.write("cluster.yaml", after)
	return func() { l.write("cluster.yaml", before) }
}

// unlist takes a machine out of the cluster file.
func (l lab) unlist(name string) {
	l.t.Helper()
	lines := slices.Collect(strings.Lines(l.read("cluster.yaml")))
	l.write("cluster.yaml", strings.Join(slices.DeleteFunc(lines, func(line string) bool { return strings.Contains(line, "{name: "+name+",") }), ""))
}

// onEach gives a script's output on each host.
func (l lab) onEach(hosts []string, script string) map[string][]string {
	l.t.Helper()
	out := map[string][]string{}
	for _, host := range hosts {
		out[host] = strings.Split(l.sh(host, script), "\n")
	}
	return out
}

// daemons lists the processes of Kubernetes on each host, so that any restart shows.
func (l lab) daemons(hosts ...string) map[string][]string {
	l.t.Helper()
	return l.onEach(hosts, `ps -eo pid=,args= | awk '$2 ~ /(kubelet|containerd|etcd|kube-[a-z-]+|coredns)$/ || $3 == "serve" { print $1, $2 }'`)
}

// footprint is all that Slipway could leave on a host.
func (l lab) footprint(hosts ...string) map[string][]string {
	l.t.Helper()
	return l.onEach(hosts, `
		find /etc /opt /usr/local /usr/libexec /var/lib /var/log /var/tmp /tmp /run /root /home -xdev \
			\( -path /run/systemd -o -path /run/user -o -path /run/log -o -path /run/mount -o -path /run/lock -o -path /run/sudo \
			-o -path /var/log/journal -o -path /var/lib/systemd -o -path /var/lib/sudo -o -path '/var/lib/*last*' -o -path '/var/l*/wtmp*' \
			-o -path /run/netns -o -name 'systemd-private-*' -o -path '/run/motd*' -o -path '/run/xtables*' -o -path /var/lib/apt -o -path /var/lib/dpkg \
			-o -path /var/log/apt -o -path '/var/log/*.log' -o -path '/var/log/last*' \) -prune -o -print | sort
		ip -o link | cut -d' ' -f2 | cut -d@ -f1; ip -o address | awk '{ print $2, $4 }'; ip route; ip -6 route
		iptables-save | grep -E 'KUBE|CNI'; ip6tables-save | grep -E 'KUBE|CNI'; nft list tables | grep -E 'slipway|kube|cni'
		cat /proc/sys/net/ipv4/ip_forward; awk '$5 !~ "^/run/(user|credentials)" { print $5 }' /proc/self/mountinfo | sort
		ps -eo comm= | grep -E 'kube|containerd|etcd|pause|coredns|httpd'
		systemctl list-units --all --plain --no-legend 'kube*' 'containerd*' 'slipway*' 'cri-*'`)
}
