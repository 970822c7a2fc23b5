package service_test

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"slipway.dev/slipway/internal/bmc/redfishsim"
	"slipway.dev/slipway/internal/installer/session"
	"slipway.dev/slipway/internal/installer/wire"
	"slipway.dev/slipway/internal/plan"
	"slipway.dev/slipway/internal/spec"
)

// server is a model of a machine with one disk. Its BMC and its installer's session are the real code.
type server struct {
	params func() wire.Params

	mu       sync.Mutex
	cut      context.CancelFunc // nil while it is off
	running  bool               // its installed system
	data     bool
	stamp    *wire.Stamp
	starts   int
	installs int
	// midway, if set, runs halfway through the next install.
	midway func(context.Context)
	seed   []wire.File
}

func (s *server) with(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
}

func (s *server) On() (on bool) {
	s.with(func() { on = s.cut != nil })
	return on
}

func (s *server) SetPower(on bool, boot redfishsim.Boot) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.cut != nil {
		s.cut()
	}
	if s.cut, s.running = nil, false; !on {
		return nil
	}
	var ctx context.Context
	ctx, s.cut = context.WithCancel(context.Background())
	if s.starts++; boot.Target == "Cd" {
		go s.runInstaller(ctx)
	} else {
		s.running = s.bootable()
	}
	return nil
}

func (s *server) runInstaller(ctx context.Context) {
	_ = session.Options{Backoff: 20 * time.Millisecond, Heartbeat: 20 * time.Millisecond}.Run(ctx, s.params(), s, func(string) {})
}

func (s *server) bootable() bool { return s.stamp != nil && !s.stamp.Finished.IsZero() }

func (s *server) Inspect(context.Context) (wire.Hardware, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	disk := wire.Disk{Device: "/dev/sda", Serial: "S1", Size: 1 << 30, Blank: !s.data, Stamp: s.stamp, Digest: fmt.Sprint(s.data, s.stamp)}
	if s.data {
		disk.Contents = []string{"partition 1: ext4, label photos"}
	}
	return wire.Hardware{Arch: "amd64", UEFI: true, Disks: []wire.Disk{disk}}, nil
}

func (s *server) Install(ctx context.Context, job wire.Job, open session.Opener, r session.Reporter) wire.Outcome {
	var midway func(context.Context)
	unfinished := job.Stamp
	s.with(func() { s.data, s.stamp, s.installs, midway, s.midway = true, &unfinished, s.installs+1, s.midway, nil })
	r.Doing(job.Actions[0].Name)
	r.Log("writing")
	if midway != nil {
		midway(ctx)
	}
	if err := verify(ctx, *job.Actions[0].Image, open); err != nil {
		return wire.Outcome{Intent: job.Stamp.Intent, Error: err.Error()}
	}
	done := job.Stamp
	done.Finished, done.HostKey = time.Now(), "key of "+done.Intent
	s.with(func() { s.stamp, s.seed = &done, job.Seed })
	return wire.Outcome{Intent: done.Intent, Stamp: &done, Warnings: []string{"no driver"}}
}

func verify(ctx context.Context, blob wire.Blob, open session.Opener) error {
	body, err := open(ctx, blob)
	if err != nil {
		return err
	}
	defer body.Close()
	hash := sha256.New()
	if _, err := io.Copy(hash, body); err != nil || fmt.Sprintf("%x", hash.Sum(nil)) != blob.SHA256 {
		return errors.Join(err, errors.New("the image differs"))
	}
	return ctx.Err()
}

func (*server) SetClock(time.Time)     {}
func (s *server) Leave(wire.Job) error { return s.Reboot() }
func (s *server) PowerOff() error      { return s.SetPower(false, redfishsim.Boot{}) }

func (s *server) Reboot() error {
	s.with(func() { s.running = s.bootable() })
	return nil
}

// login is SSH to the server.
type login struct {
	server  *server
	trusted string
}

func (l *login) Trust(_ context.Context, _ spec.Machine, key string) error {
	l.trusted = key
	return nil
}

func (*login) Answers(context.Context, spec.Machine) bool { return false }

func (l *login) Ready(context.Context, spec.Machine, plan.Reporter) (err error) {
	for range 100 { // so that no test waits for a retry
		err = errors.New("no answer")
		l.server.with(func() {
			if l.server.running && (l.trusted == "" || l.trusted == l.server.stamp.HostKey) {
				err = nil
			}
		})
		if err == nil {
			break
		}
		time.Sleep(5 * time.Millisecond)
	}
	return err
}
