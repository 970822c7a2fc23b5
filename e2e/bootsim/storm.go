//go:build linux

package bootsim

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"net/http"
	"net/netip"
	"strings"
	"sync"
	"time"

	"slipway.dev/slipway/internal/installer/session"
	"slipway.dev/slipway/internal/installer/wire"
	"slipway.dev/slipway/internal/metal"
	"slipway.dev/slipway/internal/metal/control"
	"slipway.dev/slipway/internal/plan"
	"slipway.dev/slipway/internal/spec"
)

// Storm is machines that an apply wants to inspect. They have no BMC, so the service waits for a hand on their buttons.
type Storm struct {
	site     *Site
	cluster  *spec.Cluster
	machines []spec.Machine
	dhcp     *dhcpClient
}

// NewStorm puts the first so many of the site's machines on its network.
func (s *Site) NewStorm(machines int) (_ *Storm, err error) {
	storm := &Storm{site: s}
	if storm.cluster, err = spec.Load(s.Path("cluster.yaml")); err != nil {
		return nil, err
	}
	storm.machines = storm.cluster.Machines[:machines]
	var addresses []netip.Addr
	for n := range machines {
		addresses = append(addresses, Address(n))
	}
	if err := s.Client.Add(addresses...); err != nil {
		return nil, err
	}
	storm.dhcp, err = newDHCPClient(s.Client)
	return storm, err
}

// Close ends the machines' DHCP client.
func (s *Storm) Close() { _ = s.dhcp.conn.Close() }

// Run switches all machines on at one moment. It gives the time until the service has the hardware of the last.
func (s *Storm) Run(ctx context.Context) (time.Duration, error) {
	var awaited, done sync.WaitGroup
	awaited.Add(len(s.machines))
	failures := make([]error, len(s.machines))
	for n, m := range s.machines {
		ctx, stop := context.WithCancelCause(ctx)
		b := button{press: sync.OnceFunc(awaited.Done)}
		done.Go(func() {
			defer b.press()
			defer stop(nil)
			reply, err := s.site.service().Do(ctx, metal.Request(s.cluster, m, "", control.Inspect), b)
			if err == nil && reply.Hardware.Disks[0].Serial != m.Name {
				err = errors.New("the service has another machine's hardware for it")
			}
			if err != nil {
				failures[n] = fmt.Errorf("%s: %w", m.Name, errors.Join(err, context.Cause(ctx)))
			}
		})
		done.Go(func() {
			awaited.Wait()
			stop(s.netboot(ctx, m))
		})
	}
	awaited.Wait()
	start := time.Now()
	done.Wait()
	return time.Since(start), errors.Join(failures...)
}

// button is pressed when the service asks for that.
type button struct {
	plan.Reporter
	press func()
}

func (b button) Waiting(what string) {
	if strings.Contains(what, "switch on") && strings.HasPrefix(what, "you") {
		b.press()
	}
}

// netboot does what UEFI firmware, iPXE and the installer do, until ctx ends.
func (s *Storm) netboot(ctx context.Context, m spec.Machine) error {
	address, loader, err := s.dhcp.lease(ctx, m.MAC, false)
	if err != nil {
		return fmt.Errorf("the firmware's DHCP: %w", err)
	}
	sum := crc32.NewIEEE()
	if err := readTFTP(ctx, s.site.Client, address, loader, sum); err != nil {
		return fmt.Errorf("TFTP: %w", err)
	}
	if err := s.site.Check(loader, sum.Sum32()); err != nil {
		return err
	}
	address, url, err := s.dhcp.lease(ctx, m.MAC, true)
	if err != nil {
		return fmt.Errorf("iPXE's DHCP: %w", err)
	}
	dial := s.site.Client.Dialer(address)
	cmdline, err := s.followScript(ctx, &http.Transport{DialContext: dial}, url)
	if err != nil {
		return fmt.Errorf("iPXE: %w", err)
	}
	params, err := wire.ParseParams(cmdline)
	if err != nil {
		return err
	}
	return session.Options{Dial: dial}.Run(ctx, params, hardware{serial: m.Name}, func(string) {})
}

// followScript loads what a script names, and gives the kernel's arguments.
func (s *Storm) followScript(ctx context.Context, via *http.Transport, url string) (cmdline string, err error) {
	defer via.CloseIdleConnections()
	var script strings.Builder
	if err := get(ctx, via, url, &script); err != nil {
		return "", err
	}
	var loaded int
	for line := range strings.Lines(script.String()) {
		// As in: kernel --timeout N --name NAME URL ARGS
		words := strings.Fields(line)
		if len(words) < 6 || words[0] != "kernel" && words[0] != "initrd" {
			continue
		}
		sum := crc32.NewIEEE()
		if err := get(ctx, via, words[5], sum); err != nil {
			return "", err
		}
		if err := s.site.Check(words[5], sum.Sum32()); err != nil {
			return "", err
		}
		if loaded++; words[0] == "kernel" {
			cmdline = strings.Join(words[6:], " ")
		}
	}
	if loaded != 2 {
		return "", fmt.Errorf("the script starts no installer:\n%s", &script)
	}
	return cmdline, nil
}

func get(ctx context.Context, via *http.Transport, url string, to io.Writer) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	resp, err := via.RoundTrip(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", url, resp.Status)
	}
	_, err = io.Copy(to, resp.Body)
	return err
}

// hardware can only be inspected.
type hardware struct {
	session.Machine
	serial string
}

func (hardware) SetClock(time.Time) {}

func (h hardware) Inspect(context.Context) (wire.Hardware, error) {
	return wire.Hardware{Arch: "amd64", UEFI: true, Disks: []wire.Disk{{Device: "/dev/sda", Serial: h.serial, Size: 1 << 40, Blank: true}}}, nil
}
