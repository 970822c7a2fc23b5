package bmc

import (
	"context"
	"net"
	"testing"
	"time"

	ipmibmc "github.com/bougou/go-ipmi/pkg/bmc"
	"github.com/bougou/go-ipmi/pkg/hal/mock"
	ipmiserver "github.com/bougou/go-ipmi/pkg/server"
	"github.com/bougou/go-ipmi/pkg/transport/udp"
	"github.com/bougou/go-ipmi/pkg/types"
)

func TestIPMIPower(t *testing.T) {
	t.Parallel()
	ctx, s := t.Context(), startIPMISim(t)
	b := open(t, s.login())
	wantPower(t, b, Off)
	must(t, b.Stop(ctx))
	must(t, b.Shutdown(ctx))
	wantNoMedia(t, b)
	wantError(t, b.Start(ctx, Boot{Media, image}), ErrNoMedia)
	s.wantLog(t)

	must(t, b.Start(ctx, Boot{Device: Network}))
	wantPower(t, b, On)
	wantError(t, b.Start(ctx, Boot{Device: Network}), ErrAlreadyOn)
	must(t, b.NextBoot(ctx, Disk))
	must(t, b.Shutdown(ctx))
	must(t, b.Start(ctx, Boot{}))
	must(t, b.Stop(ctx))
	wantPower(t, b, Off)
	s.wantLog(t, "boot pxe", "power 1", "boot default", "shutdown 1", "power 1", "power 0")
	must(t, b.Close())
	s.wantNoSessions(t)
}

func TestIPMILogin(t *testing.T) {
	t.Parallel()
	s := startIPMISim(t)
	for _, test := range []struct {
		change func(*Config)
		kind   error
		words  string
	}{
		{func(c *Config) { c.Password += "x" }, ErrLogin, "wrong password"},
		{func(c *Config) { c.Username = "nobody" }, ErrLogin, "bmc.username"},
		{func(c *Config) { c.CipherSuite = 17 }, ErrLogin, "bmc.cipherSuite"},
		{func(c *Config) { c.CipherSuite = 1 }, nil, "not supported"},
		{func(c *Config) { c.Password += "0123456789" }, nil, "at most 20"},
		{func(c *Config) { c.Username += "0123456789ab" }, nil, "at most 16"},
	} {
		c := s.login()
		test.change(&c)
		wantError(t, openError(t, c), test.kind, test.words)
	}
	for _, suite := range []uint8{0, 3} {
		c := s.login()
		c.CipherSuite = suite
		b := open(t, c)
		must(t, b.Start(t.Context(), Boot{Device: Network}))
		must(t, b.Stop(t.Context()))
		must(t, b.Close())
	}
	s.wantNoSessions(t)
}

func TestIPMIAcceptsAndDoesNothing(t *testing.T) {
	t.Parallel()
	s := startIPMISim(t)
	s.write(t, "deaf", "")
	s.write(t, "on", "")
	b := open(t, s.login())
	b.timeout = 2 * time.Second
	wantError(t, b.Shutdown(t.Context()), ErrNoEffect, "not off", "power button")
	s.wantLog(t, "shutdown 1")
}

func TestIPMIRestart(t *testing.T) {
	t.Parallel()
	s := startIPMISim(t)
	b := open(t, s.login())
	s.stop()
	s.start(t)
	wantPower(t, b, Off)

	s.stop()
	conn, err := net.ListenUDP("udp", s.addr) // Now it is silent.
	must(t, err)
	defer conn.Close()
	b.timeout = 200 * time.Millisecond
	power, err := b.Power(t.Context())
	wantError(t, err, ErrNoAnswer)
	if power != Unknown {
		t.Errorf("a dead BMC's machine is %s", power)
	}
}

func TestIPMIAnswersTwice(t *testing.T) {
	t.Parallel()
	s := startIPMISim(t)
	b := open(t, s.relay(t, func(_ []byte, toBMC bool) int {
		if toBMC {
			return 1
		}
		return 2
	}))
	must(t, b.Start(t.Context(), Boot{Device: Network}))
	s.wantLog(t, "boot pxe", "power 1")
}

// serveSuite17 runs go-ipmi's own server, for what ipmi_sim lacks: cipher suite 17, the boot flags
// and limits on a user's privilege.
func serveSuite17(t *testing.T, limit ipmibmc.PrivilegeLevel) (url string, machine *mock.HAL) {
	conn, machine := listenUDP(t), mock.New()
	state := ipmibmc.New(ipmibmc.DeviceInfo{IPMIVersion: 0x20}, [16]byte{1}, machine)
	user, err := state.Users.Add(2, username)
	must(t, err)
	user.SetPassword([]byte(password))
	user.Enabled = true
	user.ChannelAccess[1] = ipmibmc.UserChannelAccess{MaxPrivilege: limit, Enabled: true}
	server := ipmiserver.NewServer(state, udp.Wrap(conn), ipmiserver.WithCipherSuites([]types.CipherSuiteID{17}))
	ctx, cancel := context.WithCancel(context.Background()) // It must outlast the logouts.
	t.Cleanup(cancel)
	go func() { _ = server.Serve(ctx) }()
	return "ipmi://" + conn.LocalAddr().String(), machine
}

func TestIPMIBootFlags(t *testing.T) {
	url, machine := serveSuite17(t, ipmibmc.PrivilegeLevelAdministrator)
	for query, mode := range map[string]types.BIOSBootType{"": types.BIOSBootTypeEFI, "?boot=bios": types.BIOSBootTypeLegacy} {
		must(t, open(t, login(url+query)).NextBoot(t.Context(), Network))
		got, err := machine.Chassis().GetBootFlags(t.Context())
		must(t, err)
		want := types.BootOptionParam_BootFlags{BootFlagsValid: true, BIOSBootType: mode, BootDeviceSelector: types.BootDeviceSelectorForcePXE}
		if *got != want {
			t.Errorf("%q: the boot flags are %+v, want %+v", query, *got, want)
		}
	}
}

func TestIPMIPrivilege(t *testing.T) {
	url, _ := serveSuite17(t, ipmibmc.PrivilegeLevelOperator)
	must(t, open(t, login(url)).Start(t.Context(), Boot{Device: Network}))
	url, _ = serveSuite17(t, ipmibmc.PrivilegeLevelUser)
	wantError(t, openError(t, login(url)), ErrLogin, "must be an operator")
}
