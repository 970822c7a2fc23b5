package serve

import (
	"crypto/tls"
	"crypto/x509"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestPrivateRegistry(t *testing.T) {
	private, authority, err := NewPrivate()
	if err != nil {
		t.Fatal(err)
	}
	echo := func(name string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, name+" "+r.URL.Path) }
	}
	server := httptest.NewUnstartedServer(private.handler(echo("image"), echo("file")))
	server.TLS = private.tlsConfig()
	server.StartTLS()
	defer server.Close()
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(authority)
	client := http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots, ServerName: OutsideName}}}

	for _, c := range []struct {
		method, path, password string
		status                 int
		body                   string
	}{
		{http.MethodGet, "/v2/images/web/manifests/latest", private.Password, http.StatusOK, "image /v2/web/manifests/latest"},
		{http.MethodGet, "/charts/index.yaml", private.Password, http.StatusOK, "file /charts/index.yaml"},
		{http.MethodPost, "/v2/charts/shop/blobs/uploads/", private.Password, http.StatusAccepted, ""},
		{http.MethodHead, "/v2/images/web/manifests/latest", "wrong", http.StatusUnauthorized, ""},
		{http.MethodHead, "/charts/index.yaml", "", http.StatusUnauthorized, ""},
	} {
		request := must(http.NewRequestWithContext(t.Context(), c.method, server.URL+c.path, nil))
		request.SetBasicAuth(Username, c.password)
		response, err := client.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		body := string(must(io.ReadAll(response.Body)))
		_ = response.Body.Close()
		if response.StatusCode != c.status || body != c.body {
			t.Errorf("%s %s: got %d %q, want %d %q", c.method, c.path, response.StatusCode, body, c.status, c.body)
		}
	}
}
