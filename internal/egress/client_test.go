package egress

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"slipway.dev/slipway/internal/egress/egresstest"
	"slipway.dev/slipway/internal/spec"
)

// echo answers with the login and the address that it was asked for, after any redirect that ?to= names.
var echo = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
	if to := r.URL.Query().Get("to"); to != "" {
		http.Redirect(w, r, to, http.StatusFound)
		return
	}
	username, _, _ := r.BasicAuth()
	fmt.Fprintf(w, "%s@%s%s", username, r.Host, r.URL)
})

func get(t *testing.T, way http.RoundTripper, url string) (string, error) {
	resp, err := (&http.Client{Transport: way}).Do(must(http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)))
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	return string(must(io.ReadAll(resp.Body))), nil
}

func TestALoginGoesOnlyToItsOwnServer(t *testing.T) {
	server, ca := egresstest.TLS(t, echo)
	proxy, login, other := egresstest.NewProxy(t, server), egresstest.Login(), spec.Access{Username: "other", CA: ca}
	login.CA = ca
	c := New(&spec.Cluster{Proxy: spec.Proxy{HTTP: spec.Literal(proxy.URL)}, Registries: map[string]spec.Registry{
		"a.example.com": {Access: login}, "a.example.com:444": {Access: spec.Access{CA: ca}}, "b.example.com": {Access: spec.Access{InsecureSkipVerify: true}},
		Others: {Access: login, Mirrors: []spec.Mirror{{URL: "https://a.example.com/v2/team", Access: other}}},
	}})
	for url, want := range map[string]string{
		"https://a.example.com:443/x":                         "robot@a.example.com:443/x",
		"https://a.example.com/v2/team/x":                     "other@a.example.com/v2/team/x",
		"https://a.example.com/?to=https://b.example.com":     "@b.example.com/",
		"https://a.example.com/?to=https://a.example.com:444": "@a.example.com:444/",
	} {
		equal(t, url, must(get(t, c.Files(nil), url)), want)
	}
	equal(t, "the Client itself", must(get(t, c, "https://a.example.com/")), "@a.example.com/")
	equal(t, "without TLS", c.Server(must(http.NewRequestWithContext(t.Context(), "", "http://a.example.com", nil)).URL).Username, "")
	_, err := get(t, c.Files(nil), "https://c.example.com/")
	equal(t, "another host's authority is refused", errors.As(err, new(*tls.CertificateVerificationError)), true)
	equal(t, "tunnels", proxy.Hosts(), []string{"a.example.com:443", "a.example.com:444", "b.example.com:443", "c.example.com:443"})
}

func TestProxyRefusals(t *testing.T) {
	server, _ := egresstest.TLS(t, echo)
	wrong := strings.Replace(egresstest.NewProxy(t, server).URL, "sesame", "hunter2", 1)
	for proxy, want := range map[string]string{wrong: "407 Proxy Authentication Required for a.example.com:443; check the login", wrong + "/x": "must be a URL"} {
		_, err := get(t, New(&spec.Cluster{Proxy: spec.Proxy{HTTP: spec.Literal(proxy)}}), "https://a.example.com/")
		if !errors.As(err, new(SettingError)) || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestWhichProxy(t *testing.T) {
	t.Setenv("HTTPS_PROXY", "http://environment.example.com")
	t.Setenv("NO_PROXY", "skipped.example.com")
	file, none, broken := example(), example(), example()
	none.Proxy, broken.Proxy = spec.Proxy{}, spec.Proxy{HTTP: spec.Literal("never looked up")}
	for _, c := range []struct {
		cluster     *spec.Cluster
		hosts, want string
	}{
		{file, "dl.example.com skipped.example.com", "proxy.example.com:3128"},
		{file, "git.corp.example.com w2.example.com cp1 192.0.2.77 api.example.com", ""},
		{none, "dl.example.com", "environment.example.com"},
		{none, "skipped.example.com 192.0.2.11", ""},
		{broken, "192.0.2.11", ""},
	} {
		for host := range strings.FieldsSeq(c.hosts) {
			var got string
			if u := must(proxyFunc(c.cluster)(must(http.NewRequestWithContext(t.Context(), "", "https://"+host, nil)))); u != nil {
				got = u.Host
			}
			equal(t, host, got, c.want)
		}
	}
}

func TestClientCertificate(t *testing.T) {
	server, ca := egresstest.TLS(t, echo, func(s *httptest.Server) { s.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert} })
	key := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey))})
	for access, want := range map[spec.Access]string{
		{CA: ca, ClientCert: ca, ClientKey: spec.Literal(string(key))}: "<nil>",
		{CA: ca}: "certificate required",
		{CA: ca, ClientCert: ca, ClientKey: spec.Literal("junk")}: "the clientCert and clientKey for",
		{CA: egresstest.File(t, []byte("junk"))}:                  "holds no PEM certificate",
	} {
		_, err := get(t, New(&spec.Cluster{Registries: map[string]spec.Registry{server.Listener.Addr().String(): {Access: access}}}), server.URL)
		// The server's alert can lose a race with the reset that follows it.
		if !strings.Contains(fmt.Sprint(err), want) && (err == nil || want != "certificate required") {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestPlaces(t *testing.T) {
	registries := map[string]spec.Registry{
		"docker.io":     {Access: egresstest.Login(), Mirrors: []spec.Mirror{{URL: "http://m:5000/"}, {URL: "https://h.example.com", Namespace: "hub"}}},
		"h.example.com": {Access: spec.Access{Username: "own"}},
		"quay.io":       {MirrorsOnly: true, Mirrors: []spec.Mirror{{URL: "http://h.example.com/api/v2/quay"}}},
		"plain:5000":    {InsecurePlainHTTP: true},
		Others:          {Access: egresstest.Login(), Mirrors: []spec.Mirror{{URL: "https://all.example.com"}}},
	}
	for registry, want := range map[string][]string{
		"index.docker.io": {"@http://m:5000/v2 m:5000/x", "own@https://h.example.com/v2/hub h.example.com/hub/x", "robot@https://registry-1.docker.io/v2 registry-1.docker.io/x"},
		"quay.io":         {"@http://h.example.com/api/v2/quay h.example.com/quay/x"},
		"plain:5000":      {"@http://plain:5000/v2 plain:5000/x"},
		"ghcr.io":         {"@https://all.example.com/v2 all.example.com/x", "@https://ghcr.io/v2 ghcr.io/x"},
	} {
		var got []string
		for _, p := range Places(registries, registry) {
			got = append(got, fmt.Sprintf("%s@%s %s", p.Username, p.URL(), p.Repository("x")))
		}
		equal(t, registry, got, want)
	}
}

func TestAMirrorsRoot(t *testing.T) {
	server := httptest.NewServer(echo)
	defer server.Close()
	c := New(&spec.Cluster{Registries: map[string]spec.Registry{Others: {Mirrors: []spec.Mirror{{URL: server.URL + "/api/v2/team"}}}}})
	p := c.Places("quay.io")[0]
	equal(t, "request", must(get(t, c.Transport(p, nil), server.URL+"/v2/team/x/manifests/1")), "@"+p.Host+"/api/v2/team/x/manifests/1?ns=quay.io")
}
