package bmc

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"slipway.dev/slipway/internal/bmc/redfishsim"
)

type booted = redfishsim.Boot

func TestRedfishPower(t *testing.T) {
	for _, vendor := range redfishsim.Vendors() {
		t.Run(string(vendor), func(t *testing.T) {
			ctx, s := t.Context(), serve(t, vendor)
			b := open(t, s.login(""))
			wantPower(t, b, Off)
			s.wantNoChangeBy(t, func() {
				must(t, b.Stop(ctx))
				must(t, b.Shutdown(ctx))
				must(t, b.NextBoot(ctx, Default))
				wantError(t, b.Start(ctx, Boot{Device: "floppy"}), nil, "unknown boot device")
			})
			must(t, b.Start(ctx, Boot{Device: Network}))
			wantPower(t, b, On)
			s.wantNoChangeBy(t, func() { wantError(t, b.Start(ctx, Boot{Media, image}), ErrAlreadyOn) })
			must(t, b.NextBoot(ctx, Disk))
			must(t, b.Shutdown(ctx))
			must(t, b.Start(ctx, Boot{}))
			must(t, b.Stop(ctx))
			must(t, b.Start(ctx, Boot{}))
			s.wantBoots(t, booted{Target: "Pxe"}, booted{Target: "Hdd"}, booted{})

			s.wantSessions(t, 1)
			must(t, b.Close())
			wantError(t, b.Stop(ctx), net.ErrClosed)
			s.wantSessions(t, 0)
		})
	}
}

func TestRedfishMedia(t *testing.T) {
	const other = "https://192.0.2.1/b.iso"
	for _, vendor := range redfishsim.Vendors() {
		t.Run(string(vendor), func(t *testing.T) {
			ctx, s := t.Context(), serve(t, vendor)
			b := open(t, s.login(""))
			if vendor == redfishsim.SupermicroX10 {
				s.wantNoChangeBy(t, func() {
					wantNoMedia(t, b)
					wantError(t, b.Start(ctx, Boot{Media, image}), ErrNoMedia)
					wantError(t, b.NextBoot(ctx, Media), ErrNoMedia)
				})
				return
			}
			if has, err := b.HasMedia(ctx); !has {
				t.Fatal("no media:", err)
			}
			s.wantNoChangeBy(t, func() { wantError(t, b.Start(ctx, Boot{Device: Media}), nil, "URL of an image") })
			for _, boot := range []Boot{{Media, other}, {Media, image}, {}} {
				must(t, b.Start(ctx, boot))
				must(t, b.Stop(ctx))
			}
			s.wantNoChangeBy(t, func() { must(t, b.Eject(ctx, other)) })
			must(t, b.Eject(ctx, image))
			must(t, b.Eject(ctx, image))
			must(t, b.Start(ctx, Boot{}))
			s.wantBoots(t, booted{Target: "Cd", Media: other}, booted{Target: "Cd", Media: image}, booted{Media: image}, booted{})
		})
	}
}

// Without its entry in the table of quirks, each of these goes wrong.
func TestVendorsNeedTheirQuirks(t *testing.T) {
	s := serve(t, redfishsim.Dell)
	s.rewrite("GET /redfish/v1/Systems/System.Embedded.1", "Dell", "Other")
	must(t, open(t, s.login("")).Start(t.Context(), Boot{Media, image}))
	s.wantBoots(t, booted{Media: image})

	s = serve(t, redfishsim.Lenovo)
	s.rewrite("GET "+systemPath, "Lenovo", "Other")
	wantError(t, open(t, s.login("")).Start(t.Context(), Boot{Media, image}), nil, "RDOC1 takes only uploaded files")
}

func TestRedfishDiscovery(t *testing.T) {
	s := serve(t, redfishsim.HPE)
	s.answer("GET /redfish/v1/Systems", 200, `{"Members":[{"@odata.id":"/redfish/v1/Systems/1"}],"Members@odata.nextLink":"/more"}`)
	s.answer("GET /more", 200, `{"Members":[{"@odata.id":"/redfish/v1/Systems/2"}]}`)
	for path, want := range map[string]string{
		"":                           "has 2 systems",
		"/redfish/v1/":               "has 2 systems",
		"/redfish/v1/Systems/9":      "not a system or a manager",
		"/redfish/v1/SessionService": "not a system or a manager",
	} {
		wantError(t, openError(t, s.login(path)), nil, want, "/redfish/v1/Systems/1, /redfish/v1/Systems/2")
	}
	s.wantSessions(t, 0)
	for _, path := range []string{systemPath, systemPath + "/", "/redfish/v1/Managers/1"} {
		b := open(t, s.login(path))
		must(t, b.Start(t.Context(), Boot{Media, image}))
		must(t, b.Stop(t.Context()))
	}

	s.answer("GET /redfish/v1/", 404, "")
	wantError(t, openError(t, s.login("")), nil, "no Redfish service")
	s.answer("GET /redfish/v1/", 200, "<html>")
	wantError(t, openError(t, s.login("")), nil, "not Redfish")
}

func TestRedfishLogin(t *testing.T) {
	s := serve(t, redfishsim.DMTF)
	wrong := s.login("")
	wrong.Password = password + "x"
	wantError(t, openError(t, wrong), ErrLogin, "There is no valid session", "bmc.password")
	if tries := s.takeChanges(); len(tries) != 1 {
		t.Errorf("a wrong password was tried as %q", tries)
	}

	t.Log("a session that lapses is renewed")
	b := open(t, s.login(""))
	s.direct("DELETE", sessionsPath+"/1", "")
	s.wantSessions(t, 0)
	wantPower(t, b, Off)
	must(t, b.Close())

	t.Log("a login that is interrupted is undone")
	ctx, cancel := context.WithCancel(t.Context())
	s.bend("POST "+sessionsPath, func(w http.ResponseWriter, r *http.Request) { cancel(); s.sim.ServeHTTP(w, r) })
	_, err := Open(ctx, s.login(""))
	wantError(t, err, context.Canceled)
	s.wantSessions(t, 0)

	t.Log("with no session to be had, basic authentication serves")
	s.answer("POST "+sessionsPath, 503, "")
	wantPower(t, open(t, s.login("")), Off)
	wantError(t, openError(t, wrong), ErrLogin)
}

func TestRedfishAcceptsAndDoesNothing(t *testing.T) {
	t.Parallel()
	for route, want := range map[string]string{
		"POST " + resetPath:   "the machine is not on",
		"POST " + insertPath:  "the drive is empty",
		"PATCH " + systemPath: "override is not Cd",
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			s := serve(t, redfishsim.DMTF)
			s.answer(route, 204, "")
			b := open(t, s.login(""))
			b.timeout = 2 * time.Second
			wantError(t, b.Start(t.Context(), Boot{Media, image}), ErrNoEffect, want)
			s.wantBoots(t)
		})
	}
}

func TestRedfishUnknownPowerIsNotOff(t *testing.T) {
	t.Parallel()
	s := serve(t, redfishsim.DMTF)
	s.rewrite("GET "+systemPath, `"Off"`, "null")
	b := open(t, s.login(""))
	wantPower(t, b, Unknown)
	b.timeout = 2 * time.Second
	s.wantNoChangeBy(t, func() { wantError(t, b.Start(t.Context(), Boot{Device: Network}), nil, "does not know") })
}

func TestRedfishMishaps(t *testing.T) {
	for name, test := range map[string]struct {
		vendor redfishsim.Vendor
		bend   func(*server)
		device Device
		target string   // what boots, or else
		words  []string // the error
	}{
		"the ETag always goes stale": {vendor: redfishsim.Lenovo, device: Network, target: "Pxe", bend: func(s *server) {
			s.bend("PATCH "+systemPath, func(w http.ResponseWriter, r *http.Request) {
				s.direct("POST", resetPath, `{"ResetType":"On"}`)
				s.direct("POST", resetPath, `{"ResetType":"ForceOff"}`)
				s.mu.Lock()
				s.boots = nil
				s.mu.Unlock()
				s.sim.ServeHTTP(w, r)
			})
		}},
		"the reply to power-on is lost": {device: Network, target: "Pxe", bend: func(s *server) {
			s.bend("POST "+resetPath, func(_ http.ResponseWriter, r *http.Request) {
				s.sim.ServeHTTP(httptest.NewRecorder(), r)
				panic(http.ErrAbortHandler)
			})
		}},
		"busy after power-on": {device: Network, target: "Pxe", bend: func(s *server) {
			var looks atomic.Int32
			s.bend("GET "+systemPath, func(w http.ResponseWriter, r *http.Request) {
				if s.On() && looks.Add(1) < 3 {
					w.WriteHeader(http.StatusServiceUnavailable)
					return
				}
				s.sim.ServeHTTP(w, r)
			})
		}},
		"only HTTP boot": {device: Network, target: "UefiHttp", bend: func(s *server) { s.rewrite("GET "+systemPath, `"Pxe",`, "") }},
		"a refusal": {device: Media, words: []string{"insert the image", "403", "No licence for *** [2J iLO.2.LicenseKeyRequired"}, bend: func(s *server) {
			s.answer("POST "+insertPath, 403, `{"error":{"@Message.ExtendedInfo":[
				{"Message":"No licence\nfor `+password+`\u001b[2J"}, {"MessageId":"iLO.2.LicenseKeyRequired"}]}}`)
		}},
		"a redirect that drops the command": {words: []string{"302"}, bend: func(s *server) {
			s.bend("POST "+resetPath, http.RedirectHandler(systemPath, http.StatusFound).ServeHTTP)
		}},
		"the iDRAC's job fails": {vendor: redfishsim.Dell, device: Media, words: []string{"Lifecycle Controller is in use"}, bend: func(s *server) {
			s.answer("GET /redfish/v1/TaskService/Tasks/JID_1", 200,
				`{"TaskState":"Completed","TaskStatus":"Critical","Messages":[{"Message":"Lifecycle Controller is in use."}]}`)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			s := serve(t, test.vendor)
			test.bend(s)
			err := open(t, s.login("")).Start(t.Context(), Boot{test.device, image})
			if test.words != nil {
				wantError(t, err, nil, test.words...)
				s.wantBoots(t)
				return
			}
			must(t, err)
			s.wantBoots(t, booted{Target: test.target})
		})
	}
}

func TestRedfishKeepsTheBootMode(t *testing.T) {
	const legacy = `{"Boot":{"BootSourceOverrideMode":"Legacy"}}`
	for want, prepare := range map[string]func(*server){
		"Legacy": func(s *server) { s.direct("PATCH", systemPath, legacy) },
		"UEFI": func(s *server) { // This one falls back to Legacy unless it is told otherwise.
			s.bend("PATCH "+systemPath, func(w http.ResponseWriter, r *http.Request) {
				s.direct("PATCH", systemPath, legacy)
				r.Header.Del("If-Match")
				s.sim.ServeHTTP(w, r)
			})
		},
	} {
		s := serve(t, redfishsim.DMTF)
		prepare(s)
		must(t, open(t, s.login("")).Start(t.Context(), Boot{Device: Network}))
		if got := string(s.direct("GET", systemPath, "")); !strings.Contains(got, `"BootSourceOverrideMode":"`+want+`"`) {
			t.Errorf("the mode is not %s in %s", want, got)
		}
	}
}
