// Package ipmi controls a machine by IPMI 2.0 over LAN. Section numbers are those of its specification.
package ipmi

import (
	"context"
	"errors"
	"time"

	"github.com/bougou/go-ipmi/pkg/command/chassis"
	"github.com/bougou/go-ipmi/pkg/types"

	"slipway.dev/slipway/internal/bmc/driver"
)

// Config says how to reach a BMC.
type Config struct {
	// Address is HOST:PORT.
	Address            string
	Username, Password string
	// CipherSuite is the only one to try. Default: 17, and then 3.
	CipherSuite uint8
	// BIOS asks for a legacy boot in place of EFI. A boot override must name one of the two, and
	// the current one cannot be read.
	BIOS bool
}

// maxIdle is well below the minute after which a BMC drops an idle session (6.12.15).
const maxIdle = 30 * time.Second

// Client is a login, which is renewed when it has lapsed. It is not for concurrent use.
type Client struct {
	config  Config
	session *session
	used    time.Time
}

var (
	controls = map[driver.Switch]chassis.ChassisControl{
		driver.PowerOn:  chassis.ChassisControlPowerUp,
		driver.PowerOff: chassis.ChassisControlPowerDown,
		driver.SoftOff:  chassis.ChassisControlSoftShutdown,
	}
	selectors = map[driver.Device]types.BootDeviceSelector{
		driver.Network: types.BootDeviceSelectorForcePXE,
		driver.Disk:    types.BootDeviceSelectorForceHardDrive,
	}
)

// Open logs in.
func Open(ctx context.Context, config Config) (*Client, error) {
	s, err := login(ctx, config)
	if err != nil {
		return nil, err
	}
	config.CipherSuite = s.suite
	return &Client{config: config, session: s, used: time.Now()}, nil
}

// Power reads the power state.
func (c *Client) Power(ctx context.Context) (driver.Power, error) {
	power := driver.Unknown
	err := c.repeatable(ctx, func(s *session) error {
		status, err := s.GetChassisStatus(ctx)
		if err != nil {
			return err
		}
		if power = driver.Off; status.PowerIsOn {
			power = driver.On
		}
		return nil
	})
	return power, err
}

// Switch asks for a change of power.
func (c *Client) Switch(ctx context.Context, how driver.Switch) error {
	return c.do(ctx, func(s *session) error {
		_, err := s.ChassisControl(ctx, controls[how])
		return err
	})
}

// BootOnce sets the device for the next boot.
func (c *Client) BootOnce(ctx context.Context, device driver.Device) error {
	selector, ok := selectors[device]
	if !ok {
		return driver.ErrNoMedia
	}
	return c.repeatable(ctx, func(s *session) error {
		// Or else the BMC forgets the device after a minute, or when the system reboots itself
		// (28.13). Not every BMC has this parameter.
		err := s.SetSystemBootOptionsParamFor(ctx, &types.BootOptionParam_BMCBootFlagValidBitClear{
			DontClearOnCommandReceivedTimeout: true, DontClearOnResetPushButtonOrSoftReset: true,
		})
		if _, refused := errors.AsType[*types.ResponseError](err); err != nil && !refused {
			return err
		}
		return s.SetBootDevice(ctx, selector, types.BIOSBootType(!c.config.BIOS), false)
	})
}

// Close logs out.
func (c *Client) Close(ctx context.Context) error {
	s := c.session
	c.session = nil
	switch {
	case s == nil:
		return nil
	case time.Since(c.used) > maxIdle:
		s.abandon(ctx)
		return nil
	}
	return s.close(ctx)
}

// repeatable tries a new session if the old one is silent, which is how a BMC that has restarted
// treats it.
func (c *Client) repeatable(ctx context.Context, command func(*session) error) error {
	old := c.session != nil
	err := c.do(ctx, command)
	if old && errors.Is(err, driver.ErrNoAnswer) && ctx.Err() == nil {
		err = c.do(ctx, command)
	}
	return err
}

func (c *Client) do(ctx context.Context, command func(*session) error) (err error) {
	if c.session != nil && time.Since(c.used) > maxIdle {
		c.drop(ctx)
	}
	if c.session == nil {
		if c.session, err = login(ctx, c.config); err != nil {
			return err
		}
	}
	c.used = time.Now()
	if err = c.config.explain(command(c.session)); errors.Is(err, driver.ErrNoAnswer) {
		c.drop(ctx)
	}
	return err
}

func (c *Client) drop(ctx context.Context) {
	c.session.abandon(ctx)
	c.session = nil
}
