//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"
)

// binDir is where k3s would unpack its programs, in the data folder.
const binDir = "data/d0b1e000/bin"

// testClient ignores the proxy variables, which are meant for k3s.
var testClient = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: 2 * time.Minute}

// part gets a file from the test, once.
func part(dataDir, name string) (string, error) {
	path := filepath.Join(dataDir, binDir, name)
	if exists(path) {
		return path, nil
	}
	resp, err := testClient.Get(tester + "/parts/" + name)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return "", fmt.Errorf("the test has no %s: %w", name, os.ErrNotExist)
	}
	data, err := io.ReadAll(resp.Body)
	if err != nil {
		return "", err
	}
	// A child forked while the file is open for writing would make it "text file busy".
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return path, write(path, string(data), 0o755)
}

// report tells the test of what must not be lost with the host's disk or journal.
func report(kind, text string) {
	if resp, err := testClient.Post(tester+"/events/"+kind, "text/plain", strings.NewReader(text)); err == nil {
		_ = resp.Body.Close()
	}
}

// embed runs a program as if it were inside k3s: it can't outlive this process. ended is told if it stops first.
func (h *host) embed(ctx context.Context, name string, args []string, stop syscall.Signal, ended func(error)) error {
	path, err := part(h.path(""), name)
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Env, cmd.Stderr = []string{"GOMAXPROCS=2"}, os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(stop) }, 3*time.Second
	h.children.Go(func() {
		runtime.LockOSThread() // Pdeathsig watches the thread
		if err := cmd.Run(); ctx.Err() == nil {
			ended(errors.Join(fmt.Errorf("%s exited", name), err))
		}
	})
	return nil
}

// component runs a part of Kubernetes, with the user's NAME-arg over the given flags.
func (h *host) component(ctx context.Context, name string, flags map[string]string) error {
	var args []string
	for _, arg := range h.config[name+"-arg"] {
		key, _, _ := strings.Cut(strings.TrimLeft(arg, "-"), "=")
		delete(flags, key)
		args = append(args, "--"+strings.TrimLeft(arg, "-"))
	}
	for _, key := range slices.Sorted(maps.Keys(flags)) {
		args = append(args, "--"+key+"="+flags[key])
	}
	return h.embed(ctx, name, args, syscall.SIGKILL, h.fail)
}
