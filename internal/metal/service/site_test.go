package service_test

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"slipway.dev/slipway/internal/artifact"
	"slipway.dev/slipway/internal/bmc/redfishsim"
	"slipway.dev/slipway/internal/installer/wire"
	"slipway.dev/slipway/internal/metal"
	"slipway.dev/slipway/internal/metal/control"
	"slipway.dev/slipway/internal/metal/service"
	"slipway.dev/slipway/internal/plan"
	"slipway.dev/slipway/internal/spec"
)

const (
	bmcPassword   = "bmc-secret"
	proxyPassword = "proxy-secret"
	publicKey     = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl"
)

const clusterFile = `apiVersion: slipway.dev/v1
kind: Cluster
name: site
kubernetes: {version: "1.34.3"}
boot: {address: 192.0.2.1}
network: {gateway: 192.0.2.1, nameservers: [192.0.2.1]}
install: {proxy: {http: "http://me:` + proxyPassword + `@192.0.2.3:3128"}, datasource: ec2, userData: "#cloud-config\nlocale: C\n"}
machines:
  - name: cp1
    role: control-plane
    address: 192.0.2.11/24
    provision: install
    mac: "02:00:00:00:00:11"
    image: {url: disk.raw, sha256: "%x"}
    boot: {mode: %s}
    bmc: {url: "redfish+%s", username: admin, password: ` + bmcPassword + `}
`

// site is one server, and the workstation of its owner.
type site struct {
	*testing.T
	dir     string
	cluster *spec.Cluster
	server  *server
	login   *login
	service *service.Service
	warning string
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (s *site) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func newSite(t *testing.T, mode spec.BootMode) *site {
	t.Parallel()
	s := &site{T: t, dir: t.TempDir(), server: &server{}}
	s.login = &login{server: s.server}
	bmc := httptest.NewServer(redfishsim.New(s.server, redfishsim.Options{Username: "admin", Password: bmcPassword}))
	t.Cleanup(func() { bmc.Close(); _ = s.server.PowerOff() })

	// An MBR with one partition.
	image := make([]byte, 2<<20)
	copy(image[446:], []byte{0x80, 0, 0, 0, 0x83, 0, 0, 0, 0, 8, 0, 0, 0, 8, 0, 0})
	copy(image[510:], []byte{0x55, 0xaa})
	file := filepath.Join(s.dir, "cluster.yaml")
	s.check(os.WriteFile(filepath.Join(s.dir, "disk.raw"), image, 0o600))
	s.check(os.WriteFile(file, fmt.Appendf(nil, clusterFile, sha256.Sum256(image), mode, bmc.URL), 0o600))
	s.cluster = must(spec.Load(file))
	return s
}

// onLoopback moves the site to addresses that no cluster file may have. Only iso mode opens no port for DHCP.
func onLoopback(t *testing.T) *site {
	s := newSite(t, spec.BootISO)
	s.cluster.Boot.Address = netip.MustParseAddr("127.0.0.1")
	s.cluster.Machines[0].Address = must(spec.ParseHost("127.0.0.1/8"))
	l := must(net.Listen("tcp", "127.0.0.1:0"))
	s.cluster.Boot.Ports = spec.BootPorts{HTTPS: uint16(l.Addr().(*net.TCPAddr).Port)}
	s.check(l.Close())
	s.restartService(service.Options{})
	params := wire.Params{Service: netip.AddrPortFrom(s.cluster.Boot.Address, s.cluster.Boot.Ports.HTTPS), MAC: s.cluster.Machines[0].MAC}
	s.server.params = func() wire.Params {
		p := params
		p.CA = must(must(service.New(s.options(service.Options{}))).Pin())
		return p
	}
	return s
}

func (s *site) options(o service.Options) service.Options {
	o.Cluster, o.Dir, o.Cache = s.cluster, filepath.Join(s.dir, "state"), &artifact.Cache{Dir: filepath.Join(s.dir, "cache")}
	return o
}

func (s *site) restartService(o service.Options) {
	if s.service != nil {
		s.check(s.service.Close())
	}
	next := must(service.New(s.options(o)))
	next.Hurry()
	s.service = next
	s.Cleanup(func() { _ = next.Close() })
}

func (s *site) request(verb control.Verb) control.Request {
	return metal.Request(s.cluster, s.cluster.Machines[0], "", verb)
}

// Do leaves out the build of the installer, which the model has in it.
func (s *site) Do(ctx context.Context, q control.Request, r control.Reporter) (control.Reply, error) {
	if q.Do == control.Installer {
		return control.Reply{}, nil
	}
	return s.service.Do(ctx, q, r)
}

// apply is one run, with a new service. Its error has all findings and failures as text.
func (s *site) apply(ctx context.Context, erase bool) error {
	s.restartService(service.Options{})
	m := &metal.Machine{Machine: s.cluster.Machines[0], Named: erase, Standing: metal.Outsider, Login: metal.Login{User: "me", Keys: []string{publicKey}}}
	s.server.with(func() {
		if s.server.running {
			m.Access, m.Stamp = metal.Entered, s.server.stamp
		}
	})
	m.State = must(s.Do(ctx, s.request(control.Look), plan.Reporter{})).State
	in := metal.Input{Cluster: s.cluster, Machines: []*metal.Machine{m}, Service: s, SSH: s.login, Warn: func(_, warning string) { s.warning = warning }, Reveal: spec.Secret.Bytes}
	wake, _ := metal.Wake(in)
	if err := run(ctx, wake); err != nil {
		return err
	}
	return run(ctx, metal.Install(in))
}

func run(ctx context.Context, p *plan.Plan) error {
	var said []string
	for _, f := range p.Findings {
		said = append(said, f.Message, f.Fix)
	}
	if err := plan.Run(ctx, p, func(e plan.Event) { said = append(said, e.Message, e.Fix) }); err != nil {
		return errors.Join(err, errors.New(strings.Join(said, "\n")))
	}
	return nil
}

func (s *site) fails(err error, texts ...string) {
	s.Helper()
	for _, text := range texts {
		if err == nil || !strings.Contains(err.Error(), text) {
			s.Fatalf("got %v, want an error with %q", err, text)
		}
	}
}

// counts checks how often the server was switched on and installed, and whether its system runs.
func (s *site) counts(starts, installs int, running bool) {
	s.Helper()
	var got string
	s.server.with(func() { got = fmt.Sprint(s.server.starts, s.server.installs, s.server.running) })
	if want := fmt.Sprint(starts, installs, running); got != want {
		s.Fatalf("starts, installs, running: got %s, want %s", got, want)
	}
}
