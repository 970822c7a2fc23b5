//go:build linux

package installer

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"slipway.dev/slipway/internal/installer/wire"
)

// runInit never returns, as the kernel panics when its first process ends.
func runInit() {
	signal.Notify(make(chan os.Signal, 1)) // all of them; unlike Ignore, this is not inherited
	log := &logger{}
	defer func() {
		if cause := recover(); cause != nil {
			halt(log, fmt.Errorf("init crashed: %v", cause))
		}
	}()
	err := mountAll()
	log.addConsoles("/sys", "/dev")
	if err != nil {
		halt(log, err)
	}
	p, err := wire.ParseParams(cmdline("/proc"))
	if err != nil {
		halt(log, fmt.Errorf("%w; boot this machine from slipway's script or ISO", err))
	}
	if p.Syslog.IsValid() {
		log.addSyslog(p)
	}
	log.say("the installer has started on " + p.MAC.String())
	if err := prepareRoot(); err != nil {
		halt(log, err)
	}
	for pause := time.Second; ; pause = min(2*pause, time.Minute) {
		log.say(fmt.Sprintf("the installer stopped (%v), and starts again in %s", supervise(log), pause))
		time.Sleep(pause)
	}
}

// halt repeats the cause, for whoever opens a serial console later.
func halt(log *logger, cause error) {
	for {
		log.say("the installer can't go on: " + cause.Error())
		time.Sleep(time.Minute)
	}
}

func mountAll() error {
	const plain = unix.MS_NOSUID | unix.MS_NODEV
	for _, m := range []struct {
		kind, dir string
		flags     uintptr
	}{
		{"devtmpfs", "/dev", unix.MS_NOSUID},
		{"proc", "/proc", plain | unix.MS_NOEXEC},
		{"sysfs", "/sys", plain | unix.MS_NOEXEC},
		{"tmpfs", "/run", plain},
		{"tmpfs", "/tmp", plain},
	} {
		if err := mount(m.kind, m.dir, m.flags); err != nil {
			return err
		}
	}
	return nil
}

func mount(kind, dir string, flags uintptr) error {
	err := os.MkdirAll(dir, 0o755)
	if err == nil {
		err = unix.Mount(kind, dir, kind, flags, "")
	}
	if err != nil && !errors.Is(err, unix.EBUSY) {
		return fmt.Errorf("mount %s on %s: %w", kind, dir, err)
	}
	return nil
}

// prepareRoot adds the module helper, and the links in /dev that a job's shell scripts expect.
func prepareRoot() error {
	errs := []error{os.MkdirAll("/etc", 0o755), os.MkdirAll("/sbin", 0o755)}
	for link, target := range map[string]string{
		modprobeName: initName, "/dev/fd": "/proc/self/fd",
		"/dev/stdin": "fd/0", "/dev/stdout": "fd/1", "/dev/stderr": "fd/2",
	} {
		if err := os.Symlink(target, link); !errors.Is(err, os.ErrExist) {
			errs = append(errs, err)
		}
	}
	// Distributions differ in where their kernels look. One without modules has no such file.
	if err := os.WriteFile("/proc/sys/kernel/modprobe", []byte(modprobeName), 0); !errors.Is(err, os.ErrNotExist) {
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// supervise runs the worker once, reaps every orphan meanwhile, and returns how the worker ended.
func supervise(log *logger) error {
	null, err := os.Open(os.DevNull)
	if err != nil {
		return err
	}
	defer null.Close()
	output, input, err := os.Pipe()
	if err != nil {
		return err
	}
	defer output.Close()
	pid, err := syscall.ForkExec(initName, []string{workerName}, &syscall.ProcAttr{
		Env:   append(os.Environ(), "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"),
		Files: []uintptr{null.Fd(), input.Fd(), input.Fd()},
		// In a namespace of its own, a worker that crashes leaves no disk mounted.
		Sys: &syscall.SysProcAttr{Setsid: true, Unshareflags: unix.CLONE_NEWNS},
	})
	if err := errors.Join(err, input.Close()); err != nil {
		return err
	}
	relayed := make(chan struct{})
	go func() {
		defer close(relayed)
		relay(output, log.say, func(e ending) { e.carryOut(log) })
	}()

	var status unix.WaitStatus
	for ended := 0; ended != pid; {
		if ended, err = unix.Wait4(-1, &status, 0, nil); err != nil && !errors.Is(err, unix.EINTR) {
			return err
		}
	}
	// A job's commands must not go on writing to the disk. There may be none.
	_ = unix.Kill(-1, unix.SIGKILL)
	<-relayed
	if status.Signaled() {
		return errors.New(status.Signal().String())
	}
	return fmt.Errorf("status %d", status.ExitStatus())
}

// relay passes on the worker's output, a crash's trace included. Long lines are split.
func relay(output io.Reader, say func(string), end func(ending)) {
	for lines := bufio.NewReaderSize(output, maxLine); ; {
		line, _, err := lines.ReadLine()
		if err != nil {
			return
		}
		if name, ok := strings.CutPrefix(string(line), endingMark); ok {
			end(ending(name))
		} else if len(line) > 0 {
			say(string(line))
		}
	}
}
