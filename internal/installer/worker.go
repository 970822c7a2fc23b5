//go:build linux

package installer

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sys/unix"

	"slipway.dev/slipway/internal/installer/modules"
	"slipway.dev/slipway/internal/installer/network"
	"slipway.dev/slipway/internal/installer/session"
	"slipway.dev/slipway/internal/installer/wire"
)

// work is the installer proper. After an error, init starts it again.
func work() error {
	ctx, args := context.Background(), cmdline("/proc")
	p, err := wire.ParseParams(args)
	if err != nil {
		return err
	}
	loader, err := modules.Open(args)
	if err != nil {
		return err
	}
	devices, err := loader.Watch(say)
	if err != nil {
		return err
	}
	awaitEntropy()
	if err := (network.Host{Sys: "/sys", ResolvConf: "/etc/resolv.conf", Log: say}).Up(ctx, p); err != nil {
		return err
	}
	if err := (session.Options{Journal: "/run/slipway-session.json"}).Run(ctx, p, machine{loader, devices}, say); err != nil {
		return err
	}
	// init is ending the machine.
	time.Sleep(time.Minute)
	return errors.New("the machine is still running")
}

// say hands a line to init.
func say(line string) { fmt.Println(printable(line)) }

// awaitEntropy blocks, which makes the kernel gather some from timing jitter. The DHCP library
// doesn't: it spins for minutes on a processor without RDRAND.
func awaitEntropy() {
	notice := time.AfterFunc(3*time.Second, func() { say("waiting for the kernel's random numbers") })
	defer notice.Stop()
	for {
		if _, err := unix.Getrandom(make([]byte, 1), 0); !errors.Is(err, unix.EINTR) {
			return
		}
	}
}
