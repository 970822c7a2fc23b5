package bmc

import (
	"crypto/sha256"
	"crypto/tls"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"slipway.dev/slipway/internal/bmc/redfishsim"
)

func TestCertificates(t *testing.T) {
	s := newServer(t, redfishsim.DMTF, (*httptest.Server).StartTLS)
	sum := sha256.Sum256(s.Certificate().Raw)
	pin, otherPin := fmt.Sprintf("SHA256:%x", sum), "SHA256:"+strings.Repeat("ab", 32)
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw})
	with := func(trust Config) Config {
		trust.URL, trust.Username, trust.Password = s.login("").URL, username, password
		return trust
	}

	for _, trust := range []Config{
		{CA: ca},
		{Fingerprint: pin, CA: []byte("not looked at")},
		{Fingerprint: fmt.Sprintf("%x", sum)},
		{Fingerprint: "sha256:" + strings.ReplaceAll(fmt.Sprintf("% X", sum), " ", ":")},
		{InsecureSkipVerify: true, Fingerprint: otherPin},
	} {
		wantPower(t, open(t, with(trust)), Off)
	}

	s.bend("GET /redfish/v1/", func(http.ResponseWriter, *http.Request) { t.Error("a request got past a bad certificate") })
	otherName := with(Config{CA: ca})
	otherName.URL = strings.Replace(otherName.URL, "127.0.0.1", "localhost", 1)
	for _, c := range []Config{with(Config{}), with(Config{Fingerprint: otherPin, CA: ca}), otherName} {
		s.wantNoChangeBy(t, func() {
			err := openError(t, c)
			wantError(t, err, nil, pin, "bmc.fingerprint")
			got, ok := errors.AsType[*CertificateError](err)
			if !ok || got.Fingerprint != pin || got.Want != c.Fingerprint || !strings.Contains(c.URL, "//"+got.Host+":") {
				t.Errorf("got %#v", got)
			}
		})
	}
	wantError(t, openError(t, with(Config{Fingerprint: "ab:cd"})), nil, "64 hex digits")
	wantError(t, openError(t, with(Config{CA: []byte("junk")})), nil, "no certificate")
}

func TestOldTLS(t *testing.T) {
	openWith := func(config *tls.Config) error {
		c := newServer(t, redfishsim.DMTF, func(s *httptest.Server) { s.TLS = config; s.StartTLS() }).login("")
		c.InsecureSkipVerify = true
		b, err := Open(t.Context(), c)
		if err != nil {
			return err
		}
		return b.Close()
	}
	must(t, openWith(&tls.Config{MaxVersion: tls.VersionTLS12, CipherSuites: []uint16{tls.TLS_RSA_WITH_AES_256_GCM_SHA384}}))
	wantError(t, openWith(&tls.Config{MinVersion: tls.VersionTLS10, MaxVersion: tls.VersionTLS11}), nil, "TLS 1.2")

	plain := serve(t, redfishsim.DMTF).Listener.Addr().String()
	wantError(t, openError(t, login("redfish://"+plain)), nil, "redfish+http://")
}

func TestLoginStaysWithTheBMC(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		t.Errorf("another server got %s %s", r.Method, r.URL)
	}))
	defer other.Close()
	for _, bend := range []func(*server){
		func(s *server) {
			s.bend("POST "+sessionsPath, http.RedirectHandler(other.URL, http.StatusTemporaryRedirect).ServeHTTP)
		},
		func(s *server) {
			s.bend("GET "+systemPath, http.RedirectHandler(other.URL, http.StatusFound).ServeHTTP)
		},
		func(s *server) { s.rewrite("GET /redfish/v1/", sessionsPath, other.URL+sessionsPath) },
		func(s *server) { s.rewrite("GET /redfish/v1/Systems", systemPath, "//"+other.Listener.Addr().String()) },
	} {
		s := serve(t, redfishsim.DMTF)
		bend(s)
		wantError(t, openError(t, s.login("")), nil, other.URL, "not followed")
		s.wantSessions(t, 0)
	}

	s := serve(t, redfishsim.DMTF)
	s.bend("GET "+systemPath, http.RedirectHandler(s.URL+systemPath+"/", http.StatusMovedPermanently).ServeHTTP)
	wantPower(t, open(t, s.login("")), Off)
}
