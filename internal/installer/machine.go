//go:build linux

package installer

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sys/unix"

	"slipway.dev/slipway/internal/installer/firmware"
	"slipway.dev/slipway/internal/installer/hardware"
	"slipway.dev/slipway/internal/installer/job"
	"slipway.dev/slipway/internal/installer/modules"
	"slipway.dev/slipway/internal/installer/network"
	"slipway.dev/slipway/internal/installer/session"
	"slipway.dev/slipway/internal/installer/wire"
)

const efiVariables = "/sys/firmware/efi/efivars"

// machine is the session's view of the real thing.
type machine struct {
	loader  *modules.Loader
	devices *modules.Watcher
}

func (m machine) Inspect(ctx context.Context) (wire.Hardware, error) {
	m.devices.Settle(ctx)
	network.RaiseIdlePorts() // those whose drivers were slower than the boot port's
	return hardware.Inspect("/")
}

func (m machine) Install(ctx context.Context, j wire.Job, open session.Opener, report session.Reporter) wire.Outcome {
	// The job may rest on an inspection from an earlier boot.
	m.devices.Settle(ctx)
	env := job.Env{Open: open, Report: report, Sys: "/sys", Dev: "/dev"}
	if hardware.UEFI("/sys") {
		// Mounted before the job, for its commands too. It fails only the boot entry.
		_ = m.loader.Load("efivarfs") // the mount tells
		mounted := mount("efivarfs", efiVariables, unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC)
		env.BootEntry = func(esp job.ESP) error {
			if mounted != nil {
				return mounted
			}
			return firmware.Variables(efiVariables).BootEntry(esp)
		}
	}
	return job.Run(ctx, j, env)
}

// SetClock leaves a small difference alone, which may be only the time that the order took.
func (machine) SetClock(now time.Time) {
	if time.Until(now).Abs() < 2*time.Second {
		return
	}
	if err := unix.ClockSettime(unix.CLOCK_REALTIME, new(unix.NsecToTimespec(now.UnixNano()))); err != nil {
		say("set the clock: " + err.Error())
		return
	}
	say("set the clock to " + now.UTC().Format(time.RFC3339))
}

func (machine) Leave(j wire.Job) error {
	if j.Leave.Kexec == nil {
		return reboot.request()
	}
	if err := job.LoadKexec(j, job.Env{Report: consoleReporter{}, Sys: "/sys", Dev: "/dev"}); err != nil {
		return fmt.Errorf("load the installed kernel: %w", err)
	}
	if err := firmware.Variables(efiVariables).ForgetNext(); err != nil {
		consoleReporter{}.Log(err.Error())
	}
	return kexec.request()
}

func (machine) Reboot() error   { return reboot.request() }
func (machine) PowerOff() error { return powerOff.request() }

// consoleReporter is for the time after the outcome, when the service takes no more reports.
type consoleReporter struct{}

func (consoleReporter) Doing(name string)   { say(name) }
func (consoleReporter) Progress(_, _ int64) {}
func (consoleReporter) Log(line string)     { say(line) }
