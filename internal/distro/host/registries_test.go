package host

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"slipway.dev/slipway/internal/egress/egresstest"
	"slipway.dev/slipway/internal/spec"
)

func TestRegistryFiles(t *testing.T) {
	server, ca := egresstest.TLS(t, http.NotFoundHandler())
	der, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	private := egresstest.Login()
	private.CA, private.ClientCert, private.ClientKey = ca, ca, spec.Literal(string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})))
	registries := map[string]spec.Registry{
		"*": {Mirrors: []spec.Mirror{
			{URL: "https://z.example.com/", Access: spec.Access{InsecureSkipVerify: true}},
			{URL: "https://a.example.com/v2/k8s", Access: egresstest.Login()},
		}},
		"plain:5000":    {InsecurePlainHTTP: true},
		"quay.io":       {MirrorsOnly: true, Access: private, Mirrors: []spec.Mirror{{URL: "http://m.example.com/v2/quay"}}},
		"r.example.com": {Access: private},
	}
	show := func(reveal Reveal) string {
		files, err := RegistryFiles(registries, reveal)
		if err != nil {
			t.Fatal(err)
		}
		var text strings.Builder
		for _, f := range files {
			content, _, _ := strings.Cut(strings.TrimPrefix(string(f.Content), Header), "-----\n")
			fmt.Fprintf(&text, "%s %o\n%s\n", strings.TrimPrefix(f.Path, RegistryDir), f.Mode, content)
		}
		return text.String()
	}
	const want = `/_default/hosts.toml 600

[host."https://z.example.com/v2"]
capabilities = ['pull', 'resolve']
skip_verify = true

[host."https://a.example.com/v2/k8s"]
capabilities = ['pull', 'resolve']
override_path = true
header = {Authorization = 'Basic cm9ib3Q6aHVudGVyMg=='}

/plain:5000/hosts.toml 644
server = 'http://plain:5000/v2'

/quay.io/hosts.toml 644
server = 'http://m.example.com/v2/quay'
capabilities = ['pull', 'resolve']
override_path = true

/r.example.com/registry.crt 644
-----BEGIN CERTIFICATE
/r.example.com/registry.cert 644
-----BEGIN CERTIFICATE
/r.example.com/registry.key 600
-----BEGIN PRIVATE KEY
/r.example.com/hosts.toml 600
server = 'https://r.example.com/v2'
ca = '/etc/containerd/certs.d/r.example.com/registry.crt'
client = [['/etc/containerd/certs.d/r.example.com/registry.cert', '/etc/containerd/certs.d/r.example.com/registry.key']]
header = {Authorization = 'Basic cm9ib3Q6aHVudGVyMg=='}

`
	if diff := cmp.Diff(want, show(spec.Secret.Bytes)); diff != "" {
		t.Error(diff)
	}
	masked := strings.NewReplacer("cm9ib3Q6aHVudGVyMg==", "(hidden)", "-----BEGIN PRIVATE KEY", "(hidden)\n").Replace(want)
	if diff := cmp.Diff(masked, show(func(spec.Secret) ([]byte, error) { return []byte("(hidden)\n"), nil })); diff != "" {
		t.Error(diff)
	}
}
