package service_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"slipway.dev/slipway/internal/installer/build"
	"slipway.dev/slipway/internal/installer/wire"
	"slipway.dev/slipway/internal/mac"
	"slipway.dev/slipway/internal/metal/control"
	"slipway.dev/slipway/internal/metal/service"
	"slipway.dev/slipway/internal/netboot/dhcp"
	"slipway.dev/slipway/internal/plan"
	"slipway.dev/slipway/internal/spec"
)

const (
	own      = "/ipxe/02-00-00-00-00-11/"
	stranger = "02:00:00:00:00:99"
)

// offline is a site whose service has an installer, and no ports.
func offline(t *testing.T, mode spec.BootMode, o service.Options) *site {
	s := newSite(t, mode)
	s.server.params = func() wire.Params { panic("it has no network") }
	s.restartService(o)
	s.service.NoPorts()
	have := &build.Installer{Dir: s.dir, Arch: "amd64"}
	for _, name := range []string{build.Kernel, build.Initrd, "snponly.efi", "undionly.kpxe"} {
		have.Files = append(have.Files, build.File{Name: name})
		s.check(os.WriteFile(filepath.Join(s.dir, name), []byte("content of "+name), 0o600))
	}
	s.check(s.service.Give(have))
	must(s.Do(t.Context(), s.request(control.Listen), plan.Reporter{}))
	return s
}

// waits is a Reporter that tells when a request waits for its machine.
type waits struct {
	plan.Reporter
	what chan string
}

func (w waits) Waiting(what string) { w.what <- what }

// inspecting starts an inspection, and returns its result once the machine is on.
func (s *site) inspecting() <-chan error {
	w, result := waits{what: make(chan string, 100)}, make(chan error, 1)
	ctx, stop := context.WithCancel(s.Context())
	go func() {
		_, err := s.Do(ctx, s.request(control.Inspect), w)
		result <- err
		close(result)
	}()
	s.Cleanup(func() { stop(); <-result })
	for <-w.what != "its firmware to netboot" { //nolint:revive // it drains the channel
	}
	return result
}

func firmware(id string) dhcp.Client {
	return dhcp.Client{MAC: mac.MustParse(id), Netboot: true, Firmware: dhcp.UEFI, Arch: "amd64"}
}

func ask(h http.Handler, method, from, path, body string, header ...string) *httptest.ResponseRecorder {
	r, w := httptest.NewRequest(method, path, strings.NewReader(body)), httptest.NewRecorder()
	r.RemoteAddr = from + ":1234"
	if len(header) > 0 {
		r.Header.Set(header[0], header[1])
	}
	h.ServeHTTP(w, r)
	return w
}

func (s *site) get(path string, header ...string) *httptest.ResponseRecorder {
	return ask(s.service.BootRoutes(), http.MethodGet, "192.0.2.11", path, "", header...)
}

func (s *site) poll(from string, poll wire.Poll) *httptest.ResponseRecorder {
	poll.Version = wire.Version
	return ask(s.service.InstallerRoutes(), http.MethodPost, from, wire.PollPath, string(must(json.Marshal(poll))), "Authorization", "Bearer 0123456789abcdef")
}

// offers says what each protocol gives the machine.
func (s *site) offers() string {
	answer := s.service.AnswerDHCP(firmware("02:00:00:00:00:11"))
	return fmt.Sprintf("lease %t, boot file %t, iPXE %d, kernel in script %t", answer.Lease != nil, answer.Boot != nil,
		s.get(own+"snponly.efi").Code, strings.Contains(s.get(own+"boot.ipxe").Body.String(), build.Kernel))
}

func (s *site) equal(got, want any) {
	s.Helper()
	if got != want {
		s.Errorf("got %v, want %v", got, want)
	}
}

func TestAllProtocolsAgree(t *testing.T) {
	for _, c := range []struct {
		mode         spec.BootMode
		serve        bool
		before, then string
	}{
		{spec.BootDHCP, false, "lease true, boot file false, iPXE 404, kernel in script false", "lease true, boot file true, iPXE 200, kernel in script true"},
		{spec.BootProxy, false, "lease false, boot file false, iPXE 404, kernel in script false", "lease false, boot file true, iPXE 200, kernel in script true"},
		{spec.BootDHCP, true, "lease true, boot file true, iPXE 200, kernel in script false", "lease true, boot file true, iPXE 200, kernel in script true"},
	} {
		t.Run(fmt.Sprint(c.mode, c.serve), func(t *testing.T) {
			s := offline(t, c.mode, service.Options{Standalone: c.serve})
			s.equal(s.offers(), c.before)
			result := s.inspecting()
			s.equal(s.offers(), c.then)
			s.equal(s.service.AnswerDHCP(firmware(stranger)), dhcp.Answer{})
			s.equal(s.get("/ipxe/"+stranger+"/boot.ipxe").Code, http.StatusNotFound)

			s.poll("192.0.2.11", wire.Poll{MAC: s.cluster.Machines[0].MAC, Hardware: &wire.Hardware{}})
			s.check(<-result)
			s.equal(s.offers(), c.before)
			must(s.Do(t.Context(), s.request(control.Up), plan.Reporter{}))
			s.equal(strings.HasSuffix(s.offers(), "boot file false, iPXE 404, kernel in script false"), true)
		})
	}
}

func TestScriptHasThePinAndNoSecret(t *testing.T) {
	s := offline(t, spec.BootDHCP, service.Options{})
	s.inspecting()
	script := s.get(own + "boot.ipxe").Body.String()
	for text, want := range map[string]bool{"slipway.ca=" + must(s.service.Pin()): true, "slipway.address=192.0.2.11/24": true, bmcPassword: false, proxyPassword: false} {
		if strings.Contains(script, text) != want {
			t.Errorf("%q in the script: want %t\n%s", text, want, script)
		}
	}
	s.equal(s.get(own+build.Kernel, "Range", "bytes=11-").Body.String(), build.Kernel)
}

func TestOnlyTheInstallersFilesAreServed(t *testing.T) {
	s := offline(t, spec.BootDHCP, service.Options{})
	s.inspecting()
	for _, name := range []string{"cluster.yaml", "state/ca.pem", "..%2fcluster.yaml", "%2e%2e/%2e%2e/etc/passwd", "vmlinuz/../cluster.yaml", "", "%00"} {
		if w := s.get(own + name); w.Code == http.StatusOK {
			t.Errorf("%q was served: %s", name, w.Body)
		}
	}
	blob := must(s.Do(t.Context(), s.request(control.Fetch), plan.Reporter{})).Blob
	s.poll("192.0.2.11", wire.Poll{MAC: s.cluster.Machines[0].MAC})
	s.equal(ask(s.service.InstallerRoutes(), http.MethodGet, "192.0.2.11", wire.BlobPath+blob.SHA256, "", "Authorization", "Bearer 0123456789abcdef").Code, http.StatusGone)
}

func TestInstallerMustCallFromItsAddress(t *testing.T) {
	s := offline(t, spec.BootDHCP, service.Options{})
	s.equal(s.poll("192.0.2.66", wire.Poll{MAC: s.cluster.Machines[0].MAC}).Code, http.StatusForbidden)
	s.equal(s.poll("192.0.2.66", wire.Poll{MAC: mac.MustParse(stranger)}).Code, http.StatusNotFound)
	s.equal(ask(s.service.InstallerRoutes(), http.MethodPost, "192.0.2.11", wire.PollPath, "{").Code, http.StatusUnauthorized)
}

func TestWrongArchitectureIsNamed(t *testing.T) {
	s := offline(t, spec.BootDHCP, service.Options{})
	result, client := s.inspecting(), firmware("02:00:00:00:00:11")
	client.Arch = "arm64"
	s.equal(s.service.AnswerDHCP(client).Boot == nil, true)
	s.fails(<-result, "it is an arm64 machine")
}

func TestATakenAddressIsNamed(t *testing.T) {
	s := offline(t, spec.BootDHCP, service.Options{})
	result := s.inspecting()
	s.service.AnswerDHCP(dhcp.Client{MAC: s.cluster.Machines[0].MAC, Stage: dhcp.Decline})
	s.fails(<-result, "something else has its address, 192.0.2.11")
}

func TestAnotherClusterFileIsRefused(t *testing.T) {
	s := offline(t, spec.BootDHCP, service.Options{})
	q := s.request(control.PowerOn)
	q.Settings = "other"
	_, err := s.Do(t.Context(), q, plan.Reporter{})
	s.fails(err, "differs from this one")
	s.counts(0, 0, false)
}

func TestUserDataIsServedOnlyUntilTheFirstLogin(t *testing.T) {
	s := offline(t, spec.BootDHCP, service.Options{})
	get := func(from, path string) *httptest.ResponseRecorder {
		return ask(s.service.MetadataRoutes(), http.MethodGet, from, "/2009-04-04/"+path, "")
	}
	s.equal(get("192.0.2.11", "meta-data/hostname").Body.String(), "cp1")
	s.equal(get("192.0.2.11", "user-data").Code, http.StatusNotFound)

	ctx, stop := context.WithCancel(t.Context())
	q, ended := s.request(control.Boot), make(chan struct{})
	q.UserData = []byte("mine")
	go func() { defer close(ended); _, _ = s.Do(ctx, q, plan.Reporter{}) }()
	for end := time.Now().Add(time.Minute); get("192.0.2.11", "user-data").Body.String() != "mine"; time.Sleep(time.Millisecond) {
		if time.Now().After(end) {
			t.Fatal("it was never served")
		}
	}
	s.equal(get("192.0.2.66", "user-data").Code, http.StatusNotFound)
	stop()
	<-ended
	s.equal(get("192.0.2.11", "user-data").Code, http.StatusNotFound)
}

func TestDiscoveryLooksOnce(t *testing.T) {
	var found []mac.Addr
	s := offline(t, spec.BootDHCP, service.Options{Discovery: &service.Discovery{
		Addresses: []netip.Prefix{netip.MustParsePrefix("192.0.2.200/24")},
		Found:     func(id mac.Addr, _ wire.Hardware) { found = append(found, id) },
	}})
	answer := s.service.AnswerDHCP(firmware(stranger))
	if answer.Boot == nil || answer.Lease.Address.Addr().String() != "192.0.2.200" {
		t.Fatalf("got %+v", answer)
	}
	s.equal(s.service.AnswerDHCP(firmware("02:00:00:00:00:98")), dhcp.Answer{})
	s.equal(s.service.AnswerDHCP(firmware("02:00:00:00:00:11")).Boot == nil, true)

	s.get("/ipxe/" + stranger + "/boot.ipxe")
	s.equal(fmt.Sprint(s.service.EndDiscovery()), "["+stranger+"]")
	for _, c := range []struct {
		hardware *wire.Hardware
		want     wire.Verb
	}{{nil, wire.Inspect}, {&wire.Hardware{Disks: []wire.Disk{{Blank: true}}}, wire.PowerOff}, {&wire.Hardware{Disks: []wire.Disk{{}}}, wire.Reboot}, {&wire.Hardware{}, wire.Reboot}} {
		var order wire.Order
		s.check(json.Unmarshal(s.poll("192.0.2.200", wire.Poll{MAC: mac.MustParse(stranger), Hardware: c.hardware}).Body.Bytes(), &order))
		s.equal(order.Do, c.want)
	}
	s.equal(fmt.Sprint(found, s.service.EndDiscovery()), "["+stranger+"] []")
	s.equal(s.service.AnswerDHCP(firmware(stranger)), dhcp.Answer{})
}

func TestRecords(t *testing.T) {
	s := newSite(t, spec.BootDHCP)
	m := s.cluster.Machines[0]
	rec := must(service.ReadRecord("testdata/v1", m))
	s.equal(fmt.Sprint(rec.Stage, " ", rec.Stamp.HostKey), "installed ssh-ed25519 AAAA")
	m.MAC[5]++
	s.equal(must(service.ReadRecord("testdata/v1", m)), control.Record{})

	s.check(os.Mkdir(filepath.Join(s.dir, "machines"), 0o700))
	for text, want := range map[string]string{`{"version": 2, "stage": []}`: "newer Slipway", `{"vers`: "damaged", ``: "damaged"} {
		s.check(os.WriteFile(filepath.Join(s.dir, "machines", "cp1.json"), []byte(text), 0o600))
		_, err := service.ReadRecord(s.dir, m)
		s.fails(err, want)
	}
}

func TestOnlyAnInstallerInTouchMaySendMuch(t *testing.T) {
	s := offline(t, spec.BootDHCP, service.Options{})
	small := wire.Poll{MAC: s.cluster.Machines[0].MAC}
	large := small
	large.Hardware = &wire.Hardware{Disks: make([]wire.Disk, 1000)}
	s.equal(s.poll("192.0.2.11", large).Code, http.StatusGone)
	s.equal(s.poll("192.0.2.11", small).Code, http.StatusOK)
	s.equal(s.poll("192.0.2.11", large).Code, http.StatusOK)
	large.Hardware.Disks = make([]wire.Disk, 8000)
	s.equal(s.poll("192.0.2.11", large).Code, http.StatusBadRequest)
}
