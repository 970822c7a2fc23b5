//go:build e2e

package e2e

import "testing"

// TestFirewalls has firewalld on the control plane and ufw on the worker, each open only for SSH.
func TestFirewalls(t *testing.T) {
	long(t)
	l := up(t, "--control-planes", "1", "--workers", "1")
	const install = "set -e; apt-get update -qq; DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "
	l.sh("cp1", install+"firewalld; systemctl start firewalld; firewall-cmd --state")
	l.sh("w1", install+"ufw; ufw logging off; ufw allow 22/tcp; ufw --force enable")
	rules := func() map[string][]string {
		all := l.onEach([]string{"cp1"}, "firewall-cmd --list-all-policies; firewall-cmd --list-all-zones")
		all["w1"] = l.onEach([]string{"w1"}, "ufw status verbose")["w1"]
		return all
	}
	before := rules()

	l.refused(l.Slipway("apply", "--yes"), "firewalld", "ufw", "6443", "nothing was changed")
	l.set("host: {firewall: open}")
	l.apply()
	l.servesAcross("w1", "cp1")
	l.nothingToDo()
	l.sh("cp1", "curl -sk --max-time 5 https://10.77.0.21:10250")
	for _, closed := range []string{"https://10.77.0.11:2379", "https://10.77.0.21:10250"} {
		const refused, timedOut = 7, 28
		if code := l.Exec("curl", "-sk", "--max-time", "2", closed).Code; code != refused && code != timedOut {
			t.Errorf("a host outside the cluster reaches %s: curl's exit status is %d", closed, code)
		}
	}

	l.ok(l.Slipway("reset", "--cluster", "lab", "--yes"))
	l.unchanged(before, rules())
}
