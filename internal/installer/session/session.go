// Package session is the installer's side of the talk with the boot service. It touches the
// machine only through Machine, so it runs anywhere.
package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"slipway.dev/slipway/internal/installer/wire"
)

// Machine carries out orders. Once Leave, Reboot or PowerOff has returned nil, the session is over.
type Machine interface {
	Inspect(context.Context) (wire.Hardware, error)
	// Install must return soon after its context ends.
	Install(context.Context, wire.Job, Opener, Reporter) wire.Outcome
	SetClock(time.Time)
	// Leave starts the installed system. If it fails, Reboot is called.
	Leave(wire.Job) error
	Reboot() error
	PowerOff() error
}

// Opener streams a blob. The reader outlasts faults of the network and of the service, and leaves
// the checksum to its caller.
type Opener = func(context.Context, wire.Blob) (io.ReadCloser, error)

// Reporter takes news of a running install, from any goroutine.
type Reporter interface {
	Doing(name string)
	Progress(done, total int64)
	Log(line string)
}

// Options adjust a session. The zero value of each is its default.
type Options struct {
	// Backoff is the longest pause between two tries. Default: 3 s.
	Backoff time.Duration
	// Heartbeat is the longest pause between two reports. Default: wire.Heartbeat.
	Heartbeat time.Duration
	// Stall is how long a connection may be silent; a poll has wire.PollTime more. Default: 15 s.
	Stall time.Duration
	// Stranger is how long only another authority may answer before a reboot. Default: 30 s.
	Stranger time.Duration
	// Journal is a file, gone at the next boot, that keeps the token and the intents through a
	// crash. Default: none.
	Journal string
	// Dial makes the connections. Default: the system's way.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
}

// Run follows the service's orders, however long it is away. It returns nil when the machine has
// left, and an error if it can't leave or ctx ends. Calls of log never overlap.
func (o Options) Run(ctx context.Context, p wire.Params, m Machine, log func(string)) error {
	o.Backoff = cmp.Or(o.Backoff, 3*time.Second)
	o.Heartbeat = cmp.Or(o.Heartbeat, wire.Heartbeat)
	o.Stall = cmp.Or(o.Stall, 15*time.Second)
	o.Stranger = cmp.Or(o.Stranger, 30*time.Second)
	if o.Dial == nil {
		o.Dial = (&net.Dialer{Timeout: o.Stall}).DialContext
	}
	j, err := openJournal(o.Journal)
	if err != nil {
		return err
	}
	s := &session{Options: o, params: p, machine: m, journal: j, voice: &voice{log: log}}
	if s.client, err = newClient(p, j.Token, o); err != nil {
		return err
	}
	defer s.client.http.CloseIdleConnections()

	err = s.run(ctx)
	if errors.Is(err, errAbandoned) {
		s.say("rebooting, to netboot from the service that is there now")
		return m.Reboot()
	}
	return err
}

var errAbandoned = errors.New("the service that booted this machine is gone")

type session struct {
	Options
	*voice
	params  wire.Params
	machine Machine
	client  *client
	journal *journal
}

func (s *session) run(ctx context.Context) error {
	if s.journal.Running != "" {
		// A crash is a failure, so the machine stays.
		if _, err := s.conclude(ctx, wire.Job{}, s.journal.Outcomes[s.journal.Running], nil); err != nil {
			return err
		}
	}
	var hardware *wire.Hardware
	for {
		asked := time.Now()
		order, err := s.poll(ctx, hardware)
		if err != nil {
			return err
		}
		hardware = nil
		if !order.Time.IsZero() {
			s.machine.SetClock(order.Time)
		}
		s.sayOnce("order", order.Message)

		pause := s.Backoff
		switch {
		case order.Do == wire.Wait:
			// The service holds a poll. One that doesn't must not be flooded.
			pause = s.Backoff/firstPause - time.Since(asked)
		case order.Do == wire.Inspect:
			if hardware = s.inspect(ctx); hardware != nil {
				pause = 0
			}
		case order.Do == wire.Install && order.Install != nil:
			if left, err := s.install(ctx, *order.Install); left || err != nil {
				return err
			}
			pause = s.Backoff / firstPause
		case order.Do == wire.Reboot:
			s.say("rebooting, as ordered")
			return s.machine.Reboot()
		case order.Do == wire.PowerOff:
			s.say("powering off, as ordered")
			return s.machine.PowerOff()
		default:
			s.sayOnce("verb", fmt.Sprintf("can't follow the order %q; build a new installer with slipway installer build", order.Do))
		}
		if err := sleep(ctx, pause); err != nil {
			return err
		}
	}
}

// poll asks until it has an order.
func (s *session) poll(ctx context.Context, hardware *wire.Hardware) (wire.Order, error) {
	inspected := time.Now()
	for retry := (backoff{limit: s.Backoff}); ; {
		var order wire.Order
		poll := wire.Poll{Version: wire.Version, MAC: s.params.MAC, Hardware: hardware}
		err := s.client.post(ctx, wire.PollPath, wire.PollTime+s.Stall, poll, &order)
		if err == nil {
			s.sayOnce("service", "in touch with the service at "+s.params.Service.String())
			return order, nil
		}
		if err := s.waitIdle(ctx, &retry, err); err != nil {
			return order, err
		}
		// After a long absence the service asks again, and gets the disks as they are then.
		if time.Since(inspected) > s.Stall {
			hardware = nil
		}
	}
}

func (s *session) inspect(ctx context.Context) *wire.Hardware {
	hardware, err := s.machine.Inspect(ctx)
	if err != nil {
		s.sayOnce("inspect", "inspect the hardware: "+err.Error())
		return nil
	}
	s.sayOnce("inspect", fmt.Sprintf("inspected the hardware; disks: %d, network ports: %d", len(hardware.Disks), len(hardware.NICs)))
	return &hardware
}

// waitIdle pauses after a failed request while no job runs, when a reboot would cut nothing short.
func (s *session) waitIdle(ctx context.Context, retry *backoff, cause error) error {
	s.sayTrouble(ctx, cause)
	if errors.Is(cause, errStranger) && s.client.estranged() >= s.Stranger {
		return errAbandoned
	}
	return retry.wait(ctx)
}

func (s *session) sayTrouble(ctx context.Context, cause error) {
	if ctx.Err() == nil {
		s.sayOnce("service", fmt.Sprintf("waiting for the service at %s: %v", s.params.Service, cause))
	}
}
