//go:build e2e

package e2e

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

const k3sData = "/var/lib/rancher/k3s"

// kubeadmOnly matches the settings in a lab's cluster file that k3s has no use for.
var kubeadmOnly = regexp.MustCompile(`(?m)^(  kubeProxy:\n(    .*\n)+|components:.*\n|containerd:\n(  .*\n)+)`)

// useK3s turns the lab's cluster file into one for k3s.
func (l lab) useK3s() {
	l.t.Helper()
	l.write("cluster.yaml", kubeadmOnly.ReplaceAllString(l.read("cluster.yaml"), ""))
	l.edit("kubernetes:\n", "kubernetes:\n  distribution: k3s\n")
}

// set adds top-level settings to the cluster file.
func (l lab) set(settings string) (undo func()) {
	l.t.Helper()
	return l.edit("\nmachines:\n", "\n"+settings+"\nmachines:\n")
}

// upK3s starts a lab whose k3s is the double. The test fails if k3s ever warns of its configuration.
func upK3s(t *testing.T, servers, agents int) (lab, *release) {
	t.Helper()
	l := up(t, "--control-planes", fmt.Sprint(servers), "--workers", fmt.Sprint(agents))
	r := l.serveK3s()
	l.useK3s()
	l.edit("10.77.0.1:8080", k3sMirror)
	t.Cleanup(func() {
		for _, warning := range r.heard("warning") {
			t.Error("k3s gave a", warning)
		}
		for host := range l.state().PIDs {
			if t.Failed() && slices.Contains(fourHosts, host) {
				t.Logf("k3s on %s:\n%s", host, l.Shell(host, "journalctl -q -u 'k3s*' -o short-precise | grep -E 'level=|systemd' | tail -n 25").Stdout)
			}
		}
	})
	return l, r
}

// oneCluster asks each server's own API server, and counts the clusters that were ever founded.
func (l lab) oneCluster(r *release, servers ...string) {
	l.t.Helper()
	if founded := r.heard("founded"); len(founded) != 1 {
		l.t.Fatalf("want one cluster, but k3s says %q", founded)
	}
	uid := l.clusterUID()
	for _, host := range servers {
		l.equal("the cluster on "+host, l.sh(host, "k3s kubectl --cache-dir /dev/null get namespace kube-system -o jsonpath={.metadata.uid}"), uid)
	}
}

// k3sDaemons lists the processes of k3s on each host, so that any restart shows.
func (l lab) k3sDaemons(hosts ...string) map[string][]string {
	l.t.Helper()
	return l.onEach(hosts, `ps -eo pid=,args= | awk '$2 ~ /(k3s|etcd|kube-[a-z-]+|shim-runc-v2)$/ || $3 == "serve" { print $1, $2 }'`)
}

// k3sFootprint adds to footprint what only k3s leaves.
func (l lab) k3sFootprint(hosts ...string) map[string][]string {
	l.t.Helper()
	all := l.footprint(hosts...)
	for host, more := range l.onEach(hosts, `ps -eo args= | grep -E '^(/pause|\S*k3s)'; iptables-save | grep FLANNEL; ls /run/netns 2>/dev/null
		systemctl list-units --all --plain --no-legend 'k3s*'; find /usr/lib/systemd -name 'k3s*'`) {
		all[host] = append(all[host], more...)
	}
	return all
}

// watchCommands collects the hosts' command lines until its result is called. The host "" is the whole machine.
func (l lab) watchCommands(hosts ...string) func() string {
	pids, seen, done := l.state().PIDs, map[string]bool{}, make(chan struct{})
	pids[""] = os.Getpid()
	var watcher sync.WaitGroup
	watcher.Go(func() {
		for {
			for _, host := range hosts {
				files, _ := filepath.Glob(fmt.Sprintf("/proc/%d/root/proc/[0-9]*/cmdline", pids[host]))
				for _, file := range files {
					line, _ := os.ReadFile(file)
					seen[strings.ReplaceAll(string(line), "\x00", " ")] = true
				}
			}
			select {
			case <-done:
				return
			case <-time.After(100 * time.Millisecond):
			}
		}
	})
	stop := sync.OnceValue(func() string {
		close(done)
		watcher.Wait()
		return strings.Join(slices.Collect(maps.Keys(seen)), "\n")
	})
	l.t.Cleanup(func() { stop() })
	return stop
}

// passwordIn gives the secret part of one of k3s's token files.
func (l lab) passwordIn(host, file string) string {
	l.t.Helper()
	token := l.sh(host, "cat "+k3sData+"/server/"+file)
	return token[strings.LastIndex(token, ":")+1:]
}

// hidesTokens searches the texts, Slipway's logs, and the hosts' journals and files that any user can read.
func (l lab) hidesTokens(hosts, texts []string, passwords ...string) {
	l.t.Helper()
	for _, host := range hosts {
		texts = append(texts, l.read(".slipway/lab/logs/"+host+".log"), l.sh(host, "journalctl -q; systemctl show 'k3s*'"))
	}
	for _, password := range passwords {
		for _, text := range texts {
			if at := strings.Index(text, password); at >= 0 {
				l.t.Errorf("a token shows after:\n%s", text[max(0, at-200):at])
			}
		}
		for _, host := range hosts {
			l.equal("the public files with a token on "+host, l.filesWith(host, password, "-perm -o=r"), "")
		}
	}
}

func (l lab) filesWith(host, text, condition string) string {
	l.t.Helper()
	return l.sh(host, fmt.Sprintf(`find /etc /run /tmp /usr/local /usr/lib/systemd/system /var/lib /var/log /var/tmp /home /root -xdev -type f -size -9M %s -print0 |
		xargs -0 grep -lsF -e '%s' || true`, condition, text))
}
