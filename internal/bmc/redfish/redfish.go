// Package redfish is a client for the little of Redfish that installing a machine takes: power, the
// one-time boot device and the virtual CD drive. It decodes only the properties that it uses, so a
// vendor's mistakes in the others do no harm. https://www.dmtf.org/dsp/DSP0266
package redfish

import (
	"context"
	"errors"
	"net/http"
	"net/url"
)

// Config says how to reach a service.
type Config struct {
	// URL is http or https. Its path is empty, or that of a System or a Manager.
	URL                url.URL
	Username, Password string
	Trust              Trust
}

// Client is a login for one system. It is not for concurrent use.
type Client struct {
	config Config
	http   *http.Client
	quirks quirks

	sessions       string // where to log in
	session, token string
	basic          bool

	system, manager string
	drive           string // found on first use
}

// Open logs in and finds the system.
func Open(ctx context.Context, config Config) (*Client, error) {
	c := &Client{config: config}
	tls, err := config.Trust.tls(config.URL.Hostname())
	if err != nil {
		return nil, err
	}
	// No proxy: one from the environment is for the internet, and has no business with this login.
	// No kept connections: BMCs have few and drop idle ones, which would fail the next POST.
	c.http = &http.Client{
		Transport:     &http.Transport{TLSClientConfig: tls, DisableKeepAlives: true},
		CheckRedirect: c.checkRedirect,
	}

	root, err := c.serviceRoot(ctx)
	if err != nil {
		return nil, err
	}
	c.sessions = root.Links.Sessions.Path
	if err := c.login(ctx); err != nil {
		return nil, err
	}
	if err := c.discover(ctx, root); err != nil {
		ctx, cancel := withGrace(ctx)
		defer cancel()
		return nil, errors.Join(err, c.Close(ctx))
	}
	return c, nil
}
