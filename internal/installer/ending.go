//go:build linux

package installer

import (
	"fmt"
	"time"

	"golang.org/x/sys/unix"
)

// ending is a way to leave the installer. The worker asks init for it in its output, so that all
// lines before it are out first.
type ending string

const (
	reboot   ending = "reboot"
	powerOff ending = "power off"
	kexec    ending = "kexec"
)

// endingMark starts the request's line. No logged line has a control character.
const endingMark = "\x00"

func (e ending) request() error {
	_, err := fmt.Println(endingMark + string(e))
	return err
}

// carryOut returns only if the kernel refuses.
func (e ending) carryOut(log *logger) {
	command, ok := map[ending]int{
		reboot: unix.LINUX_REBOOT_CMD_RESTART, powerOff: unix.LINUX_REBOOT_CMD_POWER_OFF, kexec: unix.LINUX_REBOOT_CMD_KEXEC,
	}[e]
	if !ok {
		return
	}
	log.say("leaving: " + string(e))
	unix.Sync()
	log.drain(2 * time.Second)
	log.say(fmt.Sprintf("%s: %v", e, unix.Reboot(command)))
	if e == kexec {
		reboot.carryOut(log)
	}
}
