//go:build e2e

package e2e

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"slipway.dev/slipway/internal/plan"
)

// fault strikes a run or a host, and gives what undoes that.
type fault struct {
	name   string
	strike func(l lab, run *background, host string) (heal func())
}

var faults = []fault{
	{"a kill", func(_ lab, run *background, _ string) func() {
		_ = run.cmd.Process.Kill() // it may just have ended
		return func() {}
	}},
	{"a power cut", func(l lab, _ *background, host string) func() {
		l.ok(l.Control("power", host, "off"))
		return func() { l.ok(l.Control("power", host, "on")) }
	}},
	{"a dropped connection", func(l lab, _ *background, host string) func() {
		l.sh(host, "pkill -KILL -x sshd-session")
		return func() {}
	}},
	{"a full disk", func(l lab, _ *background, host string) func() {
		// The loop takes what is freed meanwhile.
		const fill = "cat /dev/zero 2>&1 >>/var/filler"
		l.contains(l.sh(host, "fallocate -l 1T /var/filler; systemd-run --unit filler timeout 120 sh -c 'while :; do "+fill+"; sleep 0.2; done >/dev/null'; ! "+fill), "No space left")
		return func() { l.sh(host, "systemctl stop filler; rm /var/filler") }
	}},
	{"a partition", func(l lab, _ *background, host string) func() {
		l.ok(l.Control("partition", host, "on"))
		return func() { l.ok(l.Control("partition", host, "off")) }
	}},
}

// TestFaults strikes each job in the lives of two clusters once. SLIPWAY_E2E_SEED repeats a run's choices.
func TestFaults(t *testing.T) {
	long(t)
	seed, err := strconv.ParseUint(cmp.Or(os.Getenv("SLIPWAY_E2E_SEED"), fmt.Sprint(rand.Uint32())), 10, 64)
	if err != nil {
		t.Fatal("SLIPWAY_E2E_SEED: ", err)
	}
	t.Logf("SLIPWAY_E2E_SEED=%d", seed)
	// Dealt from a deck, so that every fault has its turn.
	deck := rand.New(rand.NewPCG(seed, 0)).Perm(len(faults))
	for life := range 2 {
		t.Run(fmt.Sprint("life ", life+1), func(t *testing.T) {
			l := up(t, "--control-planes", "3", "--workers", "1", "--kubernetes", "1.33.4", "--disk", "8")
			o := &ordeal{random: rand.New(rand.NewPCG(seed, uint64(life+1))), hosts: slices.Clone(fourHosts)}
			for i, job := range []struct {
				name    string
				prepare func(lab) []string
			}{
				{"create", func(lab) []string { return []string{"apply"} }},
				{"upgrade", func(l lab) []string { l.edit(`"1.33.4"`, `"1.34.3"`); return []string{"apply"} }},
				{"restore", o.loseTheCluster},
				{"removal", o.shrink},
			} {
				f := faults[deck[(4*life+i)%len(deck)]]
				l.stage(job.name+" with "+f.name, func(l lab) { o.survive(l, f, job.prepare(l)) })
			}
			l.equal("the kubelets", l.kubelets(), strings.TrimSpace(strings.Repeat("v1.34.3 ", len(o.hosts))))
			l.servesAcross("w1", o.hosts[0])
		})
	}
}

// ordeal is one cluster's way through faults.
type ordeal struct {
	random *rand.Rand
	// hosts are those of the file, and leaving is the one that has left it.
	hosts   []string
	leaving []string
	uid     string
	tried   int
	written []string
}

func (o *ordeal) loseTheCluster(l lab) []string {
	l.ok(l.Slipway("backup", "--out", "backup"))
	if o.random.IntN(2) == 0 {
		l.ok(l.Slipway("reset", "--cluster", "lab", "--yes"))
	} else {
		l.onEach(controlPlanes, "systemctl stop kubelet; pkill -KILL -x 'etcd|kube-apiserver'")
	}
	return []string{"restore", "backup"}
}

func (o *ordeal) shrink(l lab) []string {
	i := o.random.IntN(len(controlPlanes))
	o.leaving, o.hosts = []string{controlPlanes[i]}, slices.Delete(o.hosts, i, i+1)
	l.unlist(o.leaving[0])
	return []string{"apply", "--remove", o.leaving[0]}
}

// survive runs a command, strikes it, heals, and runs it until it is done.
func (o *ordeal) survive(l lab, f fault, command []string) {
	// A fault outlasts every keep-alive. A run that still waits a while after it is interrupted, as a user would.
	const outage = 35 * time.Second
	before := len(o.written)
	stopWriting := o.write(l)
	defer stopWriting()
	run := l.start(append(command, "--yes", "-o", "json")...)
	step := o.chooseStep(run)
	all := slices.Concat(o.hosts, o.leaving)
	host := all[o.random.IntN(len(all))]
	if own := o.random.IntN(3) > 0; own && step.Machine != "" {
		host = step.Machine
	}
	delay := time.Duration(o.random.Int64N(int64(300 * time.Millisecond)))
	run.reaches(moment{string(step.ID), plan.Started})
	if run.endsWithin(delay) {
		l.t.Fatalf("the run ended within %s of %s, before the fault; take another seed:\n%s", delay, step.ID, &run.stderr)
	}
	heal := f.strike(l, run, host)
	run.endsWithin(outage)
	heal()
	if !run.endsWithin(outage) {
		l.check(run.cmd.Process.Signal(os.Interrupt))
		<-run.ended
	}
	l.t.Logf("%s, on %s, %s into %s; the run ended with status %d", f.name, host, delay.Round(time.Millisecond), step.ID, run.cmd.ProcessState.ExitCode())

	o.converge(l, command)
	if stopWriting(); len(o.written) == before {
		l.t.Fatal("no write was acknowledged")
	}
	o.check(l)
}

// chooseStep takes any of the first plan's, but for those at its very end, which a fault would miss.
func (o *ordeal) chooseStep(run *background) plan.Step {
	var p plan.Plan
	run.until("its plan", func() bool {
		first, _, whole := strings.Cut(run.stdout.String(), "\n")
		return whole && json.Unmarshal([]byte(first), &p) == nil
	})
	p.Steps = slices.DeleteFunc(p.Steps, func(s plan.Step) bool {
		return strings.HasSuffix(string(s.ID), "/joined") || s.Impact == plan.Destroys && strings.HasSuffix(string(s.ID), "/node")
	})
	if len(p.Steps) == 0 {
		run.t.Fatalf("there is no step to strike:\n%s", &run.stderr)
	}
	return p.Steps[o.random.IntN(len(p.Steps))]
}

func (b *background) endsWithin(limit time.Duration) bool {
	select {
	case <-b.ended:
		return true
	case <-time.After(limit):
		return false
	}
}

var tooEarly = regexp.MustCompile(`nothing was changed|apply again when|the lock is free within a minute`)

// converge may be refused while a healed host is on its way back, but no step may fail.
func (o *ordeal) converge(l lab, command []string) {
	for end := time.Now().Add(2 * patience); ; time.Sleep(3 * time.Second) {
		r := l.Slipway(append(command, "--yes")...)
		switch {
		case r.Code == 0:
			l.check(l.SaveKubeconfig())
			return
		case strings.Contains(r.Stderr, "slipway apply does all that is left"), strings.Contains(r.Stderr, "If an earlier run removed it"):
			command = []string{"apply"}
		case time.Now().After(end), !tooEarly.MatchString(r.Stderr):
			l.t.Fatal(r.Err())
		default:
			l.t.Log("too early: ", r.Stderr)
		}
	}
}

// write goes on until its result is called. It asks each control plane's own API server in turn, so a second cluster would get writes too.
func (o *ordeal) write(l lab) (stop func()) {
	ctx, cancel := context.WithTimeout(l.t.Context(), 30*time.Minute)
	done := make(chan struct{})
	go func() {
		defer close(done)
		for ; ctx.Err() == nil; time.Sleep(time.Second) {
			o.tried++
			name := fmt.Sprint("write-", o.tried)
			if l.Shell(controlPlanes[o.tried%len(controlPlanes)], fmt.Sprintf(`echo '{"metadata": {"name": %q}}' | `, name)+
				localKubectl+"--request-timeout 3s create --raw /api/v1/namespaces/default/configmaps -f -").Code == 0 {
				o.written = append(o.written, name)
			}
		}
	}()
	return func() { cancel(); <-done }
}

func (o *ordeal) check(l lab) {
	voters := o.hosts[:len(o.hosts)-1]
	l.healthy(len(voters))
	l.eventually(func() error { return l.Exec("kubectl", "get", "--raw", "/readyz").Err() })
	o.uid = cmp.Or(o.uid, l.clusterUID())
	l.sameClusterOn(voters, o.uid)
	l.equal("the nodes", l.nodeNames(), strings.Join(o.hosts, " "))
	l.nothingToDo()
	for _, host := range o.leaving {
		l.equal("etcd on "+host, l.sh(host, "pgrep -x etcd; ls /var/lib/etcd/member 2>/dev/null; true"), "")
	}

	stored := strings.Fields(l.kubectl("get", "configmaps", "-o", "jsonpath={.items[*].metadata.name}"))
	lost := slices.DeleteFunc(slices.Clone(o.written), func(name string) bool { return slices.Contains(stored, name) })
	l.t.Logf("so far, %d of %d writes were acknowledged, and %d of those lost", len(o.written), o.tried, len(lost))
	l.equal("the lost writes", strings.Join(lost, " "), "")
}
