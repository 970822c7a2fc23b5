package workflow

import (
	"cmp"
	"regexp"
	"strings"

	"slipway.dev/slipway/internal/installer/wire"
)

func (s *step) reboot() { s.leftBy = s.title() }

func (s *step) kexec() {
	s.leftBy = s.title()
	s.workflow.Leave.Kexec = &wire.Kexec{
		Partition: s.partition("BLOCK_DEVICE"), FSType: s.text("FS_TYPE"), Cmdline: s.text("CMD_LINE"),
		Kernel: s.rooted("KERNEL_PATH"), Initrd: s.rooted("INITRD_PATH"), GrubCfg: s.rooted("GRUBCFG_PATH"),
	}
}

// waitdaemon exists so that Tinkerbell hears of success before the machine goes away. The installer
// always sees to that, so only the delay and the inner action are left.
func (s *step) waitdaemon() {
	s.workflow.Leave.Delay = s.seconds("WAIT_SECONDS", cmp.Or(s.text("WAIT_SECONDS"), "10"))
	s.needless("CONTAINER_RUNTIME")
	inner := s.required("IMAGE")
	switch program := programOf(inner); {
	case inner == "":
	case program == "kexec" && len(s.Command) == 0:
		s.kexec()
	case program == "reboot" && len(s.Command) == 0, onlyReboots.MatchString(strings.TrimSpace(strings.Join(s.Command, " "))):
		s.needless("BLOCK_DEVICE", "FS_TYPE") // templates that reboot some machines and kexec others set them for both
		s.reboot()
	default:
		s.refuse("waitdaemon can run kexec, reboot, or a command that only reboots, but not this use of %q", inner)
	}
}

// onlyReboots matches a whole command, so that nothing else which it would do is dropped unseen.
var onlyReboots = func() *regexp.Regexp {
	const (
		bin     = `(?:(?:/usr)?/s?bin/)?`
		enter   = `(?:` + bin + `nsenter(?: (?:-[a-zA-Z]+1?|--[a-z]*(?:=1)?|1))* )?`
		shell   = `(?:` + bin + `(?:ba|a)?sh -c )?`
		trigger = ` ?> ?/proc/sysrq-trigger`
		prepare = `(?:(?:sync|sleep \d+|echo 1 ?> ?/proc/sys/kernel/sysrq|echo [su]` + trigger + `)\s*(?:&&|;|\n)\s*)*`
		reboot  = `(?:` + bin + `(?:systemctl )?reboot(?: -f| --force)*|echo b` + trigger + `)`
	)
	return regexp.MustCompile(`^` + enter + shell + prepare + enter + reboot + `$`)
}()
