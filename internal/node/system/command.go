// Package system runs commands and writes files on the machine that slipway-node is on.
package system

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"slipway.dev/slipway/internal/op"
)

// Path replaces the inherited PATH, as sudo's lacks /usr/local/bin on RHEL and SUSE.
const Path = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

const (
	defaultTimeout = 2 * time.Minute
	tailLines      = 12
)

// Command is a program to run, with no shell.
type Command struct {
	Argv  []string
	Env   []string
	Stdin string
	// Timeout defaults to two minutes.
	Timeout time.Duration
	// Quiet keeps standard output out of the log and of errors.
	Quiet bool
}

// Run runs a command with the defaults.
func Run(ctx context.Context, argv ...string) error {
	_, err := Command{Argv: argv}.Output(ctx)
	return err
}

// Query runs a command for its output alone, and logs nothing.
func Query(ctx context.Context, argv ...string) (string, error) {
	return Command{Argv: argv, Quiet: true}.Output(op.WithLog(ctx, func(string) {}))
}

// Has reports whether a program is installed.
func Has(program string) bool {
	_, err := exec.LookPath(program)
	return err == nil
}

// Output runs the command and returns its standard output, even if it fails.
func (c Command) Output(ctx context.Context) (string, error) {
	if c.Timeout == 0 {
		c.Timeout = defaultTimeout
	}
	ctx, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()

	op.Log(ctx, "$ "+strings.Join(c.Argv, " "))
	cmd := exec.CommandContext(ctx, c.Argv[0], c.Argv[1:]...)
	cmd.Env = append(append(cmd.Environ(), "LC_ALL=C"), c.Env...)
	cmd.Stdin = strings.NewReader(c.Stdin)
	// A daemon that the command starts may hold its pipes open for ever.
	cmd.WaitDelay = 2 * time.Second

	var recent tail
	note := func(line string) {
		recent.add(line)
		op.Log(ctx, line)
	}
	stdout, stderr := &lineWriter{line: note}, &lineWriter{line: note}
	if c.Quiet {
		stdout.line = func(string) {}
	}
	cmd.Stdout, cmd.Stderr = stdout, stderr
	err := cmd.Run()
	stdout.flush()
	stderr.flush()

	if err == nil || errors.Is(err, exec.ErrWaitDelay) {
		return stdout.all.String(), nil
	}
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		err = fmt.Errorf("not finished after %s", c.Timeout)
	}
	return stdout.all.String(), &op.Error{Message: fmt.Sprintf("%s: %v", c.name(), err), Log: recent.lines}
}

// name is the program and its subcommands, without the flags.
func (c Command) name() string {
	words := []string{filepath.Base(c.Argv[0])}
	for _, arg := range c.Argv[1:] {
		if strings.HasPrefix(arg, "-") {
			break
		}
		words = append(words, arg)
	}
	return strings.Join(words, " ")
}

type tail struct {
	mu    sync.Mutex
	lines []string
}

func (t *tail) add(line string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.lines = append(t.lines, line)
	t.lines = t.lines[max(0, len(t.lines)-tailLines):]
}

// lineWriter keeps all that it is given, and passes on each line that is not blank.
type lineWriter struct {
	line func(string)
	all  bytes.Buffer
	sent int
}

func (w *lineWriter) Write(p []byte) (int, error) {
	w.all.Write(p)
	w.send(w.sent + bytes.LastIndexByte(w.all.Bytes()[w.sent:], '\n') + 1)
	return len(p), nil
}

func (w *lineWriter) flush() { w.send(w.all.Len()) }

func (w *lineWriter) send(end int) {
	for line := range bytes.Lines(w.all.Bytes()[w.sent:end]) {
		if text := strings.TrimRight(string(line), " \t\r\n"); text != "" {
			w.line(text)
		}
	}
	w.sent = end
}
