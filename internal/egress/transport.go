package egress

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"

	"golang.org/x/net/http/httpproxy"

	"slipway.dev/slipway/internal/spec"
)

// trust is all that two connections to a host can differ in.
type trust struct {
	access spec.Access
	ca     string
}

func (c *Client) transport(p Place, ca []byte) (*http.Transport, error) {
	p.Username, p.Password = "", spec.Secret{}
	key := trust{p.Access, string(ca)}
	c.mu.Lock()
	defer c.mu.Unlock()
	if t := c.transports[key]; t != nil {
		return t, nil
	}
	config, err := tlsConfig(p, ca)
	if err != nil {
		return nil, err
	}
	t := http.DefaultTransport.(*http.Transport).Clone()
	t.Proxy, t.OnProxyConnectResponse, t.TLSClientConfig = c.proxy, checkTunnel, config
	c.transports[key] = t
	return t, nil
}

func tlsConfig(p Place, ca []byte) (*tls.Config, error) {
	config := &tls.Config{InsecureSkipVerify: p.InsecureSkipVerify && len(ca) == 0} //nolint:gosec // the user asked for it by name
	var err error
	if len(ca) == 0 {
		if ca, err = p.Authority(); err != nil {
			return nil, err
		}
	}
	if len(ca) > 0 {
		if config.RootCAs, err = x509.SystemCertPool(); err != nil {
			config.RootCAs = x509.NewCertPool()
		}
		if !config.RootCAs.AppendCertsFromPEM(ca) {
			return nil, errors.New("its CA holds no PEM certificate")
		}
	}
	cert, key, err := p.KeyPair(LookUp)
	if err != nil || cert == nil {
		return config, err
	}
	pair, err := tls.X509KeyPair(cert, key)
	config.Certificates = []tls.Certificate{pair}
	return config, err
}

// Authority reads and checks the place's CA, which is nil if it has none.
func (p Place) Authority() ([]byte, error) {
	if p.CA == "" {
		return nil, nil
	}
	ca, err := os.ReadFile(string(p.CA))
	if err == nil && !x509.NewCertPool().AppendCertsFromPEM(ca) {
		err = fmt.Errorf("%s holds no PEM certificate", p.CA)
	}
	if err != nil {
		return nil, fmt.Errorf("registries: the ca for %s: %w", p.Host, err)
	}
	return ca, nil
}

// KeyPair reads and checks the place's client certificate and its key, which are nil if it has none.
func (p Place) KeyPair(reveal Reveal) (cert, key []byte, err error) {
	if p.ClientCert == "" {
		return nil, nil, nil
	}
	if cert, err = os.ReadFile(string(p.ClientCert)); err == nil {
		key, err = reveal(p.ClientKey)
	}
	if err == nil && !IsMask(p.ClientKey, string(key)) {
		_, err = tls.X509KeyPair(cert, key)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("registries: the clientCert and clientKey for %s: %w", p.Host, err)
	}
	return cert, key, nil
}

func proxyFunc(c *spec.Cluster) func(*http.Request) (*url.URL, error) {
	direct := NoProxy(c)
	for _, m := range c.Machines {
		direct = append(direct, m.Name, m.Address.String())
	}
	// This finds what is direct without the proxy's URL, which may be a secret.
	outside := (&httpproxy.Config{HTTPProxy: "proxy", HTTPSProxy: "proxy", NoProxy: strings.Join(direct, ",")}).ProxyFunc()
	choose := sync.OnceValues(func() (func(*url.URL) (*url.URL, error), error) {
		http, https, err := proxyURLs(c.Proxy, LookUp)
		if err == nil && https == "" {
			return httpproxy.FromEnvironment().ProxyFunc(), nil
		}
		return (&httpproxy.Config{HTTPProxy: http, HTTPSProxy: https}).ProxyFunc(), err
	})
	return func(req *http.Request) (*url.URL, error) {
		if proxy, err := outside(req.URL); proxy == nil {
			return nil, err
		}
		proxy, err := choose()
		if err != nil {
			return nil, SettingError{err}
		}
		return proxy(req.URL)
	}
}

// checkTunnel says who refused, where net/http would give only the status's text.
func checkTunnel(_ context.Context, proxy *url.URL, req *http.Request, resp *http.Response) error {
	refusal := fmt.Errorf("the proxy %s answered %d %s for %s", proxy.Host, resp.StatusCode, http.StatusText(resp.StatusCode), req.Host)
	switch resp.StatusCode {
	case http.StatusOK:
		return nil
	case http.StatusProxyAuthRequired, http.StatusUnauthorized:
		return SettingError{fmt.Errorf("%w; check the login in the proxy's URL", refusal)}
	case http.StatusForbidden:
		return SettingError{fmt.Errorf("%w; allow that host and port there, or name the host in proxy.noProxy", refusal)}
	}
	return refusal
}
