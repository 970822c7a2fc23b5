package session

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"slipway.dev/slipway/internal/installer/wire"
)

var (
	errGone     = errors.New("the service has no such install")
	errStranger = errors.New("it has another certificate authority than the one that booted this machine")
	errSilent   = errors.New("no answer")
)

// refusal is an answer other than success and 410.
type refusal struct {
	status int
	reason string
}

func (r refusal) Error() string { return fmt.Sprintf("%s (HTTP %d)", r.reason, r.status) }

// refused reports whether the same request would get the same answer.
func refused(err error) bool {
	r, ok := errors.AsType[refusal](err)
	return ok && r.status < 500 && r.status != http.StatusTooManyRequests && r.status != http.StatusRequestTimeout
}

type client struct {
	// http is a bare transport, so it knows no proxy and follows no redirect.
	http        *http.Transport
	base, token string
	pin         []byte
	// strangerSince is when another authority first answered, since ours last did.
	strangerSince atomic.Pointer[time.Time]
}

func newClient(p wire.Params, token string, o Options) (*client, error) {
	pin, err := hex.DecodeString(p.CA)
	if err != nil || len(pin) != sha256.Size {
		return nil, fmt.Errorf("kernel argument slipway.ca: %q is not a SHA-256 in hex", p.CA)
	}
	c := &client{base: "https://" + p.Service.String(), token: token, pin: pin}
	c.http = &http.Transport{
		DialContext:         o.Dial,
		TLSHandshakeTimeout: o.Stall,
		DisableCompression:  true,
		// The usual checks need a right clock and a name. verify takes their place.
		TLSClientConfig: &tls.Config{MinVersion: tls.VersionTLS13, InsecureSkipVerify: true, VerifyConnection: c.verify},
	}
	return c, nil
}

func (c *client) verify(state tls.ConnectionState) error {
	chain := state.PeerCertificates // never empty for a client
	authority := chain[len(chain)-1]
	if sum := sha256.Sum256(authority.Raw); !bytes.Equal(sum[:], c.pin) {
		c.strangerSince.CompareAndSwap(nil, new(time.Now()))
		return errStranger
	}
	if err := chain[0].CheckSignatureFrom(authority); err != nil {
		return fmt.Errorf("its certificate is not signed by the pinned authority: %w", err)
	}
	return nil
}

// estranged is for how long only another authority has answered.
func (c *client) estranged() time.Duration {
	if since := c.strangerSince.Load(); since != nil {
		return time.Since(*since)
	}
	return 0
}

// post sends in, and reads the answer into out unless that is nil.
func (c *client) post(ctx context.Context, path string, timeout time.Duration, in, out any) error {
	body, err := json.Marshal(in)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, errSilent)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, c.base+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	req.Header.Set("Content-Type", "application/json")
	resp, err := c.do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	answer, err := io.ReadAll(resp.Body)
	if err != nil || out == nil {
		return plain(err)
	}
	if err := json.Unmarshal(answer, out); err != nil {
		return fmt.Errorf("read its answer: %w", err)
	}
	return nil
}

// do returns a response only for success.
func (c *client) do(req *http.Request) (*http.Response, error) {
	req.Header.Set("Authorization", "Bearer "+c.token)
	resp, err := c.http.RoundTrip(req)
	if err != nil {
		return nil, plain(err)
	}
	c.strangerSince.Store(nil)
	if resp.StatusCode/100 == 2 {
		return resp, nil
	}
	defer resp.Body.Close()
	if resp.StatusCode == http.StatusGone {
		return nil, errGone
	}
	reason, _ := io.ReadAll(io.LimitReader(resp.Body, maxLine)) // the status says enough without it
	return nil, refusal{resp.StatusCode, cmp.Or(strings.TrimSpace(string(reason)), http.StatusText(resp.StatusCode))}
}

// plain drops the port numbers, which would make each failure look like news.
func plain(err error) error {
	if op, ok := errors.AsType[*net.OpError](err); ok {
		return op.Err
	}
	return err
}
