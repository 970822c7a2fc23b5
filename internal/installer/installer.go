//go:build linux

// Package installer is slipway-node as the /init of a netbooted machine. It is three processes:
// init, which only logs and supervises; the worker, which talks to the service and installs; and
// the kernel's module helper.
package installer

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"slipway.dev/slipway/internal/installer/modules"
)

// The names that the three processes are started by.
const (
	initName     = "/init"
	workerName   = "slipway-installer"
	modprobeName = "/sbin/modprobe"
)

// Invoked reports whether this process is one of the installer's, and must call Main. On a running
// host it is false whatever the program is called.
func Invoked() bool {
	if os.Getpid() == 1 && os.Args[0] == initName {
		// Only the kernel starts a process with no /proc. If its arguments turn out to be
		// missing, Main says so and does nothing more, where an exit would panic the kernel.
		if _, err := os.Stat("/proc/self"); err != nil && onInitramfs() {
			return true
		}
	}
	return invoked("/proc", os.Getpid(), os.Args[0])
}

func invoked(proc string, pid int, name string) bool {
	if pid == 1 {
		return name == initName && netbooted(cmdline(proc))
	}
	if name != workerName && name != modprobeName || !netbooted(cmdline(proc)) {
		return false
	}
	self, errSelf := os.Stat(proc + "/self/exe")
	first, errFirst := os.Stat(proc + "/1/exe")
	return errSelf == nil && errFirst == nil && os.SameFile(self, first) && strings.HasPrefix(cmdline(proc+"/1"), initName+"\x00")
}

func onInitramfs() bool {
	var root unix.Statfs_t
	return unix.Statfs("/", &root) == nil && (root.Type == unix.TMPFS_MAGIC || root.Type == unix.RAMFS_MAGIC)
}

func netbooted(cmdline string) bool {
	return slices.ContainsFunc(strings.Fields(cmdline), func(arg string) bool { return strings.HasPrefix(arg, "slipway.service=") })
}

// cmdline is empty if it can't be read.
func cmdline(dir string) string {
	data, _ := os.ReadFile(dir + "/cmdline")
	return string(data)
}

// Main runs the process that Invoked has found, and returns its exit status. As init it never returns.
func Main() int {
	run := work
	switch os.Args[0] {
	case initName:
		runInit()
	case modprobeName:
		run = modprobe
	}
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return 0
}

// modprobe is called by the kernel as "modprobe -q -- NAME", for a file system, a cipher or a kind of link.
func modprobe() error {
	loader, err := modules.Open(cmdline("/proc"))
	if err != nil {
		return err
	}
	return loader.Load(os.Args[len(os.Args)-1])
}
