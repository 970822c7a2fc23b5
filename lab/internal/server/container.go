package server

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"

	"slipway.dev/slipway/lab/internal/host"
	"slipway.dev/slipway/lab/internal/network"
	"slipway.dev/slipway/lab/internal/rawdisk"
)

// ContainerCommand is the argument with which a board starts this program again. It must lead to [RunContainer].
const ContainerCommand = "container"

// RunContainer waits for the board's word on input, and becomes the system on a server's disk.
func RunContainer(input io.Reader) error {
	var boot host.Boot
	if err := json.NewDecoder(input).Decode(&boot); err != nil {
		return fmt.Errorf("read what to boot: %w", err)
	}
	return boot.Run()
}

// runContainer runs the system on the disk until it reboots or powers off, and leaves the disk unmounted.
func (h *hardware) runContainer(ctx context.Context, w watcher) (end ending, err error) {
	terminal, closeTerminal, err := h.console.terminal()
	if err != nil {
		return 0, err
	}
	defer closeTerminal()
	cmd := exec.CommandContext(ctx, self(), ContainerCommand)
	cmd.Stdout, cmd.Stderr = terminal, terminal
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Cloneflags: host.Namespaces}
	unplug := func() error { return h.onSegment(func() error { return network.Unplug(h.Name) }) }
	// The link goes first, so that peers hear no FIN or RST from the dying processes.
	cmd.Cancel = func() error { return errors.Join(unplug(), cmd.Process.Kill(), h.Group.Remove()) }
	input, err := cmd.StdinPipe()
	if err != nil {
		return 0, err
	}
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, unplug(), h.Group.Remove(), rawdisk.AwaitRelease(h.Disk(0))) }()

	pid := cmd.Process.Pid
	err = errors.Join(h.Group.Add(pid), h.onSegment(func() error { return network.Plug(h.Name, pid, h.Interface, h.Station) }))
	if err == nil {
		err = json.NewEncoder(input).Encode(host.Boot{
			Host: h.Host, Disk: host.Disk(h.path("")), Image: h.Disk(0), Console: terminal.Name(), Cgroups: h.Group.Hierarchies,
		})
	}
	_ = input.Close() // a child that has been told nothing exits
	w.setContainer(pid)
	waitErr := cmd.Wait()
	w.setContainer(0)

	// See "Behavior inside PID namespaces" in reboot(2).
	switch status, _ := cmd.ProcessState.Sys().(syscall.WaitStatus); {
	case status.Signal() == syscall.SIGHUP:
		return wasReset, err
	case status.Signal() == syscall.SIGINT, waitErr == nil:
		return poweredOff, err
	}
	return 0, errors.Join(err, ended("the system", waitErr))
}

// self is this very program, even if its file has been replaced since.
func self() string { return fmt.Sprintf("/proc/%d/exe", os.Getpid()) }
