package redfish

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"slipway.dev/slipway/internal/bmc/driver"
)

// login opens a session, or settles for basic authentication where there is none to be had. It tries
// a refused password only once, as BMCs lock an account after a few failures.
func (c *Client) login(ctx context.Context) error {
	c.token, c.session = "", ""
	if c.sessions == "" {
		c.basic = true
		return nil
	}
	ctx, cancel := withGrace(ctx)
	defer cancel()
	res, err := c.send(ctx, request{
		method: http.MethodPost, path: c.sessions,
		body: struct{ UserName, Password string }{c.config.Username, c.config.Password},
	})
	if hasStatus(err, http.StatusUnauthorized, http.StatusForbidden) {
		return c.loginRefused(err)
	}
	if _, refused := errors.AsType[*refusal](err); err != nil && !refused {
		return err
	}
	c.token, c.session = res.header.Get("X-Auth-Token"), res.location()
	c.basic = c.token == ""
	return nil
}

func (c *Client) loginRefused(err error) error {
	return fmt.Errorf("%w for %q (%w); check bmc.username and bmc.password", driver.ErrLogin, c.config.Username, err)
}

// Close logs out.
func (c *Client) Close(ctx context.Context) error {
	if c.session == "" {
		return nil
	}
	_, err := c.send(ctx, request{method: http.MethodDelete, path: c.session})
	c.token, c.session = "", ""
	if hasStatus(err, http.StatusUnauthorized, http.StatusNotFound) {
		return nil // It had lapsed.
	}
	return err
}

// location is the path of what a request made. The host is dropped: behind NAT a BMC names an
// address at which it cannot be reached.
func (r response) location() string {
	if u, err := url.Parse(r.header.Get("Location")); err == nil && u.Path != "" {
		return u.EscapedPath()
	}
	var self link
	_ = json.Unmarshal(r.body, &self) // Then there is none.
	return self.Path
}

// withGrace outlasts ctx by a little. A session whose login or logout is cut short would hold one of
// the BMC's few slots until it lapses.
func withGrace(ctx context.Context) (context.Context, context.CancelFunc) {
	longer, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(3*time.Second, cancel) })
	return longer, func() { stop(); cancel() }
}
