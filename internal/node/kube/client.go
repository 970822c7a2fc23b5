// Package kube is the little of Kubernetes' API that slipway-node's service needs: one Lease, and
// the Nodes' addresses. client-go would make the program several times larger.
package kube

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"time"
)

// Client talks to one API server.
type Client struct {
	base string
	http *http.Client
}

// New returns a client of the server at host:port.
func New(server string, config *tls.Config) *Client {
	return &Client{base: "https://" + server, http: &http.Client{Transport: &http.Transport{
		TLSClientConfig:     config,
		DialContext:         (&net.Dialer{Timeout: 5 * time.Second}).DialContext,
		TLSHandshakeTimeout: 10 * time.Second,
		ForceAttemptHTTP2:   true,
		// Without pings, a watch on a server that lost power would hang for many minutes.
		HTTP2: &http.HTTP2Config{SendPingTimeout: 10 * time.Second, PingTimeout: 10 * time.Second},
	}}}
}

// Status is an error from the API server.
type Status struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

func (s *Status) Error() string { return s.Message }

// HasCode reports whether err is the API server's answer with this HTTP status.
func HasCode(err error, code int) bool {
	status, ok := errors.AsType[*Status](err)
	return ok && status.Code == code
}

// Meta is an object's metadata.
type Meta struct {
	Name            string `json:"name,omitempty"`
	UID             string `json:"uid,omitempty"`
	ResourceVersion string `json:"resourceVersion,omitempty"`
}

// do passes the body of a successful response to read.
func (c *Client) do(ctx context.Context, method, path string, in any, read func(*json.Decoder) error) error {
	var body bytes.Buffer
	if in != nil {
		if err := json.NewEncoder(&body).Encode(in); err != nil {
			return err
		}
	}
	req, err := http.NewRequestWithContext(ctx, method, c.base+path, &body)
	if err != nil {
		return err
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("User-Agent", "slipway-node")
	resp, err := c.http.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode >= http.StatusMultipleChoices {
		var status Status
		_ = json.NewDecoder(resp.Body).Decode(&status)
		return &Status{Code: resp.StatusCode, Message: cmp.Or(status.Message, resp.Status)}
	}
	return read(json.NewDecoder(resp.Body))
}
