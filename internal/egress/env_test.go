package egress

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"slipway.dev/slipway/internal/spec"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func example() *spec.Cluster {
	return must(spec.Parse("cluster.yaml", []byte(`
apiVersion: slipway.dev/v1
kind: Cluster
name: home
kubernetes: {version: "1.34.3"}
endpoint: {address: api.example.com, vip: {address: 192.0.2.100}}
loadBalancer: {provider: metallb, pools: [{addresses: [192.0.2.200-192.0.2.211]}]}
proxy: {http: "http://me:hunter2@proxy.example.com:3128", noProxy: [.corp.example.com]}
machines:
  - {name: cp1, role: control-plane, address: 192.0.2.11}
  - {name: w1, role: worker, address: 198.51.100.21/25}
  - {name: w2, role: worker, address: w2.example.com, nodeIPs: [203.0.113.7]}
`)))
}

func TestEnv(t *testing.T) {
	const proxy = "http://me:hunter2@proxy.example.com:3128"
	const direct = "localhost,127.0.0.1,::1,.corp.example.com,api.example.com,.svc,.cluster.local,192.0.2.100,10.244.0.0/16,10.96.0.0/12," +
		"192.0.2.200/29,192.0.2.208/30,cp1,192.0.2.0/23,198.51.100.0/25,203.0.113.0/24"
	v := must(Env(example(), LookUp)).With([]string{"cp1", "192.0.2.11/23"})
	equal(t, "variables", v.List(), []string{
		"HTTP_PROXY=" + proxy, "http_proxy=" + proxy, "HTTPS_PROXY=" + proxy, "https_proxy=" + proxy, "NO_PROXY=" + direct, "no_proxy=" + direct,
	})
	equal(t, "printed", strings.Contains(fmt.Sprintf("%v %+v", v, v), "hunter2"), false)

	none := must(Env(&spec.Cluster{}, LookUp))
	equal(t, "without a proxy", none == nil && none.List() == nil && none.File()+none.Digest() == "", true)
}

func TestFileIsQuoted(t *testing.T) {
	v := &Vars{http: "a \"b\" \\ $c `d` %e"}
	line, _, _ := strings.Cut(v.File(), "\n")
	equal(t, "line", line, "HTTP_PROXY=\"a \\\"b\\\" \\\\ \\$c \\`d\\` %e\"")
}

func TestMachinesComeAndGo(t *testing.T) {
	c := example()
	before := must(Env(c, LookUp))
	add := func(address string) {
		c.Machines = append(c.Machines, spec.Machine{Address: must(spec.ParseHost(address))})
	}
	add("192.0.2.12")
	equal(t, "on a known network", must(Env(c, LookUp)).List(), before.List())
	for i := range 1000 {
		add(fmt.Sprintf("10.1.%d.%d", i/250, i%250+1))
	}
	after := must(Env(c, LookUp))
	equal(t, "new entries", len(after.networks)-len(before.networks), 4)
	equal(t, "digest", after.Digest(), before.Digest())
	c.Proxy.NoProxy = nil
	equal(t, "digest follows the settings", must(Env(c, LookUp)).Digest() != before.Digest(), true)
}

func TestBadProxiesAreNotQuoted(t *testing.T) {
	for _, text := range []string{"me:hunter2@proxy:3128", "http://me:hunter2/x@proxy", "http://me:1/hunter2@proxy", "socks5://me:hunter2@proxy", "http://me:hunter2@a\nb=c"} {
		_, err := Env(&spec.Cluster{Proxy: spec.Proxy{HTTPS: spec.Literal(text)}}, LookUp)
		if err == nil || !strings.Contains(err.Error(), "proxy.https must be a URL") || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func TestPrefixesCoverARangeExactly(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		// At the top of the address space, where the next address is none.
		at := func(n uint16) netip.Addr { return netip.AddrFrom4([4]byte{255, 255, byte(n >> 8), byte(n)}) }
		a, b, probe := rapid.Uint16().Draw(t, "a"), rapid.Uint16().Draw(t, "b"), rapid.Uint16().Draw(t, "probe")
		first, last := min(a, b), max(a, b)
		all := prefixes(at(first), at(last))
		for _, n := range []uint16{probe, first - 1, first, last, last + 1} {
			if slices.ContainsFunc(all, func(p netip.Prefix) bool { return p.Contains(at(n)) }) != (first <= n && n <= last) {
				t.Fatalf("%s in %s", at(n), all)
			}
		}
	})
	equal(t, "IPv6", fmt.Sprint(prefixes(netip.MustParseAddr("2001:db8::10"), netip.MustParseAddr("2001:db8::20"))), "[2001:db8::10/124 2001:db8::20/128]")
}
