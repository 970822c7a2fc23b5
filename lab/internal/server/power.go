package server

import (
	"context"
	"fmt"
	"io"
	"sync"
)

// Device is something to boot from.
type Device string

// The devices.
const (
	Default Device = "" // the disk if it boots, or else the network
	Network Device = "network"
	CD      Device = "cd"
	Disk    Device = "disk"
)

// ending is how one boot came to an end.
type ending int

const (
	poweredOff ending = iota
	wasReset
	reachedDisk // the firmware went on to the disk, and a container is to take over
)

// machine is what power switches.
type machine interface {
	// choose returns the device that the firmware would start with, given the BMC's.
	choose(ctx context.Context, once Device, media string) (Device, error)
	// boot runs the machine until it stops or ctx ends. It tells w what happens meanwhile.
	boot(ctx context.Context, from Device, w watcher) (ending, error)
}

type watcher interface {
	event(text string)
	setContainer(pid int)
}

// Status is what a server is doing.
type Status struct {
	On        bool
	Once      Device // for the next start only
	Container int    // its first process, while it runs as one
}

// power takes a machine from power-on, through any resets, to power-off.
type power struct {
	machine         machine
	console, events io.Writer

	switching sync.Mutex // held for the whole of a change, and guards cut
	cut       func()     // returns once the machine has stopped

	mu    sync.Mutex
	state Status
	media string // the URL of the image in the CD drive
}

func (p *power) update(f func(*Status)) Status {
	p.mu.Lock()
	defer p.mu.Unlock()
	f(&p.state)
	return p.state
}

func (p *power) status() Status       { return p.update(func(*Status) {}) }
func (p *power) setContainer(pid int) { p.update(func(s *Status) { s.Container = pid }) }
func (p *power) event(text string)    { fmt.Fprintln(p.events, text) }

func (p *power) setOnce(d Device, media string) {
	p.update(func(s *Status) { s.Once, p.media = d, media })
}

// takeOnce uses up the BMC's choice.
func (p *power) takeOnce() (d Device, media string) {
	p.update(func(s *Status) { d, media, s.Once = s.Once, p.media, Default })
	return d, media
}

// set returns at once for on, and for off when the machine has stopped.
func (p *power) set(on bool) {
	p.switching.Lock()
	defer p.switching.Unlock()
	switch was := p.status().On; {
	case on && !was:
		p.update(func(s *Status) { s.On = true })
		p.start("power on")
	case was && !on:
		p.cut()
		p.markOff()
	}
}

// reset is the reset button, which does nothing while the power is off.
func (p *power) reset() {
	p.switching.Lock()
	defer p.switching.Unlock()
	if p.status().On {
		p.cut()
	}
	if p.status().On {
		p.start("reset")
	}
}

func (p *power) markOff() {
	p.update(func(s *Status) {
		if s.On {
			p.event("power off")
		}
		s.On = false
	})
}

func (p *power) start(event string) {
	ctx, cancel := context.WithCancel(context.Background())
	stopped := make(chan struct{})
	p.cut = func() { cancel(); <-stopped }
	p.event(event)
	once, media := p.takeOnce()
	go func() {
		defer close(stopped)
		// A server that cannot boot says so on its console, and stays on.
		if err := p.run(ctx, once, media); err != nil && ctx.Err() == nil {
			fmt.Fprintf(p.console, "\r\nslipway-lab: %v\r\n", err)
		}
	}()
}

func (p *power) run(ctx context.Context, once Device, media string) error {
	for {
		from, err := p.machine.choose(ctx, once, media)
		if err != nil || ctx.Err() != nil {
			return err
		}
		p.event("boot " + string(from))
		end, err := p.machine.boot(ctx, from, p)
		if err == nil && end == reachedDisk {
			end, err = p.machine.boot(ctx, Disk, p)
		}
		if err != nil || ctx.Err() != nil {
			return err
		}
		if end == poweredOff {
			p.markOff()
			return nil
		}
		p.event("reset")
		once, media = p.takeOnce()
	}
}
