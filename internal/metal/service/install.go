package service

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"slipway.dev/slipway/internal/bmc"
	"slipway.dev/slipway/internal/installer/wire"
	"slipway.dev/slipway/internal/metal/control"
	"slipway.dev/slipway/internal/plan"
)

// intent is leave for one install. It belongs to the installer that was inspected, is handed out
// once, and ends with its request. It is never stored.
type intent struct {
	job     wire.Job
	claimed bool
	doing   string
	outcome *wire.Outcome
	// settled is closed when the request ends. recorded is valid from then on.
	settled  chan struct{}
	recorded bool
}

const resumeFix = "Apply again. The disk is marked as half written, so the install will start over."

func (s *Service) install(ctx context.Context, m *machine, q control.Request, r control.Reporter) (reply control.Reply, err error) {
	if q.Job == nil {
		return reply, errors.New("the request has no job")
	}
	end, err := s.begin(m, q)
	if err != nil {
		return reply, err
	}
	defer end()
	in := &intent{job: *q.Job, settled: make(chan struct{})}
	in.job.Stamp.Intent = rand.Text()
	holder, err := s.offer(m, in)
	if err != nil {
		return reply, err
	}
	defer s.locked(func() {
		holder.intent = nil
		close(in.settled)
	})

	if err := s.awaitOutcome(ctx, m, q, r, holder); err != nil {
		return reply, err
	}
	reply.Outcome = *in.outcome
	stamp := in.outcome.Stamp
	if in.outcome.Error != "" || stamp == nil {
		in.recorded = true
		return reply, &plan.Failure{Err: errors.New(in.outcome.Error), Log: in.outcome.Log, Fix: "Mend the cause, and apply again. The machine waits in the installer."}
	}
	err = s.keep(m, func(rec *control.Record) { rec.Stage, rec.Stamp, rec.Recipe = control.Installed, stamp, q.Recipe })
	if in.recorded = err == nil; in.recorded {
		s.locked(func() { holder.left = true })
		s.preferDisk(ctx, m, q.Pin, holder)
	}
	return reply, err
}

// offer gives the intent to the installer that saw the disk as the plan has it.
func (s *Service) offer(m *machine, in *intent) (*session, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	holder := m.session
	if holder == nil || holder.hardware == nil ||
		!slices.ContainsFunc(holder.hardware.Disks, func(d wire.Disk) bool { return d.Device == in.job.Disk.Device && d.Digest == in.job.Disk.Digest }) {
		return nil, &plan.Failure{Err: errors.New("it has restarted since it was inspected, so nothing was written"), Fix: "Apply again."}
	}
	holder.intent = in
	holder.wake()
	return holder, nil
}

func (s *Service) awaitOutcome(ctx context.Context, m *machine, q control.Request, r control.Reporter, holder *session) error {
	defer s.watchPower(ctx, m, q.Pin, &plan.Failure{Err: errors.New("it lost power during the install"), Fix: resumeFix})()
	waiting, limit, start := waitingFor(m), time.Duration(s.Cluster.Timeouts.Install), time.Now()
	return s.await(ctx, m, r, func() (bool, error) {
		in, silence := holder.intent, time.Since(holder.heard)
		switch {
		case in.outcome != nil:
			return true, nil
		case silence > s.pace.lost:
			return false, &plan.Failure{Err: fmt.Errorf("its installer has been silent for %s", silence.Round(time.Second)), Log: slices.Clone(m.tail),
				Fix: "Check its power and its network. " + resumeFix}
		case time.Since(start) > limit:
			return false, &plan.Failure{Err: fmt.Errorf("the install was stopped after %s, at: %s", limit, in.doing), Log: slices.Clone(m.tail),
				Fix: "If it is only slow, raise timeouts.install. " + resumeFix}
		case silence > s.pace.quiet:
			waiting("its installer, which has fallen silent")
		case in.doing != "":
			waiting("the installer: " + in.doing)
		default:
			waiting("the installer to take its job")
		}
		return false, nil
	})
}

// preferDisk does through the BMC what the installer does with a boot entry under UEFI. A failure
// costs only time, as a machine that netboots is sent on to its disk.
func (s *Service) preferDisk(ctx context.Context, m *machine, pin string, holder *session) {
	var bios bool
	if s.locked(func() { bios = holder.hardware != nil && !holder.hardware.UEFI }); !bios {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, s.pace.quiet/2)
	defer cancel()
	if err := s.withBMC(ctx, m, pin, func(b *bmc.BMC) error { return b.NextBoot(ctx, bmc.Disk) }); err != nil {
		s.locked(func() { s.note(m, "could not make the disk its next boot device: "+err.Error()) })
	}
}

// bootDisk switches a machine on, or sends it out of the installer. Its user data is on offer only while this lasts.
func (s *Service) bootDisk(ctx context.Context, m *machine, q control.Request, r control.Reporter) error {
	if q.Stamp != nil {
		if err := s.keep(m, func(rec *control.Record) { rec.Stage, rec.Stamp = control.Installed, q.Stamp }); err != nil {
			return err
		}
	}
	end, err := s.begin(m, q)
	if err != nil {
		return err
	}
	defer end()
	s.locked(func() {
		if m.session != nil {
			m.session.wake()
		}
	})
	if q.Start {
		q.Do = control.PowerOn
		if err := s.switchPower(ctx, m, q); err != nil {
			return err
		}
	}
	return s.await(ctx, m, r, func() (bool, error) { return false, nil })
}
