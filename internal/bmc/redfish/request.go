package redfish

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"

	"slipway.dev/slipway/internal/bmc/driver"
)

const maxBody = 4 << 20

type request struct {
	method, path string
	body         any
	etag         string
}

type response struct {
	status int
	header http.Header
	body   []byte
}

// get decodes the resource at path, and gives its ETag.
func (c *Client) get(ctx context.Context, path string, into any) (string, error) {
	res, err := c.do(ctx, request{method: http.MethodGet, path: path})
	if err != nil {
		return "", err
	}
	var tagged struct {
		ETag string `json:"@odata.etag"`
	}
	if err := cmp.Or(json.Unmarshal(res.body, &tagged), json.Unmarshal(res.body, into)); err != nil {
		return "", fmt.Errorf("the answer for %s is not Redfish: %w", path, err)
	}
	return cmp.Or(res.header.Get("ETag"), tagged.ETag), nil
}

func (c *Client) post(ctx context.Context, path string, body any) (response, error) {
	return c.do(ctx, request{method: http.MethodPost, path: path, body: body})
}

// patch reads the ETag just before each try, as a running machine's changes all the time. The last
// try matches any, for firmware that never accepts the weak ETags which it hands out.
func (c *Client) patch(ctx context.Context, path string, body any) error {
	for range 2 {
		etag, err := c.get(ctx, path, &struct{}{})
		if err != nil {
			return err
		}
		_, err = c.do(ctx, request{http.MethodPatch, path, body, etag})
		if !hasStatus(err, http.StatusPreconditionFailed, http.StatusPreconditionRequired) {
			return err
		}
	}
	_, err := c.do(ctx, request{http.MethodPatch, path, body, "*"})
	return err
}

// do sends r, and logs in again if the session has lapsed.
func (c *Client) do(ctx context.Context, r request) (response, error) {
	res, err := c.send(ctx, r)
	if hasStatus(err, http.StatusUnauthorized) && !c.basic && c.sessions != "" {
		if err := c.login(ctx); err != nil {
			return response{}, err
		}
		res, err = c.send(ctx, r)
	}
	if hasStatus(err, http.StatusUnauthorized) {
		err = c.loginRefused(err)
	}
	return res, err
}

func (c *Client) send(ctx context.Context, r request) (response, error) {
	req, err := c.newRequest(ctx, r)
	if err != nil {
		return response{}, err
	}
	res, err := c.http.Do(req)
	if err != nil {
		return response{}, c.explain(err)
	}
	defer res.Body.Close()
	body, err := io.ReadAll(io.LimitReader(res.Body, maxBody))
	if err != nil {
		return response{}, c.explain(err)
	}
	if res.StatusCode >= http.StatusMultipleChoices {
		return response{}, c.refusal(req, res.StatusCode, body)
	}
	return response{res.StatusCode, res.Header, body}, nil
}

func (c *Client) newRequest(ctx context.Context, r request) (*http.Request, error) {
	target, err := c.config.URL.Parse(r.path)
	if err != nil || r.path == "" {
		return nil, fmt.Errorf("the BMC gave the unusable link %q", r.path)
	}
	if err := c.checkOrigin(target); err != nil {
		return nil, err
	}
	var body []byte
	if r.body != nil {
		if body, err = json.Marshal(r.body); err != nil {
			return nil, err
		}
	}
	req, err := http.NewRequestWithContext(ctx, r.method, target.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Accept", "application/json")
	req.Header.Set("OData-Version", "4.0")
	if r.body != nil {
		req.Header.Set("Content-Type", "application/json")
	}
	if r.etag != "" {
		req.Header.Set("If-Match", r.etag)
	}
	if c.basic {
		req.SetBasicAuth(c.config.Username, c.config.Password)
	} else if c.token != "" {
		req.Header.Set("X-Auth-Token", c.token)
	}
	return req, nil
}

func (c *Client) checkRedirect(req *http.Request, via []*http.Request) error {
	if err := c.checkOrigin(req.URL); err != nil {
		return err
	}
	// After a 301 or 302 a command would become a GET, and seem to succeed.
	if req.Method != via[0].Method || len(via) > 5 {
		return http.ErrUseLastResponse
	}
	return nil
}

// checkOrigin keeps the login from going anywhere but to the configured BMC.
func (c *Client) checkOrigin(u *url.URL) error {
	own := &c.config.URL
	switch {
	case origin(u) == origin(own):
		return nil
	case own.Scheme == "http" && u.Scheme == "https" && u.Hostname() == own.Hostname():
		return fmt.Errorf("the BMC wants HTTPS; set bmc.url to redfish://%s", u.Host)
	}
	return fmt.Errorf("the BMC points to %s, which is not followed; if that is the BMC, put it in bmc.url", origin(u))
}

func origin(u *url.URL) string {
	port := "443"
	if u.Scheme == "http" {
		port = "80"
	}
	return u.Scheme + "://" + net.JoinHostPort(strings.ToLower(u.Hostname()), cmp.Or(u.Port(), port))
}

// explain words a failure below HTTP.
func (c *Client) explain(err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	op, network := errors.AsType[*net.OpError](err)
	switch {
	case errors.Is(err, http.ErrSchemeMismatch):
		return fmt.Errorf("%s speaks plain HTTP; use its HTTPS port, or redfish+http://", c.config.URL.Host)
	case network && op.Op == "remote error":
		return fmt.Errorf("the BMC refused the TLS handshake, and may need newer firmware for TLS 1.2: %w", err)
	case network, errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF),
		errors.Is(err, context.DeadlineExceeded), errors.Is(err, context.Canceled):
		return fmt.Errorf("%w from %s (%w); check the address, and that this host can reach it", driver.ErrNoAnswer, c.config.URL.Host, err)
	}
	return err
}
