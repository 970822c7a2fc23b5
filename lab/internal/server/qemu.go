package server

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"slipway.dev/slipway/lab/internal/parts"
)

// runQEMU runs the server until its guest resets or powers off.
func (h *hardware) runQEMU(ctx context.Context, from Device, w watcher) (ending, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return 0, err
	}
	monitor, theirs := os.NewFile(uintptr(pair[0]), "qmp"), os.NewFile(uintptr(pair[1]), "qmp")
	defer monitor.Close()
	defer theirs.Close()

	cmd := exec.CommandContext(ctx, qemu, h.qemuArgs(from)...)
	cmd.Dir, cmd.ExtraFiles = h.Dir, []*os.File{theirs}
	// Removing the cgroup thaws it, without which a frozen QEMU would not die.
	cmd.Cancel = func() error { return errors.Join(cmd.Process.Kill(), h.Group.Remove()) }
	if !h.Bond {
		tap, err := h.tap()
		if err != nil {
			return 0, err
		}
		defer tap.Close()
		cmd.ExtraFiles = append(cmd.ExtraFiles, tap)
	}
	// Only the boot loader's words show that the firmware has given up on the first device.
	var handOver atomic.Bool
	cmd.Stdout = io.MultiWriter(h.console, &trigger{text: parts.Greeting, fire: func() {
		if from == Disk {
			return
		}
		w.event("boot " + string(Disk))
		if !h.Real {
			handOver.Store(true)
			stop()
		}
	}})
	cmd.Stderr = cmd.Stdout
	keyboard, err := cmd.StdinPipe()
	if err != nil {
		return 0, err
	}
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	_ = theirs.Close() // or the monitor would never end
	defer h.console.attach(keyboard)()

	var reason string
	if err = h.Group.Add(cmd.Process.Pid); err == nil {
		reason = awaitShutdown(monitor)
	}
	stop()
	waitErr := cmd.Wait()
	switch {
	case handOver.Load():
		return reachedDisk, nil
	case reason == "guest-reset":
		return wasReset, nil
	case reason == "guest-shutdown":
		return poweredOff, nil
	}
	return 0, errors.Join(err, ended("QEMU", waitErr))
}

// awaitShutdown starts a paused guest, and returns the cause of its SHUTDOWN event, or nothing if QEMU ends without one.
// See https://www.qemu.org/docs/master/interop/qemu-qmp-ref.html.
func awaitShutdown(monitor io.ReadWriter) string {
	fmt.Fprintln(monitor, `{"execute": "qmp_capabilities"} {"execute": "cont"}`)
	for decoder := json.NewDecoder(monitor); ; {
		var message struct {
			Event string
			Data  struct{ Reason string }
		}
		if decoder.Decode(&message) != nil {
			return ""
		}
		if message.Event == "SHUTDOWN" {
			return message.Data.Reason
		}
	}
}

// trigger calls fire the first time that text is written to it, in however many pieces.
type trigger struct {
	text, tail string
	fire       func()
}

func (t *trigger) Write(data []byte) (int, error) {
	seen := t.tail + string(data)
	if t.fire != nil && strings.Contains(seen, t.text) {
		t.fire()
		t.fire = nil
	}
	t.tail = seen[max(0, len(seen)-len(t.text)):]
	return len(data), nil
}
