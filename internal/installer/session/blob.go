package session

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"slipway.dev/slipway/internal/installer/wire"
)

var errOtherBlob = errors.New("the service sent something else than was asked for")

// download reads a blob over as many connections as it takes.
type download struct {
	session *session
	blob    wire.Blob
	ctx     context.Context
	cancel  context.CancelFunc
	stopJob context.CancelCauseFunc
	offset  int64
	retry   backoff

	// These belong to the present connection. body is nil between two.
	body   io.Reader
	hangUp func()
	// watchdog runs only while the service is waited for, so a slow disk is no stall.
	watchdog *time.Timer
}

// open connects at once, so that a job learns of a missing blob before it erases anything.
func (s *session) open(ctx context.Context, blob wire.Blob, stopJob context.CancelCauseFunc) (io.ReadCloser, error) {
	d := &download{session: s, blob: blob, stopJob: stopJob, retry: backoff{limit: s.Backoff}}
	d.ctx, d.cancel = context.WithCancel(ctx)
	if err := d.connect(); err != nil {
		d.cancel()
		return nil, err
	}
	return d, nil
}

func (d *download) Read(p []byte) (int, error) {
	for d.offset < d.blob.Size {
		if d.body == nil {
			if err := d.connect(); err != nil {
				return 0, err
			}
		}
		d.watchdog.Reset(d.session.Stall)
		n, err := d.body.Read(p[:min(int64(len(p)), d.blob.Size-d.offset)])
		d.watchdog.Stop()
		d.offset += int64(n)
		if err != nil {
			d.hangUp()
			d.body = nil
		}
		if n > 0 || err == nil {
			d.retry.pause = 0
			return n, nil
		}
		if err := d.wait(plain(err)); err != nil {
			return 0, err
		}
	}
	return 0, io.EOF
}

// Close may be called during a Read, as a decoder reads ahead.
func (d *download) Close() error {
	d.cancel()
	return nil
}

func (d *download) connect() error {
	for {
		err := d.request()
		if err == nil {
			return nil
		}
		if errors.Is(err, errGone) {
			d.stopJob(err)
		}
		if errors.Is(err, errGone) || errors.Is(err, errOtherBlob) || refused(err) {
			return fmt.Errorf("fetch %s: %w", d.blob.SHA256, err)
		}
		if err := d.wait(err); err != nil {
			return err
		}
	}
}

func (d *download) wait(cause error) error {
	d.session.sayTrouble(d.ctx, cause)
	return d.retry.wait(d.ctx)
}

func (d *download) request() error {
	ctx, cancel := context.WithCancelCause(d.ctx)
	d.hangUp = func() { cancel(nil) }
	d.watchdog = time.AfterFunc(d.session.Stall, func() { cancel(errSilent) })
	defer d.watchdog.Stop()
	body, err := d.get(ctx)
	if err != nil {
		d.hangUp()
	}
	d.body = body
	return err
}

// get returns the rest of the blob. The end of ctx closes it.
func (d *download) get(ctx context.Context) (io.Reader, error) {
	c := d.session.client
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, c.base+wire.BlobPath+d.blob.SHA256, nil)
	if err != nil {
		return nil, refusal{http.StatusBadRequest, err.Error()}
	}
	var want string
	if d.offset > 0 {
		req.Header.Set("Range", fmt.Sprintf("bytes=%d-", d.offset))
		want = fmt.Sprintf("bytes %d-%d/%d", d.offset, d.blob.Size-1, d.blob.Size)
	}
	resp, err := c.do(req)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = resp.Body.Close() })
	if got := resp.Header.Get("Content-Range"); got != want {
		return nil, fmt.Errorf("%w: the range %q, not %q", errOtherBlob, got, want)
	}
	if rest := d.blob.Size - d.offset; resp.ContentLength >= 0 && resp.ContentLength != rest {
		return nil, fmt.Errorf("%w: %d bytes, not %d", errOtherBlob, resp.ContentLength, rest)
	}
	return resp.Body, nil
}
