package session

import (
	"context"
	"errors"
	"io"
	"sync"

	"slipway.dev/slipway/internal/installer/wire"
)

// install reports whether the machine has left.
func (s *session) install(ctx context.Context, job wire.Job) (left bool, err error) {
	intent := job.Stamp.Intent
	if outcome, seen := s.journal.Outcomes[intent]; seen {
		s.sayOnce("repeat", "the install "+intent+" has run before, and is not run again")
		return s.conclude(ctx, job, outcome, nil)
	}
	if err := s.journal.start(intent); err != nil {
		return false, err
	}
	s.say("installing on " + job.Disk.Device)
	news := newReporter(s, intent)
	outcome, stopped := s.work(ctx, job, news)
	outcome.Intent = intent
	if err := s.journal.end(outcome); err != nil {
		return false, err
	}
	if stopped != nil {
		s.say("the install was stopped: " + stopped.Error())
		return false, ctx.Err()
	}
	for _, warning := range outcome.Warnings {
		s.say("warning: " + warning)
	}
	if outcome.Error != "" {
		s.say("the install failed: " + outcome.Error)
	}
	return s.conclude(ctx, job, outcome, news)
}

// work runs the job beside its reports. The error is why it was stopped from outside.
func (s *session) work(ctx context.Context, job wire.Job, news *reporter) (wire.Outcome, error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	finished := make(chan struct{})
	var reports sync.WaitGroup
	reports.Go(func() { stop(news.run(ctx, finished)) })
	outcome := s.machine.Install(ctx, job, func(ctx context.Context, blob wire.Blob) (io.ReadCloser, error) {
		return s.open(ctx, blob, stop)
	}, news)
	stopped := context.Cause(ctx)
	// A report under way may end, or its lines would be sent twice.
	close(finished)
	reports.Wait()
	return outcome, stopped
}

// conclude posts the outcome until it is answered, and leaves once a success is on record.
func (s *session) conclude(ctx context.Context, job wire.Job, outcome wire.Outcome, news *reporter) (left bool, err error) {
	for retry := (backoff{limit: s.Backoff}); ; {
		if news != nil {
			// Lines are not worth holding up the outcome, whose request meets the same trouble.
			_ = news.flush(ctx)
		}
		err := s.client.post(ctx, wire.DonePath, s.Stall, outcome, nil)
		switch {
		case err == nil && outcome.Error == "":
			return true, s.leave(ctx, job)
		case err == nil:
			return false, nil
		case errors.Is(err, errGone) || refused(err):
			s.sayOnce("done", "the outcome of "+outcome.Intent+" is not on record: "+err.Error())
			return false, nil
		}
		if err := s.waitIdle(ctx, &retry, err); err != nil {
			return false, err
		}
	}
}

func (s *session) leave(ctx context.Context, job wire.Job) error {
	s.say("the install is on record; starting the installed system")
	if err := sleep(ctx, job.Leave.Delay); err != nil {
		return err
	}
	if err := s.machine.Leave(job); err != nil {
		s.say(err.Error() + "; rebooting instead")
		return s.machine.Reboot()
	}
	return nil
}
