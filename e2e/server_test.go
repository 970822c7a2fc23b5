//go:build e2e

package e2e

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"slipway.dev/slipway/internal/plan"
)

// events lists what a server's board has done, such as "power on" and "boot network".
func (l lab) events(name string) string {
	data, _ := os.ReadFile(l.Path("hosts/" + name + ".events")) // there is none before the first
	return strings.Join(strings.Split(strings.TrimSpace(string(data)), "\n"), ", ")
}

// installedOnce is the events of a server that went from off to its disk, by way of one medium.
func installedOnce(medium string) string { return "power on, boot " + medium + ", reset, boot disk" }

// diskSum is the checksum of the first 256 MiB of a server's disk, which is all of a second one.
func (l lab) diskSum(name string, n int) string {
	l.t.Helper()
	f, err := os.Open(l.Path(fmt.Sprintf("hosts/%s-%d.raw", name, n)))
	l.check(err)
	defer f.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, io.LimitReader(f, 256<<20))
	l.check(err)
	return fmt.Sprintf("%x", hash.Sum(nil))
}

// ready checks that the cluster has these nodes, all Ready.
func (l lab) ready(names ...string) {
	l.t.Helper()
	got := l.kubectl("get", "nodes", "-o", `jsonpath={range .items[*]}{.metadata.name}={.status.conditions[?(@.type=="Ready")].status} {end}`)
	l.equal("nodes", got, strings.Join(names, "=True ")+"=True")
}

// overSSH runs a command on a server as Slipway would, trusting only the key that Slipway has stored.
func (l lab) overSSH(address, command string) string {
	l.t.Helper()
	return l.ok(l.Exec("ssh", "-F", "none", "-i", "id_ed25519", "-o", "BatchMode=yes", "-o", "StrictHostKeyChecking=yes",
		"-o", "UserKnownHostsFile=.slipway/lab/known_hosts", "lab@"+address, command))
}

// output is a running command's, and can be read while it grows.
type output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// background is a command that runs beside the test.
type background struct {
	lab
	cmd            *exec.Cmd
	stdout, stderr output
	ended          chan struct{}
}

func (l lab) start(args ...string) *background {
	l.t.Helper()
	b := &background{lab: l, cmd: l.Command(l.t.Context(), append([]string{"slipway"}, args...)...), ended: make(chan struct{})}
	b.cmd.Stdout, b.cmd.Stderr = &b.stdout, &b.stderr
	l.check(b.cmd.Start())
	go func() { _ = b.cmd.Wait(); close(b.ended) }()
	return b
}

// bootPatience is for all that includes an emulated boot.
const bootPatience = 25 * time.Minute

// until waits for something to become true of the command, which must not end first.
func (b *background) until(what string, happened func() bool) {
	b.t.Helper()
	for limit, ended := time.After(bootPatience), false; !happened(); {
		if ended {
			b.t.Fatalf("it ended before %s:\n%s", what, &b.stderr)
		}
		select {
		case <-b.ended:
			ended = true
		case <-limit:
			b.t.Fatalf("no sign of %s:\n%s", what, &b.stderr)
		case <-time.After(50 * time.Millisecond):
		}
	}
}

func (b *background) says(text string) {
	b.t.Helper()
	b.until(text, func() bool { return strings.Contains(b.stdout.String()+b.stderr.String(), text) })
}

// reaches waits for an event of a run with -o json. A transfer counts once it has moved.
func (b *background) reaches(at moment) {
	b.t.Helper()
	b.until(fmt.Sprint(at), func() bool {
		return slices.ContainsFunc(strings.Split(b.stdout.String(), "\n"), func(line string) bool {
			var e plan.Event
			return json.Unmarshal([]byte(line), &e) == nil && e.Type == at.what && string(e.Step) == at.step && (e.Type != plan.Progress || e.Bytes > 0)
		})
	})
}

// exits waits for the end, and checks the exit status.
func (b *background) exits(code int) {
	b.t.Helper()
	b.until("its end", func() bool {
		select {
		case <-b.ended:
			return true
		default:
			return false
		}
	})
	if got := b.cmd.ProcessState.ExitCode(); got != code {
		b.t.Fatalf("exit status %d, want %d:\n%s", got, code, &b.stderr)
	}
}

func (b *background) kill() {
	b.t.Helper()
	b.check(b.cmd.Process.Kill())
	b.exits(-1)
}
