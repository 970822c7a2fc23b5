package serve

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/registry"

	"slipway.dev/slipway/lab/internal/network"
)

// Username is the login of the private registry and of the proxy.
const Username = "lab"

// Private is a company's registry: it wants a login, and its certificate is from an authority of its own.
type Private struct {
	Password         string
	Certificate, Key []byte
}

// NewPrivate makes a registry's credentials, for the gateway and for [OutsideName]. It returns its authority as PEM.
func NewPrivate() (p *Private, authority []byte, err error) {
	caPublic, caKey, err1 := ed25519.GenerateKey(nil)
	public, key, err2 := ed25519.GenerateKey(nil)
	if err := errors.Join(err1, err2); err != nil {
		return nil, nil, err
	}
	from, until := time.Now().Add(-time.Hour), time.Now().AddDate(1, 0, 0)
	ca := &x509.Certificate{
		Subject: pkix.Name{CommonName: "Slipway lab"}, NotBefore: from, NotAfter: until,
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
	leaf := &x509.Certificate{
		Subject: pkix.Name{CommonName: OutsideName}, NotBefore: from, NotAfter: until,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		DNSNames:    []string{OutsideName}, IPAddresses: []net.IP{network.Gateway.IPv4().AsSlice(), network.Gateway.IPv6().AsSlice()},
	}
	caDER, err1 := x509.CreateCertificate(rand.Reader, ca, ca, caPublic, caKey)
	leafDER, err2 := x509.CreateCertificate(rand.Reader, leaf, ca, public, caKey)
	p = &Private{Password: rand.Text(), Certificate: leafDER, Key: key}
	return p, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: caDER}), errors.Join(err1, err2)
}

func (p *Private) tlsConfig() *tls.Config {
	return &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{p.Certificate}, PrivateKey: ed25519.PrivateKey(p.Key)}}}
}

// handler has the lab's images in the project "images", takes pushes to any other, and serves files too.
func (p *Private) handler(images, files http.Handler) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/", files)
	mux.Handle("/v2/", registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	mux.HandleFunc("/v2/images/", func(w http.ResponseWriter, r *http.Request) {
		r = r.Clone(r.Context())
		r.URL.Path = strings.Replace(r.URL.Path, "/images", "", 1)
		images.ServeHTTP(w, r)
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if name, password, _ := r.BasicAuth(); name != Username || password != p.Password {
			w.Header().Set("WWW-Authenticate", `Basic realm="lab"`)
			http.Error(w, `{"errors":[{"code":"UNAUTHORIZED","message":"authentication required"}]}`, http.StatusUnauthorized)
			return
		}
		mux.ServeHTTP(w, r)
	})
}
