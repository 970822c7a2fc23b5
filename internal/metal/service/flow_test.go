package service_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"slipway.dev/slipway/internal/bmc/redfishsim"
	"slipway.dev/slipway/internal/metal/control"
	"slipway.dev/slipway/internal/metal/service"
	"slipway.dev/slipway/internal/spec"
)

func TestBlankDiskIsInstalledOnce(t *testing.T) {
	s := onLoopback(t)
	s.check(s.apply(t.Context(), false))
	s.counts(1, 1, true)
	if s.login.trusted != s.server.stamp.HostKey {
		t.Errorf("trusted %q, want the installer's key", s.login.trusted)
	}
	s.equal(s.warning, "no driver")
	if rec := must(service.ReadRecord(filepath.Join(s.dir, "state"), s.cluster.Machines[0])); rec.Stage != control.Running {
		t.Errorf("the record is %+v", rec)
	}
	s.check(s.apply(t.Context(), true))
	s.counts(1, 1, true)

	// Off, it goes straight to its disk.
	s.check(s.server.PowerOff())
	s.check(s.apply(t.Context(), false))
	s.counts(2, 1, true)

	// With no records, and named, it is inspected, and the stamp saves it.
	s.check(s.server.PowerOff())
	s.check(os.RemoveAll(filepath.Join(s.dir, "state")))
	s.login.trusted = ""
	s.check(s.apply(t.Context(), true))
	s.counts(3, 1, true)
	if s.login.trusted != s.server.stamp.HostKey {
		t.Errorf("trusted %q, want the key in the stamp", s.login.trusted)
	}
}

func TestDataNeedsAName(t *testing.T) {
	s := onLoopback(t)
	s.server.data = true
	s.fails(s.apply(t.Context(), false), "label photos", "--erase cp1")
	s.counts(1, 0, false)
	s.check(s.apply(t.Context(), true))
	s.counts(1, 1, true) // the installer that was waiting did it
}

func TestBadImageSwitchesNothingOn(t *testing.T) {
	s := onLoopback(t)
	s.cluster.Machines[0].Image.SHA256 = strings.Repeat("0", 64)
	s.fails(s.apply(t.Context(), false), "checksum")
	s.counts(0, 0, false)
}

func TestWrongBMCPasswordStopsThePlan(t *testing.T) {
	s := onLoopback(t)
	s.cluster.Machines[0].BMC.Password = spec.Literal("another")
	s.fails(s.apply(t.Context(), true), "Check its bmc settings")
	s.counts(0, 0, false)
}

func TestPowerCutInMidWrite(t *testing.T) {
	s := onLoopback(t)
	s.server.midway = func(context.Context) { _ = s.server.PowerOff() }
	s.fails(s.apply(t.Context(), false), "lost power")
	s.check(s.apply(t.Context(), false))
	s.counts(2, 2, true)
}

func TestKilledRunGoesOnWithoutARestart(t *testing.T) {
	s := onLoopback(t)
	ctx, kill := context.WithCancel(t.Context())
	s.server.midway = func(job context.Context) { kill(); <-job.Done() }
	s.fails(s.apply(ctx, false), "canceled")
	s.check(s.apply(t.Context(), false))
	s.counts(1, 2, true)
}

func TestSecondClaimantStopsTheInstall(t *testing.T) {
	s := onLoopback(t)
	other := &server{params: s.server.params}
	s.server.midway = func(job context.Context) { go other.runInstaller(t.Context()); <-job.Done() }
	s.fails(s.apply(t.Context(), false), "a second installer")
	other.with(func() {
		if other.installs > 0 {
			t.Error("the second claimant got the job")
		}
	})
	s.counts(1, 1, false)
}

func TestSlowMachineIsLeftAlone(t *testing.T) {
	s := onLoopback(t)
	s.check(s.server.SetPower(true, redfishsim.Boot{}))
	s.fails(s.apply(t.Context(), false), "may only be slow")
	s.counts(1, 0, false)
	s.check(s.apply(t.Context(), true))
	s.counts(2, 1, true)
}

func TestMachineThatNeverNetbootsIsExplained(t *testing.T) {
	s := onLoopback(t)
	s.cluster.Timeouts.Boot = spec.Duration(50 * time.Millisecond)
	s.cluster.Machines[0].MAC[5]++
	s.fails(s.apply(t.Context(), false), "nothing was heard from 02:00:00:00:00:12", "slipway.iso", "slipway power off cp1")
	s.fails(s.apply(t.Context(), false), "nothing was heard")
	s.counts(1, 0, false)
}

func TestInstallThatNeverWorkedIsRedoneOnlyWithNewSettings(t *testing.T) {
	s := onLoopback(t)
	deaf := func(erase bool) {
		s.login.server = &server{}
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		go func() {
			for running := false; !running && ctx.Err() == nil; time.Sleep(5 * time.Millisecond) {
				s.server.with(func() { running = s.server.running })
			}
			stop()
		}()
		s.fails(s.apply(ctx, erase), "canceled")
		s.check(s.server.PowerOff())
	}
	deaf(false)
	deaf(true)
	s.counts(2, 1, false)

	s.login.server, s.cluster.Machines[0].Install.UserData = s.server, spec.Literal("#cloud-config\nlocale: en\n")
	s.check(s.apply(t.Context(), true))
	s.counts(3, 2, true)
}
