package pki

import (
	"crypto/x509"
	"crypto/x509/pkix"
	"maps"
	"slices"
	"testing"
	"time"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestIssue(t *testing.T) {
	keys, err := NewKeys()
	must(t, err)
	if got := slices.Sorted(maps.Keys(keys)); !slices.Equal(got, slices.Sorted(slices.Values(Files()))) {
		t.Errorf("NewKeys made %v, and Files lists %v", got, Files())
	}
	pair, err := keys.Issue(EtcdCA, pkix.Name{CommonName: "someone"}, 2*Lifetime)
	must(t, err)
	cert, err := Parse(pair)
	must(t, err)
	ca, err := Parse([]byte(keys[EtcdCA+".crt"]))
	must(t, err)
	if cert.Subject.CommonName != "someone" || cert.IsCA || !cert.NotAfter.Equal(ca.NotAfter) {
		t.Errorf("got %s, authority %t, until %s", cert.Subject, cert.IsCA, cert.NotAfter)
	}
	for _, tc := range []struct {
		name, authority string
		usage           x509.ExtKeyUsage
		skew            time.Duration
		valid           bool
	}{
		{"a client", EtcdCA, x509.ExtKeyUsageClientAuth, 0, true},
		{"a slow clock", EtcdCA, x509.ExtKeyUsageClientAuth, -time.Hour, true},
		{"a server", EtcdCA, x509.ExtKeyUsageServerAuth, 0, false},
		{"another authority", ClusterCA, x509.ExtKeyUsageClientAuth, 0, false},
	} {
		config, err := ClientConfig([]byte(keys[tc.authority+".crt"]), pair, "localhost")
		must(t, err)
		_, err = cert.Verify(x509.VerifyOptions{Roots: config.RootCAs, KeyUsages: []x509.ExtKeyUsage{tc.usage}, CurrentTime: time.Now().Add(tc.skew)})
		if (err == nil) != tc.valid {
			t.Errorf("%s: got %v, want valid %t", tc.name, err, tc.valid)
		}
	}

	keys[ClusterCA+".key"] = keys[EtcdCA+".key"]
	if _, err := keys.Issue(ClusterCA, pkix.Name{}, time.Hour); err == nil {
		t.Error("an authority with another's key signed")
	}
	if _, err := Parse([]byte(keys["sa.key"])); err == nil {
		t.Error("a key was read as a certificate")
	}
	if _, err := ClientConfig(nil, pair, "localhost"); err == nil {
		t.Error("a configuration was made with no authority")
	}
}
