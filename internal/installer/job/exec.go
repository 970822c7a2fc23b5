//go:build linux

package job

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"slipway.dev/slipway/internal/installer/wire"
)

const defaultPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// exec runs commands with t as their root. None of their processes outlives it.
func (in *install) exec(ctx context.Context, t tree, e wire.Exec) (err error) {
	for _, m := range [][2]string{{in.env.Dev, "/dev"}, {"/proc", "/proc"}, {in.env.Sys, "/sys"}} {
		if err := t.bind(m[0], m[1]); err != nil {
			return err
		}
	}
	if e.ResolvConf {
		restore, lendErr := t.lendResolvConf("/etc/resolv.conf")
		if lendErr != nil {
			return fmt.Errorf("lend the installer's resolv.conf: %w", lendErr)
		}
		defer func() { err = errors.Join(err, restore()) }()
	}

	// With a pipe of our own, waiting for a command doesn't wait for a daemon that it has started.
	r, w, err := os.Pipe()
	if err != nil {
		return err
	}
	defer r.Close()
	logged := make(chan struct{})
	go func() {
		defer close(logged)
		eachLine(r, in.log)
	}()
	defer func() {
		err = errors.Join(err, t.killAll(), w.Close(), r.SetReadDeadline(time.Now().Add(5*time.Second)))
		<-logged
	}()

	env := append([]string{"PATH=" + defaultPath, "HOME=/root"}, e.Env...)
	for _, args := range e.Commands {
		program, err := t.lookPath(args[0], assignments(strings.Join(env, "\n"))["PATH"])
		if err != nil {
			return err
		}
		cmd := exec.CommandContext(ctx, program)
		cmd.Args, cmd.Env, cmd.Dir, cmd.Stdout, cmd.Stderr = args, env, "/", w, w
		cmd.SysProcAttr = &syscall.SysProcAttr{Chroot: string(t), Setsid: true}
		cmd.Cancel = func() error { return unix.Kill(-cmd.Process.Pid, unix.SIGKILL) }
		// The arguments stay out of the errors, as they may hold a secret.
		switch err := cmd.Run(); {
		case err == nil:
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case errors.Is(err, unix.ENOEXEC):
			return fmt.Errorf("%s is no program for this machine, or is a script with no #! line", args[0])
		default:
			return fmt.Errorf("%s: %w", args[0], err)
		}
	}
	return nil
}

// bind makes a slave mount, so that unmounting it leaves the installer's own alone.
func (t tree) bind(source, name string) error {
	dir, err := t.resolve(name)
	if err != nil {
		return err
	}
	if err := makeFolders(dir, 0o755, -1, -1); err != nil {
		return err
	}
	if err := unix.Mount(source, dir, "", unix.MS_BIND|unix.MS_REC, ""); err != nil {
		return pathError("mount", name, err)
	}
	return pathError("mount", name, unix.Mount("", dir, "", unix.MS_SLAVE|unix.MS_REC, ""))
}

func (t tree) lookPath(name, searchPath string) (string, error) {
	if strings.Contains(name, "/") {
		return name, nil
	}
	for dir := range strings.SplitSeq(searchPath, ":") {
		program := path.Join("/", dir, name)
		if info, err := t.stat(program); err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
			return program, nil
		}
	}
	return "", fmt.Errorf("the partition has no program %s in %s", name, searchPath)
}

// lendResolvConf moves the system's own aside, which is often a link to a file that only exists once it runs.
func (t tree) lendResolvConf(source string) (restore func() error, err error) {
	lent, err := os.ReadFile(source)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errors.New("it has no name server; set network.nameservers")
	} else if err != nil {
		return nil, err
	}
	name, err := t.resolveParent("/etc/resolv.conf")
	if err != nil {
		return nil, err
	}
	aside := name + ".slipway"
	if _, err := os.Lstat(aside); err != nil { // or else a power cut has left the system's own there
		if err := os.Rename(name, aside); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	restore = func() error {
		if now := t.text("/etc/resolv.conf"); now != string(lent) && isThere(name) {
			return os.RemoveAll(aside) // the commands have made their own
		}
		if isThere(aside) {
			return os.Rename(aside, name)
		}
		return os.RemoveAll(name)
	}
	if err := t.write(ownFile("/etc/resolv.conf", lent, 0o644)); err != nil {
		return nil, errors.Join(err, os.Rename(aside, name))
	}
	return restore, nil
}

func isThere(name string) bool {
	_, err := os.Lstat(name)
	return err == nil
}

// killAll finds processes by their root folder, since a daemon leaves its process group.
func (t tree) killAll() error {
	for range 500 {
		links, err := filepath.Glob("/proc/[0-9]*/root")
		if err != nil {
			return err
		}
		var found bool
		for _, link := range links {
			root, _ := os.Readlink(link)
			pid, err := strconv.Atoi(filepath.Base(filepath.Dir(link)))
			if err == nil && strings.HasPrefix(root+"/", string(t)+"/") {
				found = true
				_ = unix.Kill(pid, unix.SIGKILL) // it may have ended since
			}
		}
		if !found {
			return nil
		}
		time.Sleep(20 * time.Millisecond)
	}
	return errors.New("a process that it started can't be killed")
}

// eachLine cuts long lines, and keeps only the last state of a progress bar.
func eachLine(r io.Reader, use func(string)) {
	for lines := bufio.NewReaderSize(r, 4096); ; {
		raw, _, err := lines.ReadLine()
		if err != nil {
			return
		}
		line := strings.TrimRight(string(raw), "\r")
		use(strings.ToValidUTF8(line[strings.LastIndexByte(line, '\r')+1:], "?"))
	}
}
