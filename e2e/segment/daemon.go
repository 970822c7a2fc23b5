//go:build linux

package segment

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"time"

	"github.com/prometheus/procfs"

	"slipway.dev/slipway/e2e/labctl"
)

// Daemon is a server that runs on one side.
type Daemon struct {
	cmd *exec.Cmd
	// Log is the file with its output.
	Log string
}

// Serve starts a server, with its output in a file of cmd.Dir, and waits until it has opened a UDP port.
func (s Side) Serve(cmd *exec.Cmd, port uint16) (*Daemon, error) {
	out, err := os.CreateTemp(cmd.Dir, "log")
	if err != nil {
		return nil, err
	}
	defer out.Close()
	cmd.Stdout, cmd.Stderr = out, out
	if err := s.Start(cmd); err != nil {
		return nil, err
	}
	d := &Daemon{cmd: cmd, Log: out.Name()}
	if err := labctl.Until(30*time.Second, func() error { return d.listens(port) }); err != nil {
		d.Stop()
		said, _ := os.ReadFile(d.Log)
		return nil, fmt.Errorf("%s: %w\n%s", cmd.Path, err, said)
	}
	return d, nil
}

func (d *Daemon) listens(port uint16) error {
	proc, err := procfs.NewFS(fmt.Sprint("/proc/", d.cmd.Process.Pid))
	if err != nil {
		return err
	}
	sockets, err := proc.NetUDP()
	for _, socket := range sockets {
		if socket.LocalPort == uint64(port) {
			return nil
		}
	}
	return errors.Join(fmt.Errorf("it has not opened UDP port %d", port), err)
}

// Stop kills it.
func (d *Daemon) Stop() { _, _ = d.cmd.Process.Kill(), d.cmd.Wait() }

// Usage gives its processor time so far, and the most memory that it has held, in bytes.
func (d *Daemon) Usage() (cpu time.Duration, peak uint64, err error) {
	proc, err := procfs.NewProc(d.cmd.Process.Pid)
	if err != nil {
		return 0, 0, err
	}
	stat, statErr := proc.Stat()
	status, err := proc.NewStatus()
	if err == nil && status.VmHWM == 0 {
		err = fmt.Errorf("%s has ended", d.cmd.Path)
	}
	return time.Duration(stat.CPUTime() * float64(time.Second)), status.VmHWM, errors.Join(statErr, err)
}
