package metadata

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"
)

const peer = "192.0.2.10:4000"

func machine(userData func() ([]byte, bool)) http.Handler {
	w1 := Instance{
		ID: "id-1", Hostname: "w1", IPv4: netip.MustParseAddr("192.0.2.10"),
		Tags: []string{"a", "b"}, PublicKeys: []string{"ssh-ed25519 AAAA", "ssh-rsa BBBB=="}, UserData: userData,
	}
	return Handler(func(caller netip.Addr) (Instance, bool) { return w1, caller == w1.IPv4 }, nil)
}

// fetch gives the body, or the status if that is not 200.
func fetch(h http.Handler, method, path, from string, forwarded ...string) string {
	r, w := httptest.NewRequest(method, path, nil), httptest.NewRecorder()
	r.RemoteAddr, r.Header["X-Forwarded-For"] = from, forwarded
	if h.ServeHTTP(w, r); w.Code != http.StatusOK {
		return fmt.Sprint(w.Code)
	}
	return w.Body.String()
}

func TestRoutes(t *testing.T) {
	h := machine(func() ([]byte, bool) { return []byte("#cloud-config\n"), true })
	const meta = "GET /2009-04-04/meta-data"
	for request, want := range map[string]string{
		"GET /":                     "2009-04-04/",
		"GET /2009-04-04":           "meta-data/\nuser-data",
		"GET /2009-04-04/user-data": "#cloud-config\n",
		meta + "/": "facility\nhostname\ninstance-id\niqn\nlocal-hostname\nlocal-ipv4\noperating-system/\nplan\n" +
			"public-ipv4\npublic-ipv6\npublic-keys\ntags",
		meta + "/instance-id":               "id-1",
		meta + "/local-hostname":            "w1",
		meta + "/local-ipv4":                "192.0.2.10",
		meta + "/public-ipv6":               "",
		meta + "/tags":                      "a\nb",
		meta + "/operating-system":          "distro\nimage_tag\nlicense_activation/\nslug\nversion",
		meta + "/public-keys":               "ssh-ed25519 AAAA\nssh-rsa BBBB==",
		meta + "/public-keys/":              "0=key-0\n1=key-1",
		meta + "/public-keys/1/":            "openssh-key",
		meta + "/public-keys/1/openssh-key": "ssh-rsa BBBB==",
		meta + "/public-keys/2/openssh-key": "404",
		meta + "/instance":                  "404",
		meta + "/../user-data":              "404",
		"GET /metadata": `{"metadata":{"instance":{"id":"id-1","hostname":"w1","tags":["a","b"],` +
			`"ssh_keys":["ssh-ed25519 AAAA","ssh-rsa BBBB=="],"ips":[{"address":"192.0.2.10","family":4}]}}}`,
		"PUT /latest/api/token":                     "404",
		"GET /2021-03-23/meta-data/instance-id":     "404",
		"GET /2009-04-04/dynamic/instance-identity": "404",
		"POST /2009-04-04/user-data":                "405",
	} {
		method, path, _ := strings.Cut(request, " ")
		if got := fetch(h, method, path, peer); got != want {
			t.Errorf("%s: got %q, want %q", request, got, want)
		}
	}
}

// cloud-init discards all metadata if one listed path fails.
func TestAllThatIsListedIsServedWithoutUserData(t *testing.T) {
	h := machine(func() ([]byte, bool) { t.Error("user data was read"); return nil, false })
	leaves := 0
	var crawl func(path string)
	crawl = func(path string) {
		body := fetch(h, http.MethodGet, path, peer)
		switch {
		case body == "404":
			t.Errorf("%s is missing", path)
		case strings.HasSuffix(path, "/"):
			for name := range strings.FieldsSeq(body) {
				crawl(path + name)
			}
		default:
			leaves++
		}
	}
	crawl("/2009-04-04/meta-data/")
	crawl("/metadata")
	if leaves != 17 {
		t.Errorf("%d leaves", leaves)
	}
	if fetch(h, http.MethodHead, "/2009-04-04/user-data", peer) != "405" || fetch(h, http.MethodGet, "/2009-04-04/user-data", "192.0.2.11:1") != "404" {
		t.Error("HEAD, or a stranger, got an answer")
	}
}

func TestAbsentUserDataIsNotFound(t *testing.T) {
	for _, userData := range []func() ([]byte, bool){nil, func() ([]byte, bool) { return nil, false }} {
		if got := fetch(machine(userData), http.MethodGet, "/2009-04-04/user-data", peer); got != "404" {
			t.Errorf("got %q", got)
		}
	}
}

func TestForwardedAddresses(t *testing.T) {
	lookup := func(caller netip.Addr) (Instance, bool) { return Instance{ID: caller.String()}, true }
	h := Handler(lookup, []netip.Prefix{netip.MustParsePrefix("198.51.100.0/24")})
	const proxy = "198.51.100.1:80"
	for _, c := range []struct {
		from      string
		forwarded []string
		want      string
	}{
		{peer, []string{"192.0.2.11"}, "192.0.2.10"},
		{peer, []string{"garbage"}, "192.0.2.10"},
		{"[::ffff:192.0.2.10]:1", nil, "192.0.2.10"},
		{"[fe80::1%eth0]:1", nil, "fe80::1"},
		{proxy, nil, "198.51.100.1"},
		{proxy, []string{"192.0.2.11"}, "192.0.2.11"},
		{proxy, []string{"192.0.2.12, 192.0.2.11:4000, 198.51.100.2"}, "192.0.2.11"},
		{proxy, []string{"192.0.2.12", "2001:db8::1"}, "2001:db8::1"},
		{proxy, []string{"192.0.2.12, unknown"}, "400"},
	} {
		if got := fetch(h, http.MethodGet, "/2009-04-04/meta-data/instance-id", c.from, c.forwarded...); got != c.want {
			t.Errorf("%s for %q: got %s, want %s", c.from, c.forwarded, got, c.want)
		}
	}
}
