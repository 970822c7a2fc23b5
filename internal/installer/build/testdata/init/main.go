//go:build linux

// Init shows the kernel's arguments, and switches the guest off.
package main

import (
	"fmt"
	"os"
	"syscall"
)

func main() {
	if os.Getpid() != 1 {
		return
	}
	_ = os.Mkdir("/proc", 0o755)
	_ = syscall.Mount("proc", "/proc", "proc", 0, "")
	line, err := os.ReadFile("/proc/cmdline")
	fmt.Printf("init sees %q, %v\n", line, err)
	// Linux has yet to send this to the serial port; TCSBRK waits for it.
	_, _, _ = syscall.Syscall(syscall.SYS_IOCTL, 1, 0x5409, 1)
	_ = syscall.Reboot(syscall.LINUX_REBOOT_CMD_POWER_OFF)
}
