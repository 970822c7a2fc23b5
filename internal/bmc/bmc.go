// Package bmc switches machines on and off by IPMI, Redfish or Wake-on-LAN. Every change reads the
// state first, since some BMCs refuse to do what is already done, and then waits to see the result,
// since others accept a command and do nothing.
package bmc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"sync"
	"time"

	"slipway.dev/slipway/internal/bmc/driver"
	"slipway.dev/slipway/internal/bmc/ipmi"
	"slipway.dev/slipway/internal/bmc/redfish"
	"slipway.dev/slipway/internal/bmc/wol"
	"slipway.dev/slipway/internal/mac"
)

// Config says how to reach a BMC.
type Config struct {
	// URL is ipmi://HOST[:PORT][?boot=bios], redfish://HOST[:PORT][/PATH], redfish+http://...,
	// wol://[BROADCAST[:PORT]], or "none" or empty. PATH is that of a System or a Manager.
	URL                string
	Username, Password string

	// MAC is the NIC that Wake-on-LAN wakes, and From the local address to send from, if any.
	MAC  mac.Addr
	From netip.Addr

	// The first that is set of InsecureSkipVerify, Fingerprint and CA (in PEM) decides which
	// certificate is trusted. With none, the system's authorities do.
	CA                 []byte
	Fingerprint        string
	InsecureSkipVerify bool

	// CipherSuite is IPMI's, 17 or 3. Default: 17, and then 3.
	CipherSuite uint8
	// Timeout bounds each call but Console, with its polling. Default: a minute.
	Timeout time.Duration
}

// The failures that callers can tell apart with errors.Is.
var (
	// ErrNoAnswer is a BMC that cannot be reached, or stays silent.
	ErrNoAnswer = driver.ErrNoAnswer
	// ErrLogin is a BMC that refuses the name or the password.
	ErrLogin = driver.ErrLogin
	// ErrNoEffect is a command that was accepted, and not carried out in time.
	ErrNoEffect = driver.ErrNoEffect
	// ErrNoMedia is a BMC without virtual media.
	ErrNoMedia = driver.ErrNoMedia
	// ErrAlreadyOn is a Start of a machine that is on.
	ErrAlreadyOn = errors.New("the machine is already on")
	// ErrManual is a change that takes a person at the machine.
	ErrManual = errors.New("the machine has no BMC, and must be switched by hand")
)

// CertificateError is a certificate that is not trusted. No credential has been sent. Errors wrap a
// pointer to it.
type CertificateError = redfish.CertificateError

// controller is a protocol. It sends commands, and leaves checking their results to BMC.
type controller interface {
	Power(context.Context) (Power, error)
	Switch(context.Context, driver.Switch) error
	BootOnce(context.Context, Device) error
	Close(context.Context) error
}

// BMC is a login to one machine's BMC, which is renewed if it lapses. Calls take turns.
type BMC struct {
	name    string
	timeout time.Duration

	control controller      // nil for wol and none
	media   *redfish.Client // nil but for Redfish
	wake    *wol.Target     // nil but for wol
	serial  ipmi.Config

	mu     sync.Mutex
	closed bool
}

// Open logs in, so a wrong password or a dead BMC shows here. For wol and none it contacts nothing.
func Open(ctx context.Context, c Config) (*BMC, error) {
	at, err := parseURL(c.URL)
	if err != nil {
		return nil, err
	}
	b := &BMC{name: at.name, timeout: cmp.Or(c.Timeout, time.Minute)}
	b.serial = ipmi.Config{
		Address:  net.JoinHostPort(at.host, ipmiPort),
		Username: c.Username, Password: c.Password, CipherSuite: c.CipherSuite, BIOS: at.bios,
	}
	err = b.call(ctx, "", func(ctx context.Context) (err error) {
		switch at.scheme {
		case "ipmi":
			b.serial.Address = net.JoinHostPort(at.host, cmp.Or(at.port, ipmiPort))
			b.control, err = ipmi.Open(ctx, b.serial)
		case "redfish", "redfish+http":
			b.media, err = redfish.Open(ctx, redfish.Config{
				URL: at.redfish, Username: c.Username, Password: c.Password,
				Trust: redfish.Trust{CA: c.CA, Fingerprint: c.Fingerprint, Any: c.InsecureSkipVerify},
			})
			b.control = b.media
		case "wol":
			if c.MAC.IsZero() {
				return errors.New("the machine's MAC address is needed to wake it; set mac")
			}
			b.wake = &wol.Target{MAC: c.MAC, From: c.From, Broadcast: at.broadcast, Port: at.wolPort}
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return b, nil
}

// Console joins in and out to the machine's serial port, until ctx ends or in gives EOF; neither is
// an error. It uses an IPMI session of its own, for a Redfish URL too. A read from in may be left
// pending.
func (b *BMC) Console(ctx context.Context, in io.Reader, out io.Writer) error {
	if b.control == nil {
		return errors.New("a console needs a BMC; set bmc.url to an ipmi:// or redfish:// URL")
	}
	if err := ipmi.Console(ctx, b.serial, b.timeout, in, out); err != nil {
		return fmt.Errorf("BMC %s: serial console over IPMI: %w", b.name, err)
	}
	return nil
}

// Close logs out. It may be called again.
func (b *BMC) Close() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	wasClosed := b.closed
	b.closed = true
	if wasClosed || b.control == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), min(b.timeout, 10*time.Second))
	defer cancel()
	if err := b.control.Close(ctx); err != nil {
		return fmt.Errorf("BMC %s: log out: %w", b.name, err)
	}
	return nil
}

// call runs do within the time-out, and names the BMC and the step in its error.
func (b *BMC) call(ctx context.Context, step string, do func(context.Context) error) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	bounded, cancel := context.WithTimeout(ctx, b.timeout)
	defer cancel()

	err := ctx.Err()
	if b.closed {
		err = net.ErrClosed
	}
	if err == nil {
		err = do(bounded)
	}
	switch {
	case err == nil || errors.Is(err, ErrManual):
		return err
	case ctx.Err() != nil:
		err = ctx.Err()
	case bounded.Err() != nil:
		err = fmt.Errorf("gave up after %s: %w", b.timeout, err)
	}
	if step != "" {
		err = fmt.Errorf("%s: %w", step, err)
	}
	return fmt.Errorf("BMC %s: %w", b.name, err)
}
