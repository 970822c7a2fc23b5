//go:build linux

package main

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"

	"slipway.dev/slipway/e2e/bootsim"
	"slipway.dev/slipway/e2e/segment"
)

const (
	reservations = 10_000
	// trial is how long each rate is offered, in seconds.
	trial = 2
)

// keaConfig spares Kea raw sockets, its log, and every look-up but that by MAC address.
const keaConfig = `{"Dhcp4": {
	"interfaces-config": {"interfaces": [%[1]q], "dhcp-socket-type": "udp"},
	"lease-database": {"type": "memfile", "name": "%[3]s", "persist": %[4]t},
	"host-reservation-identifiers": ["hw-address"],
	"loggers": [{"name": "kea-dhcp4", "severity": "ERROR"}],
	"subnet4": [{"id": 1, "subnet": "10.78.0.0/16", "reservations": [%[2]s]}]
}}`

// peer is a server, and how to start it.
type peer struct {
	name  string
	start func() (*segment.Daemon, error)
}

func dhcpServers(site *bootsim.Site) ([]peer, error) {
	var kea, hosts []string
	for n := range reservations {
		kea = append(kea, fmt.Sprintf(`{"hw-address": %q, "ip-address": %q}`, bootsim.MAC(n), bootsim.Address(n)))
		hosts = append(hosts, fmt.Sprintf("%s,%s\n", bootsim.MAC(n), bootsim.Address(n)))
	}
	serve := func(argv ...string) func() (*segment.Daemon, error) {
		return func() (*segment.Daemon, error) {
			_ = os.Remove(site.Path("leases")) // the first run has none
			return site.Server.Serve(site.Command(argv...), 67)
		}
	}
	serveKea := func(config string) func() (*segment.Daemon, error) {
		return serve("env", "KEA_PIDFILE_DIR="+site.Dir, "KEA_LOCKFILE_DIR="+site.Dir, "kea-dhcp4", "-c", config)
	}
	writeKea := func(config string, persist bool) error {
		return os.WriteFile(site.Path(config), fmt.Appendf(nil, keaConfig, segment.Interface, strings.Join(kea, ","), site.Path("leases"), persist), 0o644)
	}
	return []peer{
			{"Slipway", func() (*segment.Daemon, error) { return site.Serve(bin) }},
			{"Kea", serveKea("kea.json")},
			{"Kea with no lease file", serveKea("forgetful.json")},
			{"dnsmasq", serve(append(dnsmasq, "--no-ping", "--quiet-dhcp", "--dhcp-authoritative", "--dhcp-lease-max=20000", "--dhcp-leasefile="+site.Path("leases"),
				"--dhcp-range=10.78.0.0,static,255.255.0.0,24h", "--dhcp-hostsfile="+site.Path("hosts"))...)},
		}, errors.Join(
			writeKea("kea.json", true), writeKea("forgetful.json", false),
			os.WriteFile(site.Path("hosts"), []byte(strings.Join(hosts, "")), 0o644),
		)
}

var dnsmasq = []string{"dnsmasq", "--keep-in-foreground", "--conf-file=/dev/null", "--pid-file=", "--log-facility=-", "--user=root", "--port=0", "--interface=" + segment.Interface}

func dhcp(v *verdict) error {
	const rounds = 3
	site, err := bootsim.NewSite(reservations)
	if err != nil {
		return err
	}
	defer site.Close()
	servers, err := dhcpServers(site)
	if err != nil {
		return err
	}
	rates, micros := make([]sample, len(servers)), make([]sample, len(servers))
	for range rounds {
		for i, server := range servers {
			d, err := server.start()
			if err != nil {
				return err
			}
			best, err := highestRate(site, d)
			if d.Stop(); err != nil {
				return fmt.Errorf("%s: %w", server.name, err)
			}
			rates[i], micros[i] = append(rates[i], best.rate), append(micros[i], best.micros)
		}
	}
	for i, server := range servers {
		rates[i].print(server.name+", under 1% loss", "exchanges/s")
		micros[i].print("  its processor time at that rate", "µs each")
	}
	v.atMost("the ratio to Kea's processor time", micros[0].median()/micros[1].median(), 1.0/3)
	v.atLeast("the ratio to Kea's rate", rates[0].median()/rates[1].median(), 3)
	return nil
}

// load is what came of one trial: whole exchanges in a second, the share lost, and the server's time for each.
type load struct{ rate, loss, micros float64 }

// highestRate halves the range of rates, on a logarithmic scale, until its ends are 6% apart.
func highestRate(site *bootsim.Site, d *segment.Daemon) (best load, err error) {
	for low, high := 50.0, 50_000.0; high/low > 1.06; {
		offered := math.Sqrt(low * high)
		got, err := offer(site, d, offered)
		switch {
		case err != nil:
			return best, err
		case got.loss >= 0.01:
			high = offered
		case got.rate > best.rate:
			low, best = offered, got
		default:
			low = offered
		}
	}
	if best.rate == 0 {
		err = errors.New("it lost over 1% at every rate")
	}
	return best, err
}

// perfdhcp counts DISCOVER and OFFER first, and then REQUEST and ACK.
var perfdhcpCounts = regexp.MustCompile(`(?s)sent packets: (\d+).*received packets: (\d+)`)

func offer(site *bootsim.Site, d *segment.Daemon, rate float64) (load, error) {
	before, err := settle(d)
	if err != nil {
		return load{}, err
	}
	var out bytes.Buffer
	// What is unanswered 10 ms after the last request counts as lost.
	cmd := site.Command("perfdhcp", "-4", "-g", "single", "-l", segment.Interface, "-b", "mac="+bootsim.MAC(0).String(), "-R", strconv.Itoa(reservations),
		"-r", strconv.Itoa(int(rate)), "-W", "10000", "-p", strconv.Itoa(trial), segment.ServerAddress.String())
	cmd.Stdout = &out
	err = new(cost).run(cmd, site.Client.Start)
	counts := perfdhcpCounts.FindStringSubmatch(out.String())
	if counts == nil { // its status is 3 after any loss
		return load{}, fmt.Errorf("perfdhcp gave no counts: %w\n%s", err, &out)
	}
	after, _, err := d.Usage()
	begun, _ := strconv.ParseFloat(counts[1], 64)
	whole, _ := strconv.ParseFloat(counts[2], 64)
	return load{rate: whole / trial, loss: 1 - whole/begun, micros: float64((after - before).Microseconds()) / whole}, err
}

// settle waits until a server has worked off its backlog, and gives its processor time.
func settle(d *segment.Daemon) (time.Duration, error) {
	var last time.Duration
	for range 200 {
		time.Sleep(50 * time.Millisecond)
		cpu, _, err := d.Usage()
		if err != nil || cpu == last {
			return cpu, err
		}
		last = cpu
	}
	return 0, errors.New("it never comes to rest")
}
