package artifact

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"
)

const (
	attempts       = 3
	defaultBackoff = 500 * time.Millisecond
	defaultStall   = 30 * time.Second
)

// passingError is a fault of the network or the server that may go away.
type passingError struct{ error }

func (e passingError) Unwrap() error { return e.error }

// fetch hands u's body to consume, again from the start after a passing fault.
func (c *Cache) fetch(ctx context.Context, u *url.URL, tries int, consume func(body io.Reader, total int64) error) error {
	pause := cmp.Or(c.backoff, defaultBackoff)
	for try := 1; ; try++ {
		err := c.fetchOnce(ctx, u, consume)
		if err == nil {
			return nil
		}
		if try == tries || !errors.As(err, new(passingError)) {
			if try > 1 {
				err = fmt.Errorf("%w (tried %d times)", err, try)
			}
			return fmt.Errorf("%s: %w", u.Redacted(), err)
		}
		select {
		case <-time.After(pause):
			pause *= 3
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (c *Cache) fetchOnce(ctx context.Context, u *url.URL, consume func(body io.Reader, total int64) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	// A slow link may take as long as it needs; only silence is a failure.
	stall := cmp.Or(c.stall, defaultStall)
	watchdog := time.AfterFunc(stall, func() { cancel(fmt.Errorf("stalled: no data for %s", stall)) })
	defer watchdog.Stop()

	req, err := http.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	if err != nil {
		return withoutURL(err)
	}
	// Some servers label a .tar.gz as gzip-encoded, and net/http would unpack it.
	req.Header.Set("Accept-Encoding", "identity")
	resp, err := cmp.Or(c.Client, http.DefaultClient).Do(req)
	if err != nil {
		if errors.As(err, new(*tls.CertificateVerificationError)) {
			return withoutURL(err)
		}
		return passingError{cmp.Or(context.Cause(ctx), withoutURL(err))}
	}
	defer func() { _ = resp.Body.Close() }()
	if err := statusError(resp); err != nil {
		return err
	}
	return consume(readerFunc(func(p []byte) (int, error) {
		watchdog.Reset(stall)
		n, err := resp.Body.Read(p)
		if err != nil && err != io.EOF {
			err = passingError{cmp.Or(context.Cause(ctx), err)}
		}
		return n, err
	}), max(resp.ContentLength, 0))
}

func statusError(resp *http.Response) error {
	switch code := resp.StatusCode; {
	case code == http.StatusOK:
		return nil
	case code == http.StatusNotFound:
		return fmt.Errorf("%s; does that version exist there?", resp.Status)
	case code == http.StatusUnauthorized, code == http.StatusForbidden:
		return fmt.Errorf("%s; check the credentials for this server and any proxy", resp.Status)
	case code == http.StatusRequestTimeout, code == http.StatusTooManyRequests, code >= 500:
		return passingError{errors.New(resp.Status)}
	}
	return errors.New(resp.Status)
}

// withoutURL drops the address from net/http's error. After a redirect it is a
// signed link, which is long and grants access.
func withoutURL(err error) error {
	if e, ok := errors.AsType[*url.Error](err); ok {
		return e.Err
	}
	return err
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }
